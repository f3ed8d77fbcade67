import { ClusterSpec } from '../api/cluster.ts';
import { Stall } from '../api/errors.ts';
import { API_VERSION, CLUSTER_KIND, FLEET, type Resource } from '../api/resource.ts';
import { environment } from '../cloud/environment.ts';
import { CorruptItem, decodeAttribute, decodeResource, pendingStatus } from '../store/decode.ts';
import { type ClusterIdentity, isLive, type ResourceItem } from '../store/items.ts';
import type { Coverage } from '../store/watch.ts';

export type ClusterResource = Resource<ClusterSpec, { reachable: boolean; watch: Coverage }> & {
  identity: ClusterIdentity | undefined;
  /** The stack was attached to this table, which may have forgotten what was done, and no admin has resumed it. */
  awaitsResume: boolean;
};

/** For the steps of a kind that spans clusters: it has no rules, and leads nowhere. */
const NO_CLUSTER: ClusterResource = {
  apiVersion: API_VERSION,
  kind: CLUSTER_KIND,
  metadata: { cluster: FLEET, name: FLEET, uid: '', generation: 0, creationTimestamp: '' },
  spec: { ...ClusterSpec.omit({ connection: true }).parse({}), connection: { podAccess: 'auto' } },
  status: pendingStatus(''),
  identity: undefined,
  awaitsResume: false,
};

export function decodeCluster(item: ResourceItem | undefined, name: string): ClusterResource {
  if (name === FLEET) return NO_CLUSTER;
  if (!isLive(item))
    throw new Stall('ClusterNotFound', `Cluster ${name} is not registered; add it again, or delete this with orphan`);
  try {
    const cluster = decodeResource(item, { spec: ClusterSpec }, { strict: true }) as Resource<ClusterSpec>;
    const identity = item.identity === undefined ? undefined : decodeAttribute<ClusterIdentity>(item, 'identity');
    const { attachment = item.attachment } = environment;
    return { ...cluster, identity, awaitsResume: attachment !== item.attachment };
  } catch (error) {
    throw error instanceof CorruptItem ? new Stall('ClusterCorrupt', error.message) : error;
  }
}
