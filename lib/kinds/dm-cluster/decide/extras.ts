// Where nodes are few, one of our pods can take the only node on which a more important one could run.
import { timestamp } from '../../../kit/index.ts';
import type { Failures } from '../status.ts';
import { desiredReplicas } from './replicas.ts';
import { type Action, type FailoverPolicy, type Fleet, isWell, memberAt, type Note } from './types.ts';

const ASIDE_MS = 300_000;
const AGAIN_MS = 3_600_000;
const YOUNG_MS = 60_000;

/**
 * Extra pods step aside for a pod of the spec, and return if that did not help. A StatefulSet drops only its highest
 * ordinals, so those above the one that has a node go too. One of the failures keeps the record.
 */
export function makeRoom(
  fleet: Fleet,
  failures: Failures,
  policy: FailoverPolicy,
): { failures: Failures; notes: Note[] } {
  const { set, slots, members, now } = fleet;
  const all = Object.entries(failures).filter(([, { memberDeleted }]) => memberDeleted !== false);
  const [name, record] = all.find(([, each]) => each.madeRoomAt ?? each.crowdedSince) ?? all[0] ?? [];
  if (name === undefined || !record || !members) return { failures, notes: [] };
  const { crowdedSince, makingRoom, ...others } = record;
  const noting = (fields: object, ...notes: Note[]) => ({
    failures: { ...failures, [name]: { ...others, ...fields } },
    notes,
  });
  const hasLasted = (time: string | undefined, ms: number) => time === undefined || now - Date.parse(time) >= ms;
  const desired = desiredReplicas(policy.replicas, failures);
  const wanted = slots.slice(0, policy.replicas);

  if (makingRoom) {
    if (wanted.every((slot) => isWell(fleet, slot))) return { failures: {}, notes: [] };
    return hasLasted(record.madeRoomAt, ASIDE_MS) && set.replicas <= desired ? noting({}) : { failures, notes: [] };
  }
  const crowded = wanted.find(({ pod }) => pod?.crowded);
  const extra = slots.slice(policy.replicas, desired).findLast(({ pod }) => pod?.scheduled);
  if (!crowded || !extra) return noting({});
  if (!crowdedSince || !hasLasted(crowdedSince, policy.afterMs) || !hasLasted(record.madeRoomAt, AGAIN_MS))
    return noting({ crowdedSince: crowdedSince ?? timestamp(now) });
  const message = `no node has room for ${crowded.name}, so ${extra.name} gives up its own`;
  return noting({ makingRoom: desired - extra.ordinal, madeRoomAt: timestamp(now) }, { reason: 'MakingRoom', message });
}

/** A master that has yet to join cannot, while it keeps a member off its node. The member is first in the queue. */
export function yieldToMember(masters: Fleet, knownOrdinals: number[]): Action[] {
  const { slots, now } = masters;
  const member = slots.find(({ pod, ordinal }) => pod?.crowded && knownOrdinals.includes(ordinal));
  if (!member) return [];
  const slot = slots.findLast((each) => {
    const { pod, ordinal } = each;
    const isOutsider = !knownOrdinals.includes(ordinal) && !memberAt(masters, each) && !pod?.grant;
    return isOutsider && pod?.scheduled && !pod.terminating && now - pod.createdAt >= YOUNG_MS;
  });
  return slot ? [{ do: 'deletePod', slot, why: `the member ${member.name} needs its node` }] : [];
}
