import { ClusterSpec } from '../api/cluster.ts';
import { Stall } from '../api/errors.ts';
import { CorruptItem, decodeResource, isLive, type ResourceItem } from '../api/items.ts';
import { check, formatProblem } from '../api/problems.ts';
import type { Resource } from '../api/resource.ts';

export type ClusterResource = Resource<ClusterSpec, { reachable: boolean }>;

export function decodeCluster(item: ResourceItem | undefined, name: string): ClusterResource {
  if (!isLive(item))
    throw new Stall('ClusterNotFound', `Cluster ${name} is not registered; add it again, or delete this with orphan`);
  try {
    const cluster = decodeResource(item);
    // Parsed again for the defaults of fields that a later release added.
    const { value: spec, problems } = check(ClusterSpec, cluster.spec);
    if (problems)
      throw new CorruptItem(`the stored Cluster ${name} is invalid: ${problems.map(formatProblem).join('; ')}`);
    return { ...cluster, spec };
  } catch (error) {
    throw error instanceof CorruptItem ? new Stall('ClusterCorrupt', error.message) : error;
  }
}
