// What an import waits for before it may begin: other Imports, its database's queue, and room on the cluster.
import { cycleProblems, displayName, plural, refOfResource, stalled } from '../../../kit/index.ts';
import { dataImport } from '../definition.ts';
import { demandBefore, hasCompleted, maxConcurrentOf, queueOf } from '../queue.ts';
import { underWay } from '../reports.ts';
import { type Import, isRetryDue, type Status } from '../status.ts';
import type { Context, Result } from './context.ts';
import { lockOf } from './database.ts';

const POLL_SECONDS = 10;
const STALLED_SECONDS = 60;
const MAX_SLEEP_SECONDS = 300;
/** Those further back notice their new place by themselves. */
const MAX_WOKEN = 30;

const nameOf = ({ kind, metadata }: Import) => displayName({ kind, ...metadata });

/** Whatever it waits for has deadlines of its own, so this has none, and that of an earlier wait is over. */
const waiting = (status: Status, reason: string, message: string, next = POLL_SECONDS): Result => ({
  ...underWay({ ...status, waiting: undefined }, reason, message, Infinity),
  next,
});

/** This import as the step has it, among the others: the listing may not show it yet. */
async function namespaceOf({ neighbours, resource }: Context, status: Status): Promise<Import[]> {
  const listed = await neighbours.list(dataImport, { namespace: resource.metadata.namespace });
  const own = { ...resource, status: { ...resource.status, ...status, held: undefined } };
  return [own, ...listed.filter(({ metadata }) => metadata.uid !== own.metadata.uid)];
}

/** Notes in `status` what has completed. Nothing once the import holds its database's lock. */
export async function awaitQueue(context: Context, status: Status): Promise<Result | undefined> {
  const { resource, locks } = context;
  if (!status.plan) {
    const unmet = await unmetOf(context, status);
    const queue = queueOf(await namespaceOf(context, status), resource.spec.clusterName);
    const ahead = queue.findIndex(({ metadata }) => metadata.uid === resource.metadata.uid);
    const [first] = queue;
    if (unmet.length > 0 || ahead > 0) await locks.release(lockOf(context));
    if (ahead > 0 && first) {
      const message = `number ${ahead} in the queue behind ${nameOf(first)}, which imports into the same database`;
      const next = Math.min(MAX_SLEEP_SECONDS, POLL_SECONDS * ahead);
      return waiting({ ...status, queuePosition: ahead }, 'Queued', message, next);
    }
    if (unmet.length > 0) return awaitAfter(context, status, unmet);
  }
  const turn = await locks.hold(lockOf(context));
  if (turn.held) return undefined;
  const message = `number 1 in the queue behind ${displayName(turn.holder)}, which imports into the same database`;
  return waiting({ ...status, queuePosition: 1 }, 'Queued', message);
}

type Unmet = { name: string; found: Import | undefined }[];

async function unmetOf({ neighbours, resource }: Context, status: Status): Promise<Unmet> {
  const open = (resource.spec.after ?? []).filter((name) => !status.afterMet?.includes(name));
  const all = await Promise.all(
    open.map(async (name) => ({ name, found: await neighbours.get(dataImport, { name }) })),
  );
  const met = all.filter(({ found }) => found && hasCompleted(found));
  // Remembered, as a completed Import may be deleted.
  if (met.length > 0) status.afterMet = [...(status.afterMet ?? []), ...met.map(({ name }) => name)];
  return all.filter((each) => !met.includes(each));
}

async function awaitAfter({ neighbours, resource }: Context, status: Status, unmet: Unmet): Promise<Result> {
  const stall = (reason: string, message: string) => ({
    ...waiting(status, reason, message, STALLED_SECONDS),
    health: stalled(reason, message),
  });
  const failed = unmet.find(({ found }) => found?.status.outcome && !isRetryDue(found))?.found;
  if (failed)
    return stall(
      'DependencyFailed',
      `${nameOf(failed)} is ${failed.status.outcome?.phase}; retry that, or take it out of spec.after`,
    );
  // Intake refuses a cycle, unless its parts arrive at the same moment.
  const [cycle] = await cycleProblems(dataImport, resource, (name) => neighbours.get(dataImport, { name }));
  if (cycle) return stall('DependencyCycle', `${cycle.path} ${cycle.message}`);
  const missing = unmet.find(({ found }) => !found);
  if (missing)
    return {
      ...underWay(status, 'DependencyMissing', `waiting for Import ${missing.name}, which does not exist`),
      next: POLL_SECONDS,
    };
  return waiting(status, 'WaitingForImports', `waiting for ${unmet.map(({ name }) => name).join(', ')} to complete`);
}

/** Stores the plan, which is what counts against `maxConcurrent`, if there is room. Nothing once it is stored. */
export async function claimRoom(context: Context, before: Status, planned: Status): Promise<Result | undefined> {
  const { resource, cluster, neighbours, locks } = context;
  const save = () =>
    context.save(underWay(planned, 'Creating', "creating Lightning's resources")).then(() => undefined);
  const most = maxConcurrentOf(cluster.settings.maxConcurrent, planned.plan?.nodeGroup !== undefined);
  if (most === Infinity) return save();

  const asking = { ...before, needsNode: true };
  const taken = await locks.during('room', async () => {
    const { running, earlier } = demandBefore(resource, await neighbours.list(dataImport));
    if (running + earlier < most) return save();
    const message = `number ${earlier + 1} in the queue for room: Cluster ${cluster.name} runs ${plural(most, 'import')} at once (settings.Import.maxConcurrent)`;
    const next = Math.min(STALLED_SECONDS, POLL_SECONDS * (earlier + 1));
    return waiting({ ...asking, queuePosition: earlier + 1 }, 'WaitingForRoom', message, next);
  });
  if (taken.held) return taken.value;
  const { queuePosition, message = 'waiting for room on the cluster' } = resource.status;
  return waiting(
    { ...asking, queuePosition },
    'WaitingForRoom',
    resource.status.needsNode ? message : 'waiting for room on the cluster',
    2,
  );
}

/** Once an import has let go of its database. */
export async function wakeQueue({ neighbours, resource }: Context): Promise<void> {
  const { namespace, name, uid } = resource.metadata;
  const others = (await neighbours.list(dataImport, { namespace })).filter(({ metadata }) => metadata.uid !== uid);
  const queued = queueOf(others, resource.spec.clusterName).slice(0, MAX_WOKEN);
  const following = others.filter(({ spec, status }) => status.held ?? (spec.after?.includes(name) && !status.outcome));
  await Promise.all([...new Set([...queued, ...following])].map((it) => neighbours.wake(refOfResource(it))));
}
