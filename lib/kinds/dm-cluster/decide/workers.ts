// Workers have no quorum, so their failover only adds pods.
import { timestamp } from '../../../kit/index.ts';
import type { Failures } from '../status.ts';
import type { Failover } from './failover.ts';
import { isBrokenByUpgrade } from './rollout.ts';
import { type Action, type FailoverPolicy, type Fleet, isWell, memberAt } from './types.ts';

export const deregister = ({ members = [], slots }: Pick<Fleet, 'members' | 'slots'>, replicas: number): Action[] =>
  members
    .filter(({ ordinal = -1, healthy }) => !healthy && ordinal >= replicas && !slots[ordinal]?.pod?.running)
    .map(({ name }) => ({ do: 'removeWorker', name }));

export function failOverWorkers(fleet: Fleet, before: Failures, policy: FailoverPolicy, recover: boolean): Failover {
  const { slots, members, now } = fleet;
  const failures: Failures = {};
  // An extra worker may fail too, so each entry makes one more ordinal count.
  const count = () => policy.replicas + Object.keys(failures).length;
  for (const { name, ordinal } of slots) {
    const failure = before[name];
    if (failure && ordinal < count()) failures[name] = failure;
  }
  if (!members) return { actions: [], failures, notes: [] };

  const last = Object.keys(failures).at(-1);
  if (last !== undefined && slots.slice(0, policy.replicas).every((slot) => isWell(fleet, slot))) {
    const recovered = (message: string, kept: Failures) => ({
      actions: [],
      failures: kept,
      notes: [{ reason: 'DMWorkerRecovered', message: `every worker is online again; ${message}` }],
    });
    if (recover) return recovered('the extra ones are removed', {});
    // Extras are kept for the tasks that they run, and this one runs none.
    const extra = slots[count() - 1];
    const { [last]: _dropped, ...others } = failures;
    if (extra?.pod?.failing && !extra.pod.scheduled) return recovered(`${extra.name} has no node, and goes`, others);
  }

  const failed = slots
    .slice(0, count())
    .flatMap((slot) => (slot.name in failures || isBrokenByUpgrade(fleet, slot) ? [] : (memberAt(fleet, slot) ?? [])))
    .filter(({ healthy, since }) => !healthy && now - since >= policy.afterMs)
    .slice(0, Math.max(0, policy.maxCount - Object.keys(failures).length));
  for (const { name } of failed) failures[name] = { podName: name, createdAt: timestamp(now) };
  const notes = failed.map(({ name, since }) => ({
    reason: 'WorkerMemberUnhealthy',
    message: `${name} has been offline since ${timestamp(since)}, so a worker is added`,
  }));
  return { actions: [], failures, notes };
}
