import type { Logger } from '@aws-lambda-powertools/logger';
import { REPLACED_PHASE } from '../api/cluster.ts';
import { ClusterPaused, ClusterUnreachable, ResourcePaused } from '../api/errors.ts';
import { conditionOf, keyOf, refOfResource, type Resource } from '../api/resource.ts';
import { Cloud } from '../cloud/cloud.ts';
import { objections } from '../cluster/access.ts';
import { connectionTo } from '../cluster/connect.ts';
import { refuseTakenHosts } from '../cluster/hosts.ts';
import { leadsTo } from '../cluster/identity.ts';
import { podPolicyFor, podPolicyViolations } from '../cluster/pod-policy.ts';
import { isWithinReach } from '../cluster/reach.ts';
import { clusterView, type KindDefinition, type Reach } from '../kit/kind.ts';
import type { Surroundings } from '../kit/step.ts';
import { Ingresses } from '../kube/builtin.ts';
import { Kube, type KubeOptions } from '../kube/kube.ts';
import { OWNER_LABEL } from '../kube/marks.ts';
import { type Admission, type AppliedHashes, Objects } from '../kube/objects.ts';
import { PodHttp } from '../kube/pod-http.ts';
import type { Scope } from '../store/watch.ts';
import { childrenOf } from './children.ts';
import { StoredDetails } from './details.ts';
import { neighboursOf } from './neighbours.ts';
import type { ClusterResource } from './stored-cluster.ts';

/** The Cluster is known to be unreachable, or to be another one, so it was not dialled. */
export class Parked extends ClusterUnreachable {}

const FOLLOWED = new Set(['secrets', 'configmaps']);

interface Setting {
  kind: KindDefinition;
  kinds: readonly KindDefinition[];
  resource: Resource;
  /** Whose command the resource's spec is. */
  sender: string;
  cluster: ClusterResource;
  hashes: AppliedHashes;
  signal: AbortSignal;
  /** How long a first connection may take, if less than usual. */
  connectMs?: number;
  log: Logger;
}

export function surroundingsOf(setting: Setting): Surroundings<KindDefinition> & {
  beforeWrite: () => void;
  followed: Scope[];
  children: ReturnType<typeof childrenOf>;
} {
  const { kind, kinds, resource, sender, cluster, hashes, signal, connectMs, log } = setting;
  const followed: Scope[] = [];
  const onRead: KubeOptions['onRead'] = ({ apiVersion, plural }, { namespace, name }, live) => {
    const isOurs = live?.metadata.labels?.[OWNER_LABEL] === resource.metadata.uid;
    if (apiVersion === 'v1' && FOLLOWED.has(plural) && !isOurs) followed.push({ apiVersion, plural, namespace, name });
  };
  const view = clusterView(kind, cluster.metadata.name, cluster.spec);
  const { kube, beforeWrite } = kind.registry
    ? { kube: new Kube(connectionTo(cluster), { signal }), beforeWrite: () => {} }
    : guardedAccess(cluster, resource, { signal, connectMs, onRead });
  const policy = podPolicyFor(cluster.spec, resource);
  let reach: Reach | undefined;
  const admission: Admission = {
    namesRivals: cluster.spec.watch,
    reaches: (type, object) =>
      !kind.checksAccess || isWithinReach(resource, (reach ??= kind.reach?.(resource, view) ?? {}), type, object),
    violations: (object) =>
      podPolicyViolations(policy, object).flatMap(({ message, byDefault }) => (byDefault ? [] : [message])),
    async beforeApply(type, object, live) {
      if (type === Ingresses) await refuseTakenHosts(kube, view, sender, object, live);
    },
  };
  return {
    resource,
    cluster: view,
    kube,
    objects: new Objects(kube, resource, hashes, admission),
    pods: new PodHttp(kube, cluster.spec.connection.podAccess),
    cloud: new Cloud(cluster.spec, beforeWrite),
    details: new StoredDetails(keyOf(refOfResource(resource)), resource.metadata.uid),
    neighbours: neighboursOf(resource, kinds),
    children: childrenOf({ owner: resource, sender, kinds, beforeWrite }),
    kinds,
    admit(found) {
      const problems = objections(kind, resource, view, sender, found);
      if (problems.length === 0) reach = found;
      return problems;
    },
    now: Date.now(),
    log,
    beforeWrite,
    followed,
  };
}

/** A resource's way to its cluster, which the Cluster's state can close. */
function guardedAccess(cluster: ClusterResource, resource: Resource, options: KubeOptions) {
  const { metadata, spec, status, identity, awaitsResume } = cluster;
  const { name } = metadata;
  const cause = conditionOf(status, 'Ready')?.message;
  const anotherCluster = `Cluster ${name} leads to another Kubernetes cluster, and an admin must confirm or undo that`;
  const beforeWrite = () => {
    if (status.phase === REPLACED_PHASE) throw new Parked(anotherCluster);
    if (spec.paused || awaitsResume) throw new ClusterPaused(name);
    if (resource.metadata.paused) throw new ResourcePaused();
  };
  const guard = ({ writes }: { writes: boolean }) => {
    if (status.phase === REPLACED_PHASE) throw new Parked(anotherCluster);
    if (status.reachable === false) throw new Parked(`Cluster ${name} is unreachable: ${cause}`);
    if (writes) beforeWrite();
  };
  const connection = connectionTo(cluster);
  const unverified = new Kube(connection, options);
  let checking: Promise<boolean> | undefined;
  // The Cluster's own step may not have noticed yet.
  const verify = async () => {
    if (!identity) return;
    checking ??= leadsTo(unverified, identity).finally(() => (checking = undefined));
    if (!(await checking)) throw new ClusterUnreachable(anotherCluster);
  };
  return { kube: new Kube(connection, { ...options, guard, verify }), beforeWrite };
}
