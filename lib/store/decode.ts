// The one decoder of stored resources.
import type { CommandCause, Outcome } from '../api/events.ts';
import { type CommonStatus, type Manifest, refOf, type Resource } from '../api/resource.ts';
import { isRecord } from '../api/values.ts';
import { FORMAT, type ResourceItem } from './items.ts';

export class CorruptItem extends Error {
  override name = 'CorruptItem';
}

export function decodeAttribute<T>(
  item: ResourceItem,
  attribute: keyof ResourceItem,
  isValid = (_: Record<string, unknown>) => true,
): T {
  if (item.format > FORMAT) throw new CorruptItem(`${item.pk} is in format ${item.format}, written by a newer release`);
  try {
    const value: unknown = JSON.parse(String(item[attribute]));
    if (isRecord(value) && isValid(value)) return value as T;
  } catch {
    // Reported below, without the parser's excerpt of the data.
  }
  throw new CorruptItem(`the stored ${attribute} of ${item.pk} is unreadable`);
}

export const decodeManifest = (item: ResourceItem): Manifest =>
  decodeAttribute(item, 'manifest', ({ metadata, spec }) => isRecord(metadata) && isRecord(spec));

export function pendingStatus(since: string): CommonStatus {
  const why = { reason: 'Pending', message: 'waiting for its first step', lastTransitionTime: since };
  return {
    observedGeneration: 0,
    phase: 'Pending',
    conditions: [
      { type: 'Ready', status: 'False', ...why },
      { type: 'Reconciling', status: 'True', ...why },
    ],
  };
}

export function decodeResource(item: ResourceItem): Resource {
  const status =
    item.status === undefined
      ? pendingStatus(item.createdAt)
      : decodeAttribute<CommonStatus>(
          item,
          'status',
          ({ phase, conditions }) => typeof phase === 'string' && Array.isArray(conditions),
        );
  return resourceOf(item, decodeManifest(item), status);
}

export function resourceOf(item: ResourceItem, manifest: Manifest, status: CommonStatus): Resource {
  // The key says who it is, whatever has become of the manifest.
  const { kind, ...identity } = refOf(item.pk);
  const metadata = {
    ...manifest.metadata,
    ...identity,
    uid: item.uid,
    generation: item.generation,
    creationTimestamp: item.createdAt,
    ...(item.deletedAt && { deletionTimestamp: item.deletedAt }),
    ...(item.retries && { retries: item.retries }),
    ...(item.confirmed && { confirmed: item.confirmed }),
  };
  return { apiVersion: manifest.apiVersion, kind, metadata, spec: manifest.spec, status };
}

/** Whatever can still be said of an item that does not decode. */
export function salvageResource(item: ResourceItem, status: CommonStatus): Resource {
  return resourceOf(item, { apiVersion: '', kind: '', metadata: { name: '' }, spec: {} }, status);
}

export const expiredResourceOf = (item: ResourceItem | undefined): Resource | undefined =>
  item?.expired === undefined ? undefined : decodeAttribute<Resource>(item, 'expired');

export function lastCommandOf(item: ResourceItem): Outcome | undefined {
  try {
    return decodeAttribute<Outcome>(item, 'lastCommand', ({ id }) => typeof id === 'string');
  } catch {
    return undefined;
  }
}

export function causeOf(item: ResourceItem): CommandCause {
  const { id = '', sender = '' } = lastCommandOf(item) ?? {};
  return { id, sender };
}
