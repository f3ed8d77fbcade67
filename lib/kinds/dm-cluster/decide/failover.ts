import { timestamp } from '../../../kit/index.ts';
import type { Failures } from '../status.ts';
import { isBrokenByUpgrade } from './rollout.ts';
import {
  type Action,
  type Decision,
  type FailoverPolicy,
  type Fleet,
  hasQuorum,
  isWell,
  majorityOf,
  type Member,
  memberAt,
  type Note,
  type Slot,
} from './types.ts';

const NAMELESS_TIMEOUT_MS = 300_000;

export type Failover = Decision & { failures: Failures; notes: Note[] };

/** One move at a time: finish the failover that was begun, else recover, else begin one. */
export function failOverMasters(
  masters: Fleet,
  failures: Failures,
  policy: FailoverPolicy,
  holdScaleIn: boolean,
): Failover {
  const unchanged: Failover = { actions: [], failures, notes: [] };
  const { slots, members } = masters;
  if (!members) return unchanged;
  const wanted = slots.slice(0, policy.replicas);

  const open = slots.find(({ name }) => failures[name]?.memberDeleted === false);
  if (open) return { ...unchanged, ...finish(masters, failures, open, policy) };
  if (Object.keys(failures).length > 0 && wanted.every((slot) => isWell(masters, slot))) {
    const message = 'every master is healthy again; the extra ones are removed';
    return { actions: [], failures: {}, notes: [{ reason: 'DMMasterRecovered', message }] };
  }
  return { ...unchanged, ...(dropNameless(masters) ?? begin(masters, failures, policy, holdScaleIn)) };
}

/** Whether the slot's volume holds the data of a member that was removed, which can never start again. */
export function isSpent(masters: Fleet, failures: Failures, slot: Slot): boolean {
  const { claim, name } = slot;
  if (!masters.members || !claim || memberAt(masters, slot)) return false;
  return claim.retired || claim.leaving !== undefined || failures[name]?.pvcUID === claim.uid;
}

export const discardSpent = (masters: Fleet, slots: Slot[], spent: (slot: Slot) => boolean): Action[] =>
  slots
    // A pod that is no member keeps a deleted claim from going, and may not join on it.
    .filter(
      (slot) =>
        spent(slot) || (slot.claim?.terminating && masters.members && !memberAt(masters, slot) && !slot.pod?.grant),
    )
    .flatMap(discardVolume);

/**
 * Under OrderedReady, a removed member that crashes on its old volume keeps every later pod from being created, and so
 * can keep the quorum away. Nobody can confirm the removal then, so the others must have enough data without it.
 */
export function unblockOrdered({ set, slots, members }: Fleet, knownOrdinals: number[]): Action[] {
  const missing = slots.find(({ pod, ordinal }) => !pod && knownOrdinals.includes(ordinal));
  if (!set.ordered || members || !missing) return [];
  const hasData = ({ claim, ordinal }: Slot) =>
    claim && !claim.terminating && claim.leaving === undefined && knownOrdinals.includes(ordinal);
  if (slots.filter(hasData).length < majorityOf(knownOrdinals.length)) return [];
  return slots
    .slice(0, missing.ordinal)
    .filter(({ pod, claim }) => pod?.failing && !pod.running && (claim?.leaving !== undefined || claim?.retired))
    .flatMap(discardVolume);
}

/** The claim first, or the pod's successor could start on it; the pod again for as long as that claim exists. */
function discardVolume(slot: Slot): Action[] {
  const why = 'its member was removed';
  return [
    ...(slot.claim?.terminating ? [] : [{ do: 'deleteClaim' as const, slot, why }]),
    ...(slot.pod && !slot.pod.terminating ? [{ do: 'deletePod' as const, slot, why }] : []),
  ];
}

