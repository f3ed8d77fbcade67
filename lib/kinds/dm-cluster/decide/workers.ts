import { timestamp } from '../../../api/values.ts';
import type { WorkerStatus } from '../status.ts';
import { desiredWorkers, retireLast, scaleOut, type Scaling, unstickRollout } from './replicas.ts';
import type { Action, FailoverPolicy, Group, Note, Slot } from './types.ts';

export interface Worker {
  name: string;
  ordinal: number;
  online: boolean;
  since: number;
}

export interface Workers extends Group {
  /** Only our own pods' names. Absent while the masters cannot list them. */
  members?: Worker[];
  now: number;
}

export type WorkerFailures = Pick<WorkerStatus, 'failureMembers' | 'failoverUID'>;

export interface WorkerOptions extends WorkerFailures {
  policy: FailoverPolicy;
  /** The spec asks for the extra workers to go once the failed ones are back. */
  recover: boolean;
  holdScaleIn: boolean;
  /** Becomes the failoverUID, if one is needed. */
  freshUid: string;
}

export function decideWorkers(workers: Workers, options: WorkerOptions): Scaling & WorkerFailures & { notes: Note[] } {
  const { set, slots, members } = workers;
  const failover = failOverWorkers(workers, options);
  const wanted = desiredWorkers(options.policy.replicas, failover.failureMembers);
  const desired = options.holdScaleIn ? Math.max(wanted, set.replicas) : wanted;
  let scaling: Scaling = { actions: [], replicas: set.replicas };
  if (members && desired !== set.replicas) scaling = desired > set.replicas ? scaleOut(workers) : retireLast(workers);

  const actions = [
    // A scale-in that was taken back half way.
    ...slots
      .slice(0, Math.min(desired, set.replicas))
      .filter(({ claim }) => claim?.retired && !claim.terminating)
      .map((slot): Action => ({ do: 'reinstateClaim', slot })),
    ...scaling.actions,
    ...unstickRollout(workers),
    ...deregister(members, slots, Math.max(desired, set.replicas)),
  ];
  return { ...failover, ...scaling, actions };
}

export const deregister = (members: Worker[] | undefined, slots: Slot[], replicas: number): Action[] =>
  (members ?? [])
    .filter(({ ordinal, online }) => !online && ordinal >= replicas && !slots[ordinal]?.pod?.running)
    .map(({ name }) => ({ do: 'removeWorker', name }));

export function failOverWorkers(
  { slots, members, now }: Workers,
  { policy, failureMembers, failoverUID, recover, freshUid }: WorkerOptions,
): WorkerFailures & { notes: Note[] } {
  // An extra worker may fail too, so each entry makes one more ordinal desired.
  const kept: WorkerStatus['failureMembers'] = {};
  for (const { name, ordinal } of slots) {
    const failure = failureMembers[name];
    if (failure && ordinal < desiredWorkers(policy.replicas, kept)) kept[name] = failure;
  }
  const result = (notes: Note[]) => ({
    failureMembers: kept,
    failoverUID: Object.keys(kept).length > 0 ? (failoverUID ?? freshUid) : undefined,
    notes,
  });
  if (!members) return result([]);

  const isWell = ({ pod, ordinal }: Slot) => pod?.ready && members.some((w) => w.ordinal === ordinal && w.online);
  if (recover && Object.keys(kept).length > 0 && slots.slice(0, policy.replicas).every(isWell)) {
    const message = 'every worker is online again; the extra ones are removed';
    return { failureMembers: {}, failoverUID: undefined, notes: [{ reason: 'DMWorkerRecovered', message }] };
  }

  const desired = desiredWorkers(policy.replicas, kept);
  const failed = members
    .filter(({ name, ordinal, online }) => !online && ordinal < desired && !(name in kept))
    .filter(({ since }) => now - since >= policy.afterMs)
    .toSorted((a, b) => a.ordinal - b.ordinal)
    .slice(0, Math.max(0, policy.maxCount - Object.keys(kept).length));
  for (const { name } of failed) kept[name] = { podName: name, createdAt: timestamp(now) };
  return result(
    failed.map(({ name, since }) => ({
      reason: 'WorkerMemberUnhealthy',
      message: `${name} has been offline since ${timestamp(since)}, so a worker is added`,
    })),
  );
}
