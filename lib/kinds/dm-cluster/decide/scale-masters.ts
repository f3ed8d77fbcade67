import { retireLast, scaleOut, type Scaling } from './replicas.ts';
import { hasQuorum, type Masters, memberAt, type Slot } from './types.ts';

export interface ScaleOptions {
  desired: number;
  /** The highest ordinal among the last known members, or -1. */
  lastMember: number;
  /** Some pod has been told to join, and has not yet. */
  joining: boolean;
}

/** One pod at a time. `leaving` is the master that must not lead. */
export function scaleMasters(masters: Masters, options: ScaleOptions): Scaling & { leaving?: Slot } {
  const { set, members } = masters;
  const { desired, lastMember } = options;
  const stay = { actions: [], replicas: set.replicas };
  // Someone has scaled the StatefulSet below the membership, which may have cost the quorum.
  if (lastMember > 0 && lastMember >= set.replicas) return { actions: [], replicas: lastMember + 1 };
  if (desired === set.replicas) return stay;
  // The last member can be neither removed nor asked, so it just stops and starts, and keeps its volume.
  if (set.replicas === 0) return scaleOut(masters);
  if (set.replicas === 1 && desired === 0) return { actions: [], replicas: 0 };
  if (!members) return { ...stay, waiting: 'scaling waits until a master answers' };
  return desired > set.replicas ? scaleOut(masters) : scaleIn(masters, options.joining);
}

function scaleIn(masters: Masters, joining: boolean): Scaling & { leaving?: Slot } {
  const { set, slots, members = [], leader } = masters;
  const stay = { actions: [], replicas: set.replicas };
  const slot = slots[set.replicas - 1];
  if (!slot) return stay;
  const member = memberAt(masters, slot);
  if (!member) {
    if (!slot.pod?.grant) return retireLast(masters);
    // It could join at any moment, and would then be a member without a pod.
    if (slot.pod.running || slot.pod.terminating) return { ...stay, waiting: `${slot.name} is still joining` };
    return { ...stay, actions: [{ do: 'deletePod', slot, why: 'it may no longer join' }] };
  }

  if (member.healthy && joining) return { ...stay, waiting: `${slot.name} leaves once the others have joined` };
  if (!hasQuorum(members.filter((other) => other !== member)))
    return { ...stay, waiting: `${slot.name} stays, as the other masters would have no quorum` };
  const action = leader === member.name ? ({ do: 'evictLeader' } as const) : ({ do: 'removeMaster', member } as const);
  return { ...stay, actions: [{ ...action, slot }], leaving: slot };
}
