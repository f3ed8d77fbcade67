import { type Health, plural, ready, reconciling, stalled } from '../../kit/index.ts';
import { desiredReplicas } from './decide/replicas.ts';
import type { Slot } from './decide/types.ts';
import { MASTER, WORKER } from './names.ts';
import type { Observed } from './observed.ts';
import type { Plan } from './plan/plan.ts';
import type { Spec } from './schema.ts';

/** A new cluster is Creating until it is first ready; after that, the masters' phase comes before the workers'. */
export function phaseOfCluster(
  { bootstrapped, master, worker }: Plan['status'],
  health: Health,
  before: string,
): string {
  const phase = [master.phase, worker?.phase].find((candidate) => candidate && candidate !== 'Normal');
  const isNew = !bootstrapped || before === 'Creating';
  return isNew && health.state !== 'ready' && phase !== 'Suspend' ? 'Creating' : (phase ?? 'Normal');
}

/** A wait that only the user can end is no stall. */
export const heldByUser = (reason: string, message: string): Health => reconciling(reason, message, Infinity);

const sentence = (...parts: (string | undefined | false)[]) => [...new Set(parts.filter(Boolean))].join('; ');

function firstProblem(slots: Slot[], isWell: (slot: Slot) => boolean): string | undefined {
  const slot = slots.find((candidate) => candidate.pod?.problem && !isWell(candidate));
  return slot && `${slot.name}: ${slot.pod?.problem}`;
}

/** The first thing that keeps the cluster from being ready. */
export function healthOf(spec: Spec, { components, membership }: Observed, plan: Plan): Health {
  const { master, worker } = plan.status;
  const [masters, workers] = plan.components;
  const suspended = [
    { name: 'masters', status: master },
    { name: 'workers', status: worker },
  ].filter(({ status }) => status?.phase === 'Suspend');
  const blocked = (master.phase === 'Suspend' ? undefined : membership.blocked) ?? masters.blocked ?? workers.blocked;
  if (blocked) return stalled(blocked.reason, blocked.message);
  if (suspended.length > 0) {
    const names = suspended.map(({ name }) => name).join(' and ');
    const isStopping =
      suspended.some(({ status }) => status?.statefulSet) || plan.components.some(({ actions }) => actions.length > 0);
    return isStopping
      ? reconciling('Suspending', `the ${names} are stopping`)
      : heldByUser('Suspended', `the ${names} are suspended`);
  }

  const masterProblem = firstProblem(
    components[MASTER].slots,
    ({ name }) => master.synced && master.members[name]?.health === true,
  );
  const isOnline = (name: string) => (worker?.members[name]?.stage ?? 'offline') !== 'offline';
  const workerProblem = firstProblem(components[WORKER].slots, ({ name }) => isOnline(name));
  const notUpToDate = (...parts: (string | undefined)[]) => reconciling('StatefulSetNotUpToDate', sentence(...parts));
  const unanswered = master.synced ? undefined : sentence(membership.failure, masters.suspicion);
  if (!master.statefulSet) return notUpToDate(masters.waiting ?? 'the masters have no StatefulSet yet');
  if (master.phase === 'Upgrade' && !masters.awaitsUser)
    return notUpToDate('the masters are being updated', masters.waiting, masterProblem, unanswered);
  if (worker?.phase === 'Upgrade' && !workers.awaitsUser)
    return notUpToDate('the workers are being updated', workers.waiting, workerProblem);

  const wantedMasters = desiredReplicas(spec.master.replicas, master.failureMembers);
  if (wantedMasters === 0 && master.phase === 'Normal' && master.statefulSet.replicas === 0)
    return ready('ScaledToZero', 'no master runs; the last one keeps its volume');
  const founding = !plan.status.bootstrapped && 'waiting for the first master to start the cluster';
  // No master can answer before it is granted its start.
  const isJustStarting = founding && masters.actions.length > 0;
  if (!master.synced)
    return reconciling(
      'DMMasterUnhealthy',
      sentence(founding, masterProblem, masters.waiting, !isJustStarting && unanswered),
    );
  const listed = Object.values(master.members);
  const healthy = listed.filter(({ health }) => health).length;
  const total = listed.length + Object.keys(master.namelessMembers).length;
  if (
    [healthy, total, master.statefulSet.replicas].some((count) => count !== wantedMasters) ||
    master.phase === 'Scale'
  ) {
    const count = `${healthy} of ${plural(total, 'master')} healthy in ${plural(master.statefulSet.replicas, 'pod')}, ${wantedMasters} wanted`;
    return reconciling('DMMasterUnhealthy', sentence(count, masters.waiting, masterProblem));
  }

  const wantedWorkers = desiredReplicas(spec.worker?.replicas ?? 0, worker?.failureMembers);
  if (worker) {
    const names = Object.keys(worker.members);
    const online = names.filter(isOnline).length;
    const isAtRest = worker.synced && worker.phase !== 'Scale' && worker.statefulSet?.replicas === wantedWorkers;
    if (!isAtRest || online !== wantedWorkers || names.length !== wantedWorkers) {
      const count = `${online} of ${plural(names.length, 'worker')} online, ${wantedWorkers} wanted`;
      return reconciling(
        'DMWorkerUnhealthy',
        sentence(worker.synced ? count : membership.failure, workers.waiting, workerProblem),
      );
    }
  }
  const pending = masters.resizing ?? workers.resizing;
  if (pending) return reconciling('VolumesResizing', pending);
  if (master.recreating || worker?.recreating)
    return notUpToDate('a StatefulSet is being replaced; its pods keep running');
  const manual = plan.components.find(({ awaitsUser }) => awaitsUser);
  if (manual) return heldByUser('StatefulSetNotUpToDate', sentence(manual.waiting));
  return ready('Ready', `${plural(wantedMasters, 'master')} and ${plural(wantedWorkers, 'worker')} are up`);
}
