import { timestamp } from '../../../api/values.ts';
import type { MasterFailures, MasterStatus } from '../status.ts';
import { discardVolume, type Failover, failOverMasters, isSpent } from './failover.ts';
import { desiredMasters, unstickRollout } from './replicas.ts';
import { scaleMasters } from './scale-masters.ts';
import { decideStarts, type StartOptions } from './starts.ts';
import { type Action, type FailoverPolicy, type Masters, memberAt, type Slot } from './types.ts';
import { shouldForce, type Upgrade, upgradeMasters } from './upgrade.ts';

/** An election leaves the cluster without a leader for a moment, which is no reason to cancel the eviction. */
const ELECTION_MS = 30_000;

export interface MasterOptions extends Omit<StartOptions, 'desired' | 'isSpent'> {
  policy: FailoverPolicy;
  failures: MasterFailures;
  evicted: MasterStatus['evicted'];
  bootstrapped: boolean;
  /** The ordinals of the last known members. */
  knownOrdinals: number[];
  templateChanged: boolean;
  forceRequested: boolean;
  holdScaleIn: boolean;
}

export type MasterDecision = Failover & {
  replicas: number;
  partition: number;
  writeTemplate: boolean;
  evicted: MasterStatus['evicted'];
};

/** At most one change of membership, or one restart, is under way at a time. */
export function decideMasters(masters: Masters, options: MasterOptions): MasterDecision {
  const { set, slots, members } = masters;
  const { bootstrapped, knownOrdinals, templateChanged } = options;
  const failover = failOverMasters(masters, options.failures, options.policy, options.holdScaleIn);
  const wanted = desiredMasters(options.policy.replicas, failover.failures);
  const desired = options.holdScaleIn ? Math.max(wanted, set.replicas) : wanted;
  const spent = (slot: Slot) => isSpent(masters, options.failures, slot);
  const starts = decideStarts(masters, { ...options, desired, isSpent: spent });
  const isRemoving = failover.actions.length > 0;

  const stay = { actions: [], replicas: set.replicas };
  const hasData = (ordinal: number) => slots[ordinal]?.claim?.retired === false;
  const scaling: ReturnType<typeof scaleMasters> = isRemoving
    ? stay
    : // Before a cluster has formed, no pod but the first can be a member.
      scaleMasters(bootstrapped ? masters : { ...masters, members: [] }, {
        desired,
        lastMember: Math.max(-1, ...knownOrdinals.filter(hasData)),
        joining: starts.joining,
      });

  const isScaling = desired !== set.replicas || scaling.replicas !== set.replicas;
  const forced = shouldForce(masters, {
    requested: options.forceRequested,
    bootstrapped,
    knownMembers: knownOrdinals.length,
    templateChanged,
  });
  const writeTemplate = templateChanged && (forced || (members !== undefined && !isScaling));
  const isIdle = set.partition >= set.replicas;
  let upgrade: Upgrade = {
    actions: [],
    partition: isIdle ? scaling.replicas : Math.min(set.partition, scaling.replicas),
  };
  if (forced) upgrade = { actions: [], partition: 0 };
  else if (writeTemplate) upgrade = { actions: [], partition: set.replicas };
  else if (members && !isScaling && !isRemoving) upgrade = upgradeMasters(masters, starts.joining);

  const eviction = trackEviction(masters, options.evicted, scaling.leaving ?? upgrade.leaving);
  const inUse = slots.slice(0, Math.min(desired, set.replicas));
  const forcing = { reason: 'UpgradeForced', message: 'no master answers, so all are restarted with the new template' };
  return {
    // While an earlier eviction stands, one more could leave nobody to lead.
    actions: [
      ...eviction.actions,
      ...inUse
        .filter((slot) => slot.claim?.retired && memberAt(masters, slot)?.healthy)
        .map((slot): Action => ({ do: 'reinstateClaim', slot })),
      ...starts.actions,
      ...failover.actions,
      ...inUse.filter(spent).flatMap(discardVolume),
      ...scaling.actions,
      ...upgrade.actions,
      ...(templateChanged ? [] : unstickRollout(masters)),
    ].filter((action) => action.do !== 'evictLeader' || eviction.evicted?.podName === action.slot.name),
    replicas: scaling.replicas,
    partition: upgrade.partition,
    writeTemplate,
    failures: failover.failures,
    evicted: eviction.evicted,
    notes: [...failover.notes, ...(forced && (templateChanged || set.partition > 0) ? [forcing] : [])],
    waiting: scaling.waiting ?? upgrade.waiting ?? starts.waiting,
    blocked: failover.blocked,
  };
}

/** An evicted process may never lead again until it restarts, so an eviction that lost its purpose is cancelled. */
function trackEviction(
  { slots, members, leader, now }: Masters,
  evicted: MasterStatus['evicted'],
  leaving: Slot | undefined,
): { actions: Action[]; evicted: MasterStatus['evicted'] } {
  const mustEvict = leaving?.pod && leaving.name === leader && members?.length !== 1;
  const next = mustEvict
    ? { podName: leaving.name, podUID: leaving.pod?.uid ?? '', createdAt: timestamp(now) }
    : undefined;
  const slot = slots.find(({ pod }) => pod?.running && pod.uid === evicted?.podUID);
  if (!slot || !evicted) return { actions: [], evicted: next };
  // One that is down cannot be told anything, and is told when it is back.
  if (members && !memberAt({ members }, slot)?.healthy) return { actions: [], evicted: next ?? evicted };
  const stands = members ? leaving === slot : now - Date.parse(evicted.createdAt) < ELECTION_MS;
  return { actions: stands ? [] : [{ do: 'cancelEviction', slot }], evicted };
}
