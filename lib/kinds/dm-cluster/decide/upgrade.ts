import { type Decision, hasQuorum, isOutdated, type Masters, memberAt, type Slot } from './types.ts';

export type Upgrade = Decision & { partition: number; leaving?: Slot };

/** Walks the ordinals downward, and lets the StatefulSet's controller restart one pod at a time. */
export function upgradeMasters(masters: Masters, joining: boolean): Upgrade {
  const { set, slots } = masters;
  const held = Math.min(set.partition, set.replicas);
  if (!set.observed) return { actions: [], partition: held };
  if (set.onDelete) {
    const outdated = slots.slice(0, set.replicas).filter((slot) => isOutdated(masters, slot));
    const waiting = outdated[0] && `the update strategy is OnDelete: delete ${outdated[0].name} to update it`;
    return { actions: [], partition: set.replicas, waiting };
  }
  const inSet = slots.slice(0, set.replicas);
  if (set.currentRevision === set.updateRevision && !inSet.some((slot) => isOutdated(masters, slot)))
    return { actions: [], partition: set.replicas };

  for (const slot of inSet.toReversed()) {
    const { pod, ordinal, name } = slot;
    if (pod && !pod.terminating && isOutdated(masters, slot)) return restart(masters, slot, joining);
    if (pod?.ready && memberAt(masters, slot)?.healthy) continue;
    return { actions: [], partition: Math.max(ordinal, held), waiting: `the upgrade waits for ${name} to be healthy` };
  }
  // Until the controller has made the new revision current, a higher partition would bring back the old one.
  return { actions: [], partition: 0 };
}

function restart(masters: Masters, slot: Slot, joining: boolean): Upgrade {
  const { members = [], leader } = masters;
  const hold = { actions: [], partition: slot.ordinal + 1 };
  const member = memberAt(masters, slot);
  if (joining) return { ...hold, waiting: 'the upgrade waits for a master to join' };
  if (!member?.healthy) return { actions: [], partition: slot.ordinal };

  const without = members.map((other) => (other === member ? { ...other, healthy: false } : other));
  // One or two members have no quorum during any restart.
  if (members.length > 2 && !hasQuorum(without))
    return { ...hold, waiting: `${slot.name} is not restarted, as the other masters would have no quorum` };
  if (leader !== member.name || members.length === 1) return { actions: [], partition: slot.ordinal, leaving: slot };
  if (!without.some(({ healthy }) => healthy))
    return { ...hold, waiting: `${slot.name} is not restarted, as no other master could lead` };
  return { ...hold, actions: [{ do: 'evictLeader', slot }], leaving: slot };
}

/** Whether to restart the masters with the new template although none of them answers. */
export function shouldForce(
  masters: Masters,
  why: { requested: boolean; bootstrapped: boolean; knownMembers: number; templateChanged: boolean },
): boolean {
  const { set, slots, members } = masters;
  const isPending = why.templateChanged || (set.observed && slots.some((slot) => isOutdated(masters, slot)));
  const hasNoQuorumToLose = !why.bootstrapped || (set.replicas <= 1 && why.knownMembers <= 1);
  return !members && isPending && (why.requested || hasNoQuorumToLose);
}
