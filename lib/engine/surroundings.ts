import type { Logger } from '@aws-lambda-powertools/logger';
import { ClusterSpec } from '../api/cluster.ts';
import { ClusterPaused, ClusterUnreachable, Stall } from '../api/errors.ts';
import { CorruptItem, decodeResource, isLive, type ResourceItem } from '../api/items.ts';
import { clusterView, type KindDefinition } from '../api/kind.ts';
import { check, formatProblem } from '../api/problems.ts';
import { conditionOf, keyOf, refOfResource, type Resource } from '../api/resource.ts';
import { Cloud } from '../cloud/cloud.ts';
import { connectionTo } from '../cluster/connect.ts';
import { podPolicyViolations } from '../cluster/pod-policy.ts';
import { Kube } from '../kube/kube.ts';
import { type AppliedHashes, Objects } from '../kube/objects.ts';
import { PodHttp } from '../kube/pod-http.ts';
import { Details } from './details.ts';
import type { Surroundings } from './step.ts';

export type ClusterResource = Resource<ClusterSpec, { reachable: boolean }>;

/** The Cluster is known to be unreachable, so it was not dialled. */
export class Parked extends ClusterUnreachable {}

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

interface Setting {
  kind: KindDefinition;
  resource: Resource;
  cluster: ClusterResource;
  hashes: AppliedHashes;
  signal: AbortSignal;
  log: Logger;
}

export function surroundingsOf({
  kind,
  resource,
  cluster,
  hashes,
  signal,
  log,
}: Setting): Surroundings<KindDefinition> & { beforeWrite: () => void } {
  const { name } = cluster.metadata;
  const isCluster = kind.kind === 'Cluster';
  const beforeWrite = () => {
    if (cluster.spec.paused && !isCluster) throw new ClusterPaused(name);
  };
  const guard = ({ writes }: { writes: boolean }) => {
    if (cluster.status.reachable === false && !isCluster) {
      throw new Parked(`Cluster ${name} is unreachable: ${conditionOf(cluster.status, 'Ready')?.message}`);
    }
    if (writes) beforeWrite();
  };
  const kube = new Kube(connectionTo(cluster), { signal, guard });
  return {
    resource,
    cluster: clusterView(kind, name, cluster.spec),
    kube,
    objects: new Objects(kube, resource, hashes, (object) => podPolicyViolations(cluster.spec.podPolicy, object)),
    pods: new PodHttp(kube, cluster.spec.connection.podAccess),
    cloud: new Cloud(cluster.spec, beforeWrite),
    details: new Details(keyOf(refOfResource(resource)), resource.metadata.uid),
    now: Date.now(),
    log,
    beforeWrite,
  };
}
