// The one decoder of stored resources.
import type * as z from 'zod';
import type { CommandCause, Outcome } from '../api/events.ts';
import { check, formatProblem } from '../api/problems.ts';
import { type CommonStatus, type Freshness, type Manifest, refOf, type Resource } from '../api/resource.ts';
import { isRecord, timestamp } from '../api/values.ts';
import {
  FORMAT,
  type NextIncarnation,
  type ResourceItem,
  type RevisionMark,
  type ScheduleItem,
  STALE_AFTER_SECONDS,
  type StoredRequest,
} from './items.ts';

/** What decoding needs of a kind. */
export interface Decodable {
  spec: z.ZodType;
}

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

/** Parses the spec again, for the defaults of fields that a later release added. */
function withDefaults<Stored extends Manifest>(stored: Stored, kind: Decodable | undefined, key?: string): Stored {
  const { value: spec = stored.spec, problems } = kind ? check(kind.spec, stored.spec, ['spec']) : {};
  if (problems && key)
    throw new CorruptItem(
      `the stored manifest of ${key} is invalid: ${problems.slice(0, 2).map(formatProblem).join('; ')}`,
    );
  return { ...stored, spec };
}

export interface DecodeOptions {
  /** Refuse a spec that the kind no longer accepts. Otherwise it stays as it is, so that it can be shown and mended. */
  strict?: boolean;
}

export function decodeManifest(
  item: ResourceItem,
  kind: Decodable | undefined,
  { strict }: DecodeOptions = {},
): Manifest {
  const stored = decodeAttribute<Manifest>(
    item,
    'manifest',
    ({ metadata, spec }) => isRecord(metadata) && isRecord(spec),
  );
  return withDefaults(stored, kind, strict ? item.pk : undefined);
}

/** As its kind's code sees it: with the bookkeeping among the status, which is where format 1 stored it. */
export function decodeResource(item: ResourceItem, kind: Decodable | undefined, options?: DecodeOptions): Resource {
  const status =
    item.status === undefined
      ? pendingStatus(item.createdAt)
      : decodeAttribute<CommonStatus>(
          item,
          'status',
          ({ phase, conditions }) => typeof phase === 'string' && Array.isArray(conditions),
        );
  const bookkeeping = item.bookkeeping === undefined ? {} : decodeAttribute<object>(item, 'bookkeeping');
  const { generation: revision, rolledBackTo } =
    item.revision === undefined ? ({} as Partial<RevisionMark>) : decodeAttribute<RevisionMark>(item, 'revision');
  const resource = resourceOf(item, decodeManifest(item, kind, options), { ...bookkeeping, ...status });
  return {
    ...resource,
    metadata: { ...resource.metadata, ...(revision && { revision }), ...(rolledBackTo && { rolledBackTo }) },
  };
}

/** A status without the named fields, and those fields. */
export function splitStatus(status: CommonStatus, bookkeeping: readonly string[]): [CommonStatus, object] {
  const part = (isHidden: boolean) =>
    Object.fromEntries(Object.entries(status).filter(([name]) => bookkeeping.includes(name) === isHidden));
  return [part(false) as CommonStatus, part(true)];
}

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

function resourceOf(item: ResourceItem, manifest: Manifest, status: CommonStatus): Resource {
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
    ...(item.paused && { paused: true }),
  };
  return { apiVersion: manifest.apiVersion, kind, metadata, spec: manifest.spec, status };
}

/** Whatever can still be said of an item that does not decode. */
export function salvageResource(item: ResourceItem, status: CommonStatus): Resource {
  return resourceOf(item, { apiVersion: '', kind: '', metadata: { name: '' }, spec: {} }, status);
}

export const expiredResourceOf = (item: ResourceItem | undefined, kind: Decodable | undefined): Resource | undefined =>
  item?.expired === undefined ? undefined : withDefaults(decodeAttribute<Resource>(item, 'expired'), kind);

export function nextIncarnationOf(item: ResourceItem, kind: Decodable): NextIncarnation | undefined {
  if (item.next === undefined) return undefined;
  const next = decodeAttribute<NextIncarnation>(item, 'next');
  return { ...next, manifest: withDefaults(next.manifest, kind) };
}

/** Those that no step has handled yet, oldest first. */
export const requestsOf = (item: ResourceItem): StoredRequest[] =>
  item.requests === undefined
    ? []
    : decodeAttribute<{ all: StoredRequest[] }>(item, 'requests').all.filter(
        ({ number }) => number > (item.handled ?? 0),
      );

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

/** Who last changed the manifest. Format 1 knows only the last sender. */
export const authorOf = (item: ResourceItem): string => item.author ?? causeOf(item).sender;

export function freshnessOf(item: ResourceItem, schedule: ScheduleItem | undefined): Freshness {
  const { reconciledAt, dueAt, overdueSince = dueAt } = schedule ?? {};
  return {
    sequence: item.sequence ?? 0,
    ...(reconciledAt && { lastReconcileTime: timestamp(reconciledAt) }),
    ...(dueAt && { nextReconcileTime: timestamp(dueAt) }),
    stale:
      Date.now() - (schedule ? (overdueSince ?? Infinity) : Date.parse(item.createdAt)) > STALE_AFTER_SECONDS * 1000,
  };
}
