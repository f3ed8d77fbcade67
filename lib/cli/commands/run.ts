import type { Command } from 'commander';
import { UsageError } from '../errors.ts';
import { connect, idOption, kindNamed, onRun, outputOption, targetOf } from '../options.ts';
import { report } from '../outcomes.ts';

export function addRunCommand(program: Command): void {
  const run = program
    .command('run <kind> [name]')
    .description('run a schedule now, or for a time that was missed')
    .option('--time <time>', "such as 2030-03-01 or 2030-03-01T02:30; by the schedule's clock, unless it has an offset")
    .option('--again', 'even if that time has been run already')
    .addOption(idOption())
    .addOption(outputOption());
  onRun<{ time?: string; again?: boolean }>(run, async (args, flags) => {
    const target = targetOf(args, flags);
    const client = await connect(flags);
    const kinds = client.kinds.catalog ?? [];
    const { kind, requests } = kindNamed(kinds, target.kind);
    const runnable = kinds.flatMap((each) => (each.requests.includes('run') ? each.kind : []));
    if (!requests.includes('run'))
      throw new UsageError(`${kind} cannot be run; the kinds that can are: ${runnable.join(', ') || 'none'}`);
    await report(client, [await client.request(target, 'run', { time: flags.time, again: flags.again }, flags)], flags);
  });
}
