// The harness's clock jumps, but the real controllers work in real time. Before each jump, they must have caught up.
import { setTimeout as sleep } from 'node:timers/promises';
import type { SimulatedCluster } from '../sandbox/cluster/simulated-cluster.ts';
import type { Pod } from '../sandbox/cluster/stand-in.ts';
import {
  DaemonSets,
  Deployments,
  Jobs,
  Namespaces,
  PersistentVolumeClaims,
  Pods,
  StatefulSets,
} from '../../lib/kube/builtin.ts';
import { type Live, objectType } from '../../lib/kube/types.ts';
import type { Plane } from './plane.ts';

/** What is read of any controller of pods. */
interface Workload {
  spec: { replicas?: number; podManagementPolicy?: string };
  status: Partial<Record<'observedGeneration' | 'desiredNumberScheduled' | 'readyReplicas' | 'numberReady', number>> & {
    conditions?: unknown[];
  };
}

const WORKLOADS = [Deployments, objectType('apps/v1', 'ReplicaSet'), StatefulSets, DaemonSets, Jobs].map(
  ({ apiVersion, kind }) => objectType<Workload>(apiVersion, kind),
);
const QUIET_MS = 25;
/** Whatever still looks unfinished after this long without a write is taken to be stuck, as tests often intend. */
const PATIENCE_MS = 2_500;

export class Settler {
  readonly #plane: Plane;
  readonly #cluster: SimulatedCluster;
  readonly #stuck = new Set<string>();
  #settledAt = '';

  constructor(plane: Plane, cluster: SimulatedCluster) {
    this.#plane = plane;
    this.#cluster = cluster;
  }

  async settle() {
    let lastWrite = performance.now();
    let previous = '';
    for (;;) {
      const before = await this.#cluster.tick();
      const revision = await this.#cluster.revision();
      if (revision === this.#settledAt) return;
      if (revision !== previous) lastWrite = performance.now();
      if (revision === before) {
        const unfinished = (await this.#unfinished()).filter((what) => !this.#stuck.has(what));
        if (performance.now() - lastWrite > PATIENCE_MS) for (const what of unfinished) this.#stuck.add(what);
        if (unfinished.length === 0 && revision === previous) return void (this.#settledAt = revision);
        await sleep(QUIET_MS);
      }
      previous = revision;
    }
  }

  async #unfinished(): Promise<string[]> {
    const { list } = this.#cluster;
    const [namespaces, pods, claims, workloads] = await Promise.all([
      list(Namespaces),
      list(Pods),
      list(PersistentVolumeClaims),
      Promise.all(WORKLOADS.map(list)),
    ]);
    const terminating = namespaces.filter(({ metadata }) => metadata.deletionTimestamp);
    for (const { metadata } of terminating) await this.#plane.wipeNamespace(metadata.name);

    const owners = workloads.flat();
    const ownerOf = ({ metadata }: Live) => metadata.ownerReferences?.find(({ controller }) => controller)?.uid ?? '';
    const podsOf = Map.groupBy(pods, ownerOf);
    const ownerUids = new Set(owners.map(({ metadata }) => metadata.uid));
    const isOrphan = (object: Live) =>
      ownerOf(object) &&
      /^(apps|batch)\//.test(object.metadata.ownerReferences?.[0]?.apiVersion ?? '') &&
      !ownerUids.has(ownerOf(object));
    const isUsed = ({ metadata }: Live) =>
      pods.some(({ spec }) =>
        spec?.volumes?.some((volume) => volume.persistentVolumeClaim?.claimName === metadata.name),
      );
    return [
      ...terminating,
      ...[...pods, ...owners].filter((object) => object.metadata.deletionTimestamp || isOrphan(object)),
      ...pods.filter((pod) => !pod.spec?.nodeName && isAboutToBeScheduled(pod)),
      ...claims.filter(
        (claim) => claim.status?.phase === 'Pending' || (claim.metadata.deletionTimestamp && !isUsed(claim)),
      ),
      ...owners.filter((owner) => isBehind(owner, podsOf.get(owner.metadata.uid) ?? [])),
    ].map(({ kind, metadata }) => `${kind} ${metadata.name} ${metadata.resourceVersion}`);
  }
}

function isAboutToBeScheduled({ status }: Pod) {
  const verdict = status?.conditions?.find(({ type }) => type === 'PodScheduled');
  return !verdict || /unbound|not found|being deleted/.test(verdict.message ?? '');
}

function isBehind({ kind, metadata, spec, status }: Live<Workload>, pods: Pod[]) {
  // The Job controller batches its work for a second.
  if (kind === 'Job')
    return (
      !status.conditions?.length &&
      (pods.length === 0 || pods.some((pod) => /Failed|Succeeded/.test(pod.status?.phase ?? '')))
    );
  if (status.observedGeneration !== metadata.generation) return true;
  if (kind === 'Deployment') return false;
  const ready = pods.filter((pod) =>
    pod.status?.conditions?.some(({ type, status: value }) => type === 'Ready' && value === 'True'),
  ).length;
  const wanted = kind === 'DaemonSet' ? status.desiredNumberScheduled : spec.replicas;
  const waitsInTurn = spec.podManagementPolicy === 'OrderedReady' && ready < pods.length;
  return (pods.length !== wanted && !waitsInTurn) || ready !== (status.readyReplicas ?? status.numberReady ?? 0);
}
