// A resource's manifests. The present one is in the resource item, and is copied aside before another replaces it.
import type { Revision } from '../api/events.ts';
import { limits, retentionDays } from '../api/limits.ts';
import { isTrue } from '../api/resource.ts';
import { authorOf, decodeAttribute, decodeManifest, decodeResource, lastCommandOf } from './decode.ts';
import {
  expiryAfter,
  FORMAT,
  isLive,
  itemKeys,
  type ResourceItem,
  type RevisionMark,
  type ValueItem,
} from './items.ts';
import type { Table } from './table.ts';

/** What was stored without one has its present manifest as its first revision. */
export function revisionMarkOf(item: ResourceItem): RevisionMark {
  if (item.revision !== undefined) return decodeAttribute(item, 'revision');
  const { id = '', time = item.createdAt } = lastCommandOf(item) ?? {};
  return { generation: item.generation, time, id, earlier: [] };
}

function presentRevision(item: ResourceItem): Revision {
  const { generation, time, id, rolledBackTo } = revisionMarkOf(item);
  const { status } = decodeResource(item, undefined);
  const wasReady =
    item.readyRevision === generation || (isTrue(status, 'Ready') && status.observedGeneration >= generation);
  return {
    uid: item.uid,
    generation,
    time,
    command: { id, sender: authorOf(item) },
    wasReady,
    rolledBackTo,
    manifest: decodeManifest(item, undefined),
  };
}

const itemOf = (item: ResourceItem, revision: Revision) => ({
  ...itemKeys.revision(item.pk, item.uid, revision.generation),
  format: FORMAT,
  value: JSON.stringify(revision),
});

/** The generations that stay when the item's manifest is replaced. The last that was ready outlasts the limit. */
function keptAfter(item: ResourceItem): number[] {
  const { earlier, generation } = revisionMarkOf(item);
  const all = [...earlier, generation];
  return all.filter((each, index) => all.length - index < limits.revisions || each === item.readyRevision);
}

/** The mark of the manifest that replaces the item's. */
export const nextMark = (item: ResourceItem | undefined, mark: Omit<RevisionMark, 'earlier'>): string =>
  JSON.stringify({ ...mark, earlier: item ? keptAfter(item) : [] } satisfies RevisionMark);

/** Before the write that replaces the manifest, so that no crash can lose it. Doing it twice does no harm. */
export async function setManifestAside(table: Table, item: ResourceItem): Promise<void> {
  await table.put(itemOf(item, presentRevision(item)));
  const kept = keptAfter(item);
  for (const generation of revisionMarkOf(item).earlier)
    if (!kept.includes(generation)) await table.delete(itemKeys.revision(item.pk, item.uid, generation));
}

/** For a resource that is about to go. */
export async function letRevisionsExpire(table: Table, item: ResourceItem): Promise<void> {
  const ttl = expiryAfter(retentionDays.history);
  await table.put({ ...itemOf(item, presentRevision(item)), ttl } as ValueItem);
  const keys = revisionMarkOf(item).earlier.map((generation) => itemKeys.revision(item.pk, item.uid, generation));
  await Promise.all(
    keys.map((key) => table.update<ValueItem>(key, { set: { ttl }, when: 'attribute_exists(#pk)', quiet: true })),
  );
}

/** Those of the present life, oldest first, the present one included. */
export async function revisionsOf(table: Table, item: ResourceItem): Promise<Revision[]> {
  const keys = revisionMarkOf(item).earlier.map((generation) => itemKeys.revision(item.pk, item.uid, generation));
  const earlier = await table.getAll<ValueItem[]>(keys);
  return [...earlier.flatMap((each) => (each ? [JSON.parse(each.value) as Revision] : [])), presentRevision(item)];
}

/** Likewise; or, of a resource that is gone, those of its last life. */
export async function readRevisions(table: Table, key: string): Promise<Revision[]> {
  const item = await table.get<ResourceItem>(itemKeys.resource(key));
  if (isLive(item)) return revisionsOf(table, item);
  const all = (await table.below<ValueItem>({ pk: key, sk: 'revision#' })).map(
    ({ value }) => JSON.parse(value) as Revision,
  );
  const last = all.toSorted((a, b) => a.time.localeCompare(b.time)).at(-1);
  return all.filter(({ uid }) => uid === last?.uid).toSorted((a, b) => a.generation - b.generation);
}
