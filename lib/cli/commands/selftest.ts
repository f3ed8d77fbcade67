import type { Command } from 'commander';
import { groupBy, plural } from '../../api/values.ts';
import { selftest, type SelftestOptions, type SelftestResult } from '../../client/selftest.ts';
import { Reported } from '../errors.ts';
import { connect, onRun, outputOption, parseList, timeoutOption } from '../options.ts';
import { printable, printData } from '../print.ts';

const MARKS = { ok: 'ok  ', failed: 'FAIL', skipped: 'skip' };

export function addSelftestCommand(program: Command): void {
  const command = program
    .command('selftest')
    .description('apply, check and delete a tiny resource of each harmless kind')
    .option('--kinds <kinds>', 'only these, comma-separated', parseList)
    .option('--image <image>', 'one that runs until it is stopped', 'registry.k8s.io/pause:3.10')
    .option('--source <uri>', 'a dump, for a dry run')
    .option('--karpenter <name>', "the cluster's name in its instances' tags, for a report on them")
    .addOption(timeoutOption('3m'))
    .addOption(outputOption());
  onRun<Omit<SelftestOptions, 'namespace'>>(command, async (_args, flags) => {
    const client = await connect(flags);
    const kinds = flags.kinds?.map((name) => client.kinds.named(name).kind);
    const interrupted = new AbortController();
    process.once('SIGINT', () => interrupted.abort());
    const { namespace = 'default', timeout: timeoutMs } = flags;
    const results: SelftestResult[] = [];
    for await (const result of selftest(client, {
      ...flags,
      kinds,
      namespace,
      timeoutMs,
      signal: interrupted.signal,
    })) {
      results.push(result);
      if (!flags.output) console.log(lineOf(result));
    }
    const { ok = [], failed = [], skipped = [] } = Object.fromEntries(groupBy(results, ({ result }) => result));
    if (!printData(results, flags.output))
      console.log(`${plural(ok.length, 'check')} passed, ${failed.length} failed, ${skipped.length} skipped.`);
    if (failed.length > 0 || ok.length === 0 || interrupted.signal.aborted) throw new Reported();
  });
}

function lineOf({ result, kind, check, milliseconds, message = '' }: SelftestResult): string {
  const time = milliseconds === undefined ? '' : `${(milliseconds / 1000).toFixed(1)} s`;
  return `${MARKS[result]}  ${kind.padEnd(17)} ${check.padEnd(8)} ${time.padStart(7)}  ${printable(message)}`.trimEnd();
}
