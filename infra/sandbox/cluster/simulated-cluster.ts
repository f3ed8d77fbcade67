import { rmSync } from 'node:fs';
import pMap from 'p-map';
import type { AwsSettings } from '../../../lib/client/stack.ts';
import { Nodes, Pods } from '../../../lib/kube/builtin.ts';
import { hasStatus, orAbsent } from '../../../lib/kube/errors.ts';
import type { Kube } from '../../../lib/kube/kube.ts';
import { type Live, type ObjectName, type ObjectType, pathOf } from '../../../lib/kube/types.ts';
import type { ControlPlane } from './control-plane.ts';
import { type EtcdKey, objectKeys, versionOfType } from './etcd.ts';
import { isReady, simulatedAddress } from './nodes.ts';
import { PodInputs } from './pod-inputs.ts';
import { type Fault, type FaultRule, SimulatedPod } from './simulated-pod.ts';
import type { ClusterAccess, Pod, StandIn } from './stand-in.ts';
import { nudgeScheduler, tickVolumes } from './volumes.ts';

let podsMade = 0;

const faultInTag: FaultRule = (_pod, { image }) =>
  /:(missing|crash|unready)$/.exec(image ?? '')?.[1] as Fault | undefined;

/** Everything that a cluster has beyond its control plane: kubelets, storage and other controllers. Moves by `tick`. */
export class SimulatedCluster implements ClusterAccess {
  readonly kube: Kube;
  readonly aws: AwsSettings;
  readonly standIns: StandIn[] = [];
  /** Tried in order, before the image's tag. */
  readonly faults: FaultRule[] = [];
  /** Set to play a network that blocks the API server's proxy but not port-forward. */
  proxyBlocked = false;
  readonly #root: string;
  readonly #pods = new Map<string, { simulated: SimulatedPod; reported: string }>();
  #readyNodes = new Set<string>();
  readonly #etcdUrl: string;
  readonly #lists = new Map<string, { version: string; items: Promise<Live[]> }>();
  #keys: EtcdKey[] = [];
  readonly #since: number;
  #revision = '';

  constructor({ kube, etcdUrl, bootRevision }: ControlPlane, aws: AwsSettings, root: string) {
    this.kube = kube;
    this.aws = aws;
    this.#root = root;
    this.#etcdUrl = etcdUrl;
    this.#since = bootRevision;
  }

  readonly list = async <T>(type: ObjectType<T>): Promise<Live<T>[]> => {
    const [key, version] = [pathOf(type), versionOfType(this.#keys, type)];
    if (this.#lists.get(key)?.version !== version) {
      const items = orAbsent(this.kube.list(type)).then((found) => found ?? []);
      this.#lists.set(key, { version, items });
      items.catch(() => this.#lists.delete(key));
    }
    return this.#lists.get(key)?.items as Promise<Live<T>[]>;
  };

  /** etcd's revision, which moves with every write to the cluster. */
  async revision(): Promise<string> {
    const { metadata } = await this.kube.json<{ metadata: { resourceVersion: string } }>({
      path: '/api/v1/podtemplates',
    });
    // One look at etcd tells which lists have changed, and spares asking for the others.
    if (metadata.resourceVersion !== this.#revision)
      this.#keys = await objectKeys(this.#etcdUrl, { min_mod_revision: this.#since });
    return (this.#revision = metadata.resourceVersion);
  }

  /** Returns the revision that it started from. */
  async tick(): Promise<string> {
    const revision = await this.revision();
    await ignoringRaces(tickVolumes(this, this.#root));
    await ignoringRaces(nudgeScheduler(this));
    await this.#tickPods();
    for (const standIn of this.standIns) await ignoringRaces(standIn.tick?.());
    return revision;
  }

  /** A running pod whose node is up. */
  find(wanted: ObjectName | { ip: string }): SimulatedPod | undefined {
    return this.#pods
      .values()
      .map(({ simulated }) => simulated)
      .filter(({ pod }) => this.#readyNodes.has(pod.spec?.nodeName ?? ''))
      .find(({ ip, pod: { metadata } }) =>
        'ip' in wanted
          ? ip === wanted.ip
          : metadata.name === wanted.name && metadata.namespace === (wanted.namespace ?? 'default'),
      );
  }

  stop(): void {
    for (const { simulated } of this.#pods.values()) simulated.stop();
    this.#pods.clear();
    rmSync(this.#root, { recursive: true, force: true });
  }

  async #tickPods(): Promise<void> {
    const [pods, nodes] = await Promise.all([this.list(Pods), this.list(Nodes)]);
    const known = new Set(nodes.map(({ metadata }) => metadata.name));
    this.#readyNodes = new Set(nodes.filter(isReady).map(({ metadata }) => metadata.name));
    const alive = new Set(pods.map(({ metadata }) => metadata.uid));
    for (const uid of this.#pods.keys()) if (!alive.has(uid)) this.#stop(uid);

    const scheduled = pods.filter(({ spec }) => spec?.nodeName);
    const writes: (() => Promise<unknown>)[] = [];
    // One at a time and in a fixed order, so that stand-ins need no locks.
    for (const pod of scheduled) {
      const nodeName = pod.spec?.nodeName ?? '';
      // The real pod collector takes most of a minute to notice a node that is gone.
      if (!known.has(nodeName) || (pod.metadata.deletionTimestamp && this.#readyNodes.has(nodeName))) {
        this.#stop(pod.metadata.uid);
        if (pod.metadata.deletionGracePeriodSeconds !== 0)
          writes.push(() => this.kube.delete(Pods, pod.metadata, { gracePeriodSeconds: 0 }));
      } else if (this.#readyNodes.has(nodeName)) {
        writes.push(...(await this.#run(pod)));
      } else {
        this.#pods.get(pod.metadata.uid)?.simulated.disconnect();
      }
    }
    await pMap(writes, (write) => ignoringRaces(write()), { concurrency: 8 });
  }

  async #run(pod: Pod): Promise<(() => Promise<unknown>)[]> {
    const { uid } = pod.metadata;
    const ip = this.#pods.get(uid)?.simulated.ip ?? simulatedAddress(244, podsMade++);
    const entry = this.#pods.get(uid) ?? {
      simulated: new SimulatedPod(pod, ip, new PodInputs(this, this.#root, pod, ip)),
      reported: '',
    };
    this.#pods.set(uid, entry);
    if (pod.status?.phase === 'Failed' || pod.status?.phase === 'Succeeded') {
      entry.simulated.exit(137);
      return [];
    }

    let status = this.standIns.map((standIn) => standIn.podStatus?.(pod)).find(Boolean);
    if (!status) {
      await entry.simulated.tick(pod, this.standIns, (...args) =>
        [...this.faults, faultInTag].map((rule) => rule(...args)).find(Boolean),
      );
      status = entry.simulated.status();
    }
    const reported = JSON.stringify(status);
    if (reported === entry.reported) return [];
    return [
      async () => {
        await this.kube.patch(Pods, pod.metadata, { metadata: { uid }, status }, 'status');
        entry.reported = reported;
      },
    ];
  }

  #stop(uid: string): void {
    this.#pods.get(uid)?.simulated.stop();
    this.#pods.delete(uid);
  }
}

/** The object changed or went since it was listed; the next tick sees that. */
async function ignoringRaces(work: Promise<unknown> | undefined): Promise<void> {
  try {
    await work;
  } catch (error) {
    if (!hasStatus(error, 404, 409) && !(hasStatus(error, 422) && /metadata\.uid/.test(error.message))) throw error;
  }
}
