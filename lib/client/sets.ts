// A set is what one folder has applied to one cluster, so that what leaves the folder can be deleted.
import type { Outcome } from '../api/events.ts';
import { displayName, FLEET, isCluster, keyOf, OWNER_LABELS, refOfResource } from '../api/resource.ts';
import type { Lullplane } from './client.ts';
import { LullplaneError } from './errors.ts';
import type { PollOptions } from './poll.ts';
import type { CommandDraft } from './types.ts';

export interface SetOptions extends PollOptions {
  /** Delete what the set has on the clusters of the manifests, and is not among the manifests. */
  prune?: boolean;
  preview?: boolean;
}

/** The outcomes of the applies, then of the deletions. Nothing is deleted unless every apply was accepted. */
export async function applySet(
  client: Lullplane,
  set: string,
  manifests: Record<string, unknown>[],
  { prune, preview, ...options }: SetOptions = {},
): Promise<Outcome[]> {
  if (manifests.length === 0)
    throw new LullplaneError(`set ${set} has no manifest; to empty it, delete its resources by name`);
  const applied = await client.execute(
    manifests.map((manifest) => ({ action: 'apply', manifest, set, preview })),
    options,
  );
  return [...applied, ...(prune ? await pruneSet(client, set, applied, { preview, ...options }) : [])];
}

/** `applied` are the outcomes of all that is to stay. */
export async function pruneSet(
  client: Lullplane,
  set: string,
  applied: Outcome[],
  { preview, ...options }: Omit<SetOptions, 'prune'>,
): Promise<Outcome[]> {
  if (applied.some(({ result }) => result === 'Rejected')) return [];
  const kept = applied.flatMap(({ resource }) => (resource && !isCluster(resource) ? [resource] : []));
  const keys = new Set(kept.map(keyOf));
  // Sets of one name are applied to many clusters, so the input speaks only for those that it has a resource on.
  const clusters = new Set(kept.map(({ cluster }) => cluster));
  const selector = { matchLabels: { [OWNER_LABELS.set]: set } };
  const members = (await Promise.all([...clusters].map((cluster) => client.list({ cluster, selector })))).flat();
  const surplus = members.filter(
    (member) => !keys.has(keyOf(refOfResource(member))) && !member.metadata.deletionTimestamp,
  );
  const ofFleet = surplus.map(refOfResource).find(({ cluster }) => cluster === FLEET);
  if (ofFleet && clusters.size > 1)
    throw new LullplaneError(
      `nothing is pruned: set ${set} has ${displayName(ofFleet)}, which belongs to no cluster and may come from another cluster's files; delete it by name, or give it a set of its own`,
    );
  const deletions = surplus.map((member): CommandDraft => ({
    action: 'delete',
    ...refOfResource(member),
    set,
    preview,
    ifGeneration: member.metadata.generation,
  }));
  return deletions.length > 0 ? client.execute(deletions, options) : [];
}
