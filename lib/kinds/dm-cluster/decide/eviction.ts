import { timestamp } from '../../../kit/index.ts';
import type { MasterStatus } from '../status.ts';
import { type Decision, type Fleet, memberAt, type Slot } from './types.ts';

/** An election leaves the cluster without a leader for a moment, which is no reason to cancel the eviction. */
const ELECTION_MS = 30_000;

type Evicted = MasterStatus['evicted'];

/**
 * Makes the master that is `leaving` hand over, if it leads. An evicted process may never lead again, so there is only
 * ever one, and an eviction that has lost its purpose is cancelled. It ends with the process, or with the member.
 */
export function trackEviction(
  fleet: Fleet,
  evicted: Evicted,
  leaving: Slot | undefined,
): Decision & { evicted: Evicted } {
  const { slots, members, leader, now } = fleet;
  const pod = leaving && members?.length !== 1 && memberAt(fleet, leaving)?.name === leader ? leaving.pod : undefined;
  const evict = leaving && pod && leader ? [{ do: 'evictLeader' as const, slot: leaving }] : [];
  const slot = slots.find((each) => each.pod?.running && each.pod.uid === evicted?.podUID);
  const member = slot && memberAt(fleet, slot);
  if (!evicted || !slot || (members && !member)) {
    const next = evict[0] && pod && { podName: evict[0].slot.name, podUID: pod.uid, createdAt: timestamp(now) };
    return { actions: evict, evicted: next };
  }

  // One that is down cannot be told anything, and is told when it is back.
  if (member && !member.healthy) {
    const waiting = evict[0] && `${leader} keeps the lead while ${slot.name}, which gave it up before, is down`;
    return { actions: [], evicted, waiting };
  }
  const stands = members ? leaving === slot : now - Date.parse(evicted.createdAt) < ELECTION_MS;
  return { actions: stands ? evict : [{ do: 'cancelEviction', slot }], evicted };
}
