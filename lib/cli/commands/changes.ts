// The commands that act on one named resource.
import type { Command } from 'commander';
import { PreviewAnswer } from '../../api/answers.ts';
import type { Outcome } from '../../api/events.ts';
import { hashOf } from '../../api/hash.ts';
import { displayName, keyOf, type ResourceRef } from '../../api/resource.ts';
import { isRecord } from '../../api/values.ts';
import type { Lullplane } from '../../client/client.ts';
import { readDocuments } from '../../client/documents.ts';
import { CommandRejected, WaitFailed } from '../../client/errors.ts';
import type { CommandDraft } from '../../client/types.ts';
import { UsageError } from '../errors.ts';
import {
  connect,
  dryRunOption,
  fileOption,
  idAmong,
  idOption,
  onRun,
  recursiveOption,
  outputOption,
  parseCount,
  selectorOption,
  targetOf,
  targetsOf,
  timeoutOption,
} from '../options.ts';
import { report, reportDryRun, type WaitFlags } from '../outcomes.ts';
import { printable, shortName } from '../print.ts';
import { type SelectionFlags, selectTargets } from '../selection.ts';

const PREVIEW_TIMEOUT_MS = 15_000;

export function addChangeCommands(program: Command): void {
  const command = (usage: string, description: string) =>
    program.command(usage).description(description).addOption(idOption()).addOption(outputOption());
  const waiting = (usage: string, description: string) =>
    command(usage, description).option('--wait', 'wait until it has taken effect').addOption(timeoutOption('1h'));

  const patch = waiting('patch <kind> [name]', 'change fields with a JSON merge patch')
    .requiredOption('-p, --patch <json>', 'such as \'{"spec":{"paused":true}}\'')
    .option('--strategic', "merge the named items of lists, such as a group's services, one by one")
    .option('--if-generation <n>', 'refuse unless the resource is at this generation', parseCount);
  onRun<WaitFlags & { patch: string; ifGeneration?: number; strategic?: boolean }>(patch, async (args, flags) => {
    const [target, changes] = [targetOf(args, flags), parsePatch(flags.patch)];
    const client = await connect(flags);
    await report(client, [await client.patch(target, changes, flags)], flags);
  });

  const remove = waiting('delete [kind] [names...]', 'clean up and forget resources')
    .addOption(fileOption())
    .addOption(recursiveOption())
    .addOption(selectorOption())
    .addOption(dryRunOption())
    .option('--orphan', 'forget them, and leave their objects in the cluster');
  onRun<WaitFlags & SelectionFlags & { orphan?: boolean; dryRun?: true }>(remove, async (args, flags) => {
    const targets = await selectTargets(args, flags);
    const client = await connect(flags);
    const deletions = targets.map((target) => ({
      action: 'delete' as const,
      ...client.resolve(target),
      orphan: flags.orphan,
    }));
    const previews = deletions.map((deletion) => ({ ...deletion, preview: true }));
    if (flags.dryRun) {
      const outcomes = await client.execute(previews);
      for (const outcome of outcomes) if (outcome.result === 'Answered') printConsequences(outcome, outcome);
      reportDryRun(outcomes, flags);
      return refuseIfRejected(outcomes);
    }
    const foreseen = flags.orphan ? undefined : await promptly(client, previews);
    const outcomes = await client.execute(
      deletions.map((deletion, index) => ({ ...deletion, id: idOf(flags, deletion, index, deletions) })),
    );
    for (const [index, outcome] of outcomes.entries())
      if (foreseen && outcome.result === 'Accepted') printConsequences(outcome, foreseen[index]);
    await reportAll(client, outcomes, flags);
  });

  const reconcile = waiting('reconcile <kind> [name]', 'check a resource now, and repair any drift');
  onRun<WaitFlags>(reconcile, async (args, flags) => {
    const target = targetOf(args, flags);
    const client = await connect(flags);
    await report(client, [await client.reconcile(target, flags)], flags);
  });

  const holds = {
    pause: 'hold resources: they still report, and nothing is changed',
    resume: 'let paused resources be changed again',
  };
  for (const action of ['pause', 'resume'] as const) {
    onRun(command(`${action} <kind> [names...]`, holds[action]), async (args, flags) => {
      const targets = targetsOf(args, flags);
      const client = await connect(flags);
      const outcomes = await client.execute(
        targets.map((target, index) => ({ id: idAmong(flags, index, targets), action, ...client.resolve(target) })),
      );
      await reportAll(client, outcomes, flags);
    });
  }

  const retry = waiting('retry <kind> [name]', 'try a failed resource again').option(
    '--confirm <what>',
    'what a refused retry or a stalled resource asks you to confirm',
  );
  onRun<WaitFlags & { confirm?: string }>(retry, async (args, flags) => {
    const target = targetOf(args, flags);
    const client = await connect(flags);
    await report(client, [await client.retry(target, flags)], flags);
  });
}

/** What labels select shrinks as it is deleted, so there a place in the list cannot tell the ids apart. */
const idOf = (flags: SelectionFlags, ref: ResourceRef, index: number, all: unknown[]) =>
  flags.id && flags.selector ? `${flags.id}-${hashOf(keyOf(ref))}` : idAmong(flags, index, all);

async function reportAll(client: Lullplane, outcomes: Outcome[], flags: WaitFlags): Promise<void> {
  await report(client, outcomes, flags);
  refuseIfRejected(outcomes);
}

function refuseIfRejected(outcomes: Outcome[]): void {
  const refused = outcomes.find(({ result }) => result === 'Rejected');
  if (refused) throw new CommandRejected(refused);
}

/** A cluster that does not answer must not hold a deletion up. */
const promptly = (client: Lullplane, previews: CommandDraft[]): Promise<Outcome[]> =>
  client.execute(previews, { timeoutMs: PREVIEW_TIMEOUT_MS }).catch((error: unknown) => {
    if (error instanceof WaitFailed) return [];
    throw error;
  });

/** Says what a deletion destroys, and what it keeps. */
function printConsequences({ resource }: Outcome, preview: Outcome | undefined): void {
  const { objects } = PreviewAnswer.safeParse(preview?.answer).data ?? {};
  if (!objects && resource) console.error(`what ${shortName(resource)} keeps cannot be told now`);
  for (const change of objects ?? []) {
    const { action, note } = change;
    const verb = { delete: 'destroys', keep: 'keeps' }[action as string] ?? 'changes';
    console.error(printable(`${verb} ${displayName(change)}${note ? `: ${note}` : ''}`));
  }
}

function parsePatch(text: string): Record<string, unknown> {
  try {
    const value = readDocuments(text, 'patch')[0]?.value;
    if (isRecord(value) && !text.trimStart().startsWith('[')) return value;
  } catch {
    // Reported below.
  }
  throw new UsageError('-p takes a JSON merge patch, such as \'{"spec":{"paused":true}}\'');
}
