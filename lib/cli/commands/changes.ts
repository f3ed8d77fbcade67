// The commands that act on one named resource.
import type { Command } from 'commander';
import { PreviewAnswer } from '../../api/answers.ts';
import type { Outcome } from '../../api/events.ts';
import { displayName } from '../../api/resource.ts';
import { isRecord } from '../../api/values.ts';
import type { Lullplane } from '../../client/client.ts';
import { readDocuments } from '../../client/documents.ts';
import { CommandRejected, WaitFailed } from '../../client/errors.ts';
import type { Target } from '../../client/types.ts';
import { UsageError } from '../errors.ts';
import { type FileFlags, readManifests } from '../files.ts';
import {
  connect,
  fileOption,
  idAmong,
  idOption,
  onRun,
  outputOption,
  parseCount,
  targetOf,
  targetsOf,
  timeoutOption,
} from '../options.ts';
import { report, type WaitFlags } from '../outcomes.ts';
import { printable, shortName } from '../print.ts';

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
    .option('--orphan', 'forget them, and leave their objects in the cluster');
  onRun<WaitFlags & FileFlags & { orphan?: boolean }>(remove, async (args, flags) => {
    if (args.length > 0 === (flags.filename !== undefined)) throw new UsageError('name either KIND NAME or -f FILE');
    const targets =
      args.length > 0
        ? targetsOf(args, flags)
        : (await readManifests(flags, () => connect(flags))).map(({ target }) => target);
    const client = await connect(flags);
    const consequences = flags.orphan ? [] : await consequencesOfDeleting(client, targets);
    const outcomes = await client.execute(
      targets.map((target, index) => ({
        id: idAmong(flags, index, targets),
        action: 'delete',
        ...client.resolve(target),
        orphan: flags.orphan,
      })),
    );
    for (const line of consequences.filter((_, index) => outcomes[index]?.result === 'Accepted').flat())
      console.error(line);
    await reportAll(client, outcomes, flags);
  });

  onRun(command('reconcile <kind> [name]', 'look at a resource now, and repair any drift'), async (args, flags) => {
    const target = targetOf(args, flags);
    const client = await connect(flags);
    await report(client, [await client.reconcile(target, flags)], flags);
  });

  const holds = {
    pause: 'hold resources: they are looked at, and nothing is changed',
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

  const logs = program
    .command('logs <kind> [name] [pod|part]')
    .description("print the end of the log of one of a resource's pods, named or of a part such as a service")
    .option('--pod <pod>', 'needed when there are several')
    .option('-c, --container <name>', "the resource's own by default")
    .option('--tail <lines>', '200 by default', parseCount)
    .option('-p, --previous', "the container's previous run");
  onRun<{ pod?: string; container?: string; tail?: number; previous?: boolean }>(logs, async (args, flags) => {
    const target = targetOf(args, flags, flags.pod ? 0 : 1);
    const { log } = await (
      await connect(flags)
    ).logs(target, { ...flags, pod: flags.pod ?? target.rest[0], tailLines: flags.tail });
    console.log(log.replace(/\n$/, ''));
  });

  const killPod = program
    .command('kill-pod <kind> [name] [pod]')
    .description("delete one of a resource's pods, named or of a part such as a service")
    .option('--pod <pod>', 'which')
    .addOption(idOption());
  onRun<{ pod?: string }>(killPod, async (args, flags) => {
    const target = targetOf(args, flags, flags.pod ? 0 : 1);
    const pod = flags.pod ?? target.rest[0];
    if (!pod) throw new UsageError(`name the pod; "lullplane describe ${target.kind} ${target.name}" lists them`);
    console.log(`pod/${(await (await connect(flags)).killPod(target, pod, flags)).pod} deleted`);
  });
}

async function reportAll(client: Lullplane, outcomes: Outcome[], flags: WaitFlags): Promise<void> {
  await report(client, outcomes, flags);
  const refused = outcomes.find(({ result }) => result === 'Rejected');
  if (refused) throw new CommandRejected(refused);
}

/** For each target, what is destroyed and what is kept. A cluster that does not answer must not hold the deletion up. */
async function consequencesOfDeleting(client: Lullplane, targets: Target[]): Promise<string[][]> {
  const previews = targets.map((target) => ({ action: 'delete' as const, ...client.resolve(target), preview: true }));
  const outcomes = await client.execute(previews, { timeoutMs: PREVIEW_TIMEOUT_MS }).catch((error: unknown) => {
    if (error instanceof WaitFailed) return [];
    throw error;
  });
  return targets.map((target, index) => {
    const { objects } = PreviewAnswer.safeParse(outcomes[index]?.answer).data ?? {};
    if (!objects) return [`what ${shortName(client.resolve(target))} keeps cannot be told now`];
    return objects.map((change) => {
      const { action, note } = change;
      const verb = { delete: 'destroys', keep: 'keeps' }[action as string] ?? 'changes';
      return printable(`${verb} ${displayName(change)}${note ? `: ${note}` : ''}`);
    });
  });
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