function begin(masters: Fleet, failures: Failures, policy: FailoverPolicy, holdScaleIn: boolean): Partial<Failover> {
  const { slots, members = [], now } = masters;
  const down = slots.flatMap((slot) => {
    const member = memberAt(masters, slot);
    return member?.name && !member.healthy && now - member.since >= policy.afterMs ? [{ slot, member }] : [];
  });
  const replaceable = down.filter(({ slot }) => !isBrokenByUpgrade(masters, slot));
  const [first] = replaceable;
  if (!first || !hasQuorum(members)) return {};

  // A member beyond the spec needs no replacement, but while it is listed, none can join and fewer can leave.
  const surplus = replaceable.findLast(({ slot }) => slot.ordinal >= Math.max(1, policy.replicas));
  // While scale-in is held its pod stays, and would rejoin empty: that is a failover.
  if (surplus && (!holdScaleIn || policy.maxCount > 0)) return { actions: [{ do: 'removeMaster', ...surplus }] };
  const hasRoom = (slot: Slot) =>
    slot.name in failures ? policy.maxCount > 0 : Object.keys(failures).length < policy.maxCount;
  const next = replaceable.find(({ slot }) => slot.ordinal < policy.replicas && hasRoom(slot));
  if (!next) {
    const { name, pod } = first.slot;
    const cause = pod?.problem ? ` (${pod.problem})` : '';
    const limit = policy.maxCount === 0 ? 'failover is off' : 'maxFailoverCount is reached';
    return { blocked: { reason: 'DMMasterUnhealthy', message: `${name} is down${cause}, and ${limit}` } };
  }

  const { slot, member } = next;
  const failure = {
    podName: slot.name,
    memberID: member.id,
    pvcUID: slot.claim?.uid,
    memberDeleted: false,
    ...(slot.name in failures && { repeated: true }),
    createdAt: timestamp(now),
  };
  const message = `${slot.name} (member ${member.id}) has been down since ${timestamp(member.since)}, and is replaced`;
  return { failures: { ...failures, [slot.name]: failure }, notes: [{ reason: 'MasterMemberUnhealthy', message }] };
}

function finish(masters: Fleet, failures: Failures, slot: Slot, policy: FailoverPolicy): Partial<Failover> {
  const { members = [] } = masters;
  const { [slot.name]: failure, ...others } = failures;
  if (!failure) return {};
  const member = members.find(({ id }) => id === failure.memberID);
  if (member && (member.healthy || policy.maxCount === 0 || slot.ordinal >= policy.replicas)) {
    const earlier = { podName: slot.name, memberDeleted: true, createdAt: failure.createdAt };
    const message = `${slot.name} ${member.healthy ? 'is healthy again, and ' : ''}is not replaced`;
    return {
      failures: failure.repeated ? { ...others, [slot.name]: earlier } : others,
      notes: [{ reason: 'FailoverCancelled', message }],
    };
  }
  if (member) {
    // Only the recorded claim is marked, and so deleted.
    const marked = slot.claim?.uid === failure.pvcUID ? slot : { ...slot, claim: undefined };
    return hasQuorum(members) ? { actions: [{ do: 'removeMaster', slot: marked, member }] } : {};
  }
  // The caller discards every spent volume; this only waits until both deletions have been accepted.
  if (slot.ordinal < policy.replicas && isSpent(masters, failures, slot) && discardVolume(slot).length > 0) return {};
  return {
    failures: { ...others, [slot.name]: { ...failure, memberDeleted: true } },
    notes: [{ reason: 'DMMasterMemberDeleted', message: `member ${failure.memberID} of ${slot.name} is gone` }],
  };
}

/** A member that was added and never started bars every other from joining. */
function dropNameless({ slots, members = [], now }: Fleet): Decision | undefined {
  const member: Member | undefined = members.find(({ name }) => !name);
  if (!member || now - member.since < NAMELESS_TIMEOUT_MS) return undefined;
  const slot = slots[member.ordinal ?? -1];
  if (slot) return { actions: [{ do: 'removeMaster', slot, member }] };
  const message = `member ${member.id} was added by someone else and never started; no master can join until it is removed`;
  return { actions: [], blocked: { reason: 'NamelessMember', message } };
}
