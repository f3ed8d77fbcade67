import type { Logger } from '@aws-lambda-powertools/logger';
import { ClusterPaused, ClusterUnreachable } from '../api/errors.ts';
import { clusterView, type KindDefinition } from '../api/kind.ts';
import { conditionOf, keyOf, refOfResource, type Resource } from '../api/resource.ts';
import { Cloud } from '../cloud/cloud.ts';
import { connectionTo } from '../cluster/connect.ts';
import { podPolicyViolations } from '../cluster/pod-policy.ts';
import { Kube } from '../kube/kube.ts';
import { type AppliedHashes, Objects } from '../kube/objects.ts';
import { PodHttp } from '../kube/pod-http.ts';
import { Details } from './details.ts';
import type { Surroundings } from './step.ts';
import type { ClusterResource } from './stored-cluster.ts';

/** The Cluster is known to be unreachable, so it was not dialled. */
export class Parked extends ClusterUnreachable {}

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
