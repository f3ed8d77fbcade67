// How an existing claim is held against the volume that asks for it.
import {
  type Change,
  hasStatus,
  type Kube,
  parseQuantity,
  pathOf,
  PersistentVolumeClaims,
  Stall,
} from '../../../kit/index.ts';
import type { Piece } from '../group.ts';
import { CANNOT_GROW } from '../validate-claims.ts';
import { type Claim, nameOf } from './ownership.ts';

const sizeOf = (live: Claim) => live.spec?.resources?.requests?.storage ?? '0';

/** Kubernetes resizes only a bound claim. One that is larger than stated is left as it is. */
export const sizeToReach = ({ stated }: Piece, live: Claim): string | undefined =>
  stated?.size && live.status?.phase === 'Bound' && parseQuantity(stated.size) > parseQuantity(sizeOf(live))
    ? stated.size
    : undefined;

/** What the volume states, and the claim can never become. */
export function mismatchOf({ stated }: Piece, { spec: { storageClassName, accessModes = [] } = {} }: Claim) {
  const missing = stated?.accessModes?.find((mode) => !accessModes.includes(mode));
  const fault =
    (stated?.storageClassName && stated.storageClassName !== storageClassName && `has the class ${storageClassName}`) ||
    (missing && `lacks the access mode ${missing}`);
  return fault ? `${fault}, which cannot change; delete the claim, or give the volume another name` : undefined;
}

export async function grow(kube: Kube, live: Claim, storage: string, dryRun = false): Promise<Claim> {
  try {
    return await kube.json({
      method: 'PATCH',
      path: pathOf(PersistentVolumeClaims, live.metadata),
      query: { dryRun: dryRun ? 'All' : undefined },
      contentType: 'application/merge-patch+json',
      body: { metadata: { uid: live.metadata.uid }, spec: { resources: { requests: { storage } } } },
    });
  } catch (error) {
    if (!hasStatus(error, 403, 422)) throw error;
    throw new Stall(
      CANNOT_GROW,
      `${nameOf(live)} stays at ${sizeOf(live)}, a size that you may go back to: ${error.message}`,
    );
  }
}

export async function previewGrowth(kube: Kube, piece: Piece, live: Claim): Promise<Change[]> {
  const size = sizeToReach(piece, live);
  if (!size) return [];
  const subject = { kind: live.kind, namespace: live.metadata.namespace, name: live.metadata.name };
  try {
    await grow(kube, live, size, true);
    return [
      {
        action: 'change',
        ...subject,
        fields: [{ path: 'spec.resources.requests.storage', from: sizeOf(live), to: size }],
      },
    ];
  } catch (error) {
    if (error instanceof Stall) return [{ action: 'conflict', ...subject, note: error.message }];
    throw error;
  }
}
