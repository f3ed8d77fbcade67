// Claims are made, kept and deleted by the group itself, whoever mounts them. Their annotations say whose data they hold.
import { PersistentVolumeClaims } from '../../../kit/index.ts';
import { type Group, metadataOf, type Piece, piece } from '../group.ts';
import { type Claim, claimSpec } from './volumes.ts';

/** The claim's own name. A copy has our labels and annotations too, but another name. */
export const CLAIM_ANNOTATION = 'lullplane.io/claim';
/** The service whose data the claim holds. */
export const MEMBER_ANNOTATION = 'lullplane.io/member';

export const claimAnnotations = (name: string, member?: string): Record<string, string> => ({
  [CLAIM_ANNOTATION]: name,
  ...(member && { [MEMBER_ANNOTATION]: member }),
});

export const renderClaim = (
  group: Group,
  name: string,
  holder?: { app: string; member: string },
  claim?: Claim,
): Piece => ({
  stated: claim?.stated,
  ...piece(
    PersistentVolumeClaims,
    { ...metadataOf(group, name, holder?.app), annotations: claimAnnotations(name, holder?.member) },
    { spec: claim?.spec ?? claimSpec(group) },
  ),
});

/** As Kubernetes names the claim of a StatefulSet's pod. */
export const memberClaimName = (template: string, set: string, ordinal: number | string): string =>
  `${template}-${set}-${ordinal}`;

export const hasOrdinalAfter = (prefix: string, name: string): boolean =>
  name.startsWith(prefix) && /^\d+$/.test(name.slice(prefix.length));

/** The part of a StatefulSet's spec that leaves its claims to us. */
export const SET_KEEPS_CLAIMS = {
  persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Retain', whenScaled: 'Retain' },
};
