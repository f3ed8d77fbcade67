// Earlier manifests, going back to one, and steering a release.
import { type Command, InvalidArgumentError } from 'commander';
import type { Revision } from '../../api/events.ts';
import { LullplaneError } from '../../client/errors.ts';
import { fieldChanges } from '../../kit/field-changes.ts';
import { UsageError } from '../errors.ts';
import { connect, idOption, onRun, outputOption, parseCount, targetOf, timeoutOption } from '../options.ts';
import { report, type WaitFlags } from '../outcomes.ts';
import { formatTable, printData } from '../print.ts';
import { changeLines } from '../views.ts';
import { getOrFail } from '../selection.ts';

export function addReleaseCommands(program: Command): void {
  const revisions = program
    .command('revisions <kind> [name]')
    .description("list a resource's last 20 manifests")
    .option('--diff <from..to>', 'show what differs between two generations, such as 3..5', parseRange)
    .addOption(outputOption());
  onRun<{ diff?: number[] }>(revisions, async (args, flags) => {
    const [target, client] = [targetOf(args, flags), await connect(flags)];
    const kept = await client.revisions(target);
    if (kept.length === 0) await getOrFail(client, target);
    if (!flags.diff) return printData(kept, flags.output) ? undefined : console.log(revisionTable(kept));
    const [from = {}, to = {}] = flags.diff.map((wanted) => {
      const found = kept.find(({ generation }) => generation === wanted);
      if (found) return found.manifest;
      throw new LullplaneError(
        `no revision of generation ${wanted} is kept; those kept are ${kept.map(({ generation }) => generation).join(', ')}`,
      );
    });
    const fields = fieldChanges(from, to);
    if (!printData(fields, flags.output) && fields.length > 0)
      console.log(changeLines({ action: 'change', ...client.resolve(target), fields }));
  });

  const sending = (usage: string, description: string) =>
    program
      .command(usage)
      .description(description)
      .option('--wait', 'wait until the resource is ready')
      .addOption(timeoutOption('1h'))
      .addOption(idOption())
      .addOption(outputOption());

  const rollback = sending('rollback <kind> [name]', 'apply an earlier manifest again').option(
    '--to <generation>',
    'by default the last other one that was ever Ready',
    parseCount,
  );
  onRun<WaitFlags & { to?: number }>(rollback, async (args, flags) => {
    const [target, client] = [targetOf(args, flags), await connect(flags)];
    await report(client, [await client.rollback(target, { id: flags.id, toGeneration: flags.to })], flags);
  });

  const approve = sending('approve <kind> [name]', 'let the present release into a stage').option(
    '--stage <name>',
    'by default the one that waits',
  );
  onRun<WaitFlags & { stage?: string }>(approve, async (args, flags) => {
    const [target, client] = [targetOf(args, flags), await connect(flags)];
    await report(client, [await client.approve(target, { id: flags.id, stage: flags.stage })], flags);
  });

  const skip = sending('skip <kind> [name] [cluster]', 'let the present release go on without a cluster').option(
    '--undo',
    'take that back',
  );
  onRun<WaitFlags & { undo?: boolean }>(skip, async (args, flags) => {
    const target = targetOf(args, flags, 1);
    const [cluster] = target.rest;
    if (!cluster) throw new UsageError('name the cluster to skip');
    const client = await connect(flags);
    await report(client, [await client.skip(target, cluster, { id: flags.id, undo: flags.undo })], flags);
  });
}

function parseRange(text: string): number[] {
  if (!/^\d+\.\.\d+$/.test(text)) throw new InvalidArgumentError('Give two generations, such as 3..5.');
  return text.split('..').map(Number);
}

function revisionTable(revisions: Revision[]): string {
  const rows = revisions.map(({ generation, time, command, wasReady, rolledBackTo, manifest }, index) => {
    const before = revisions[index - 1];
    const paths = before ? fieldChanges(before.manifest, manifest).map(({ path }) => path) : [];
    const changed = paths.slice(0, 3).join(', ') + (paths.length > 3 ? `, and ${paths.length - 3} more` : '');
    return [
      generation,
      time.replace(/\.\d+Z$/, 'Z'),
      wasReady ? 'yes' : 'no',
      command.sender,
      command.id,
      rolledBackTo ? `back to ${rolledBackTo}` : changed,
    ];
  });
  return formatTable(['GENERATION', 'TIME', 'WAS READY', 'SENDER', 'COMMAND', 'CHANGE'], rows);
}
