// The commands that change one part of a spec.
import type { Command } from 'commander';
import { unknownName } from '../../api/problems.ts';
import { LullplaneError } from '../../client/errors.ts';
import { UsageError } from '../errors.ts';
import { connect, idOption, onRun, outputOption, parseCount, targetOf, timeoutOption } from '../options.ts';
import { report, type WaitFlags } from '../outcomes.ts';
import { getOrFail } from './reads.ts';

export function addEditCommands(program: Command): void {
  const waiting = (usage: string, description: string) =>
    program
      .command(usage)
      .description(description)
      .addOption(idOption())
      .addOption(outputOption())
      .option('--wait', 'wait until it has taken effect')
      .addOption(timeoutOption('1h'));

  const scale = waiting('scale <kind> [name] [service]', 'scale one service of a ServiceGroup').requiredOption(
    '--replicas <n>',
    'how many',
    parseCount,
  );
  onRun<WaitFlags & { replicas: number }>(scale, async (args, flags) => {
    const target = targetOf(args, flags, 1);
    const [service] = target.rest;
    if (!service) throw new UsageError('usage: lullplane scale servicegroup NAME SERVICE --replicas N');
    const client = await connect(flags);
    const { metadata, spec } = await getOrFail(client, target);
    const { services = [] } = spec as { services?: { name: string }[] };
    const names = services.map(({ name }) => name);
    if (!names.includes(service)) throw new LullplaneError(unknownName('service', service, names));
    // A merge patch replaces a list whole, so it must not overwrite a change made since the read.
    const scaled = services.map((entry) => (entry.name === service ? { ...entry, scale: flags.replicas } : entry));
    await report(
      client,
      [await client.patch(target, { spec: { services: scaled } }, { id: flags.id, ifGeneration: metadata.generation })],
      flags,
    );
  });
}
