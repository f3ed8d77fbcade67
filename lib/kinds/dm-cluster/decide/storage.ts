import { parseQuantity } from '../../../kit/index.ts';
import type { Action, Decision, Slot } from './types.ts';

export interface StorageOptions {
  replicas: number;
  reclaimPolicy: string;
  /** Delete the volumes of pods that were scaled in. */
  reclaim: boolean;
  /** The policies of the volumes that bear our labels. Absent without the permission to see them. */
  policies?: ReadonlyMap<string, string | undefined>;
}

export function keepVolumes(slots: Slot[], { replicas, reclaimPolicy, reclaim, policies }: StorageOptions): Action[] {
  return slots.flatMap((slot): Action[] => {
    const { pod, claim, ordinal } = slot;
    // The StatefulSet's controller creates a claim only together with its pod.
    if (!claim)
      return pod && !pod.scheduled && !pod.terminating ? [{ do: 'deletePod', slot, why: 'its claim is missing' }] : [];
    if (claim.terminating) return [];
    const isReclaimed = reclaim && claim.retired && !pod && ordinal >= replicas;
    const policy = isReclaimed ? 'Delete' : reclaimPolicy;
    const { volume } = claim;
    return [
      ...(policies && volume && policies.get(volume) !== policy
        ? [{ do: 'setReclaimPolicy' as const, volume, policy }]
        : []),
      ...(isReclaimed ? [{ do: 'deleteClaim' as const, slot, why: 'enablePVReclaim is set' }] : []),
      ...(claim.unfounded && !isReclaimed ? [{ do: 'reuseClaim' as const, slot }] : []),
    ];
  });
}

export const isSmaller = (size: string | undefined, than: string): boolean =>
  size !== undefined && parseQuantity(size) < parseQuantity(than);

/** One volume at a time. `expandable` names the classes that allow it; without it, the API server decides. */
export function expandVolumes(slots: Slot[], size: string, expandable?: ReadonlySet<string>): Decision {
  const small = slots.filter(({ claim }) => !claim?.terminating && !claim?.retired && isSmaller(claim?.capacity, size));
  const growing = small.find(({ claim }) => claim && isSmaller(claim.capacity, claim.requested));
  if (growing) return { actions: [], waiting: `${growing.claim?.name} is growing to ${growing.claim?.requested}` };
  const slot = small.find(({ claim }) => expandable?.has(claim?.className ?? '') ?? true);
  if (slot)
    return { actions: [{ do: 'expandClaim', slot, size }], waiting: `${slot.claim?.name} is growing to ${size}` };
  const claim = small[0]?.claim;
  if (!claim) return { actions: [] };
  const message = `${claim.name} cannot grow to ${size}, as its storage class does not allow it; set storageSize back to ${claim.capacity}`;
  return { actions: [], blocked: { reason: 'VolumeNotExpandable', message } };
}
