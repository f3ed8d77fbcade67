// A sandbox's simulated clusters, each with a control plane of its own.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { rbacObjects, rulesBySettings, rulesOf } from '../../lib/cluster/rbac.ts';
import type { KindDefinition } from '../../lib/kit/kind.ts';
import type { Kube } from '../../lib/kube/kube.ts';
import { objectType } from '../../lib/kube/types.ts';
import type { EmulatorSettings } from './aws/moto.ts';
import { ADMIN, type ControlPlane, kubeconfigFor } from './cluster/control-plane.ts';
import { installCrd } from './cluster/crds.ts';
import { addNode } from './cluster/nodes.ts';
import { SimulatedCluster } from './cluster/simulated-cluster.ts';
import { startSimulatedControlPlane } from './cluster/start.ts';
import type { Processes } from './processes.ts';
import { createStandIns, type StandIns } from './stand-ins/index.ts';

export const CLUSTER = 'sandbox';
export const NODES = ['worker-a', 'worker-b', 'worker-c'];
export const BUNDLE_BUCKET = 'bundles';

const USER = 'lullplane';
const BUNDLED_TYPES = `ConfigMap Secret Service ServiceAccount PersistentVolumeClaim Deployment.apps StatefulSet.apps
  DaemonSet.apps Job.batch CronJob.batch Ingress.networking.k8s.io NetworkPolicy.networking.k8s.io
  HorizontalPodAutoscaler.autoscaling PodDisruptionBudget.policy`.split(/\s+/);

/** Of a sandbox's Clusters. */
export const settingsFor = (kinds: readonly KindDefinition[]): Record<string, unknown> =>
  kinds.some(({ kind }) => kind === 'Bundle')
    ? { Bundle: { allow: BUNDLED_TYPES, store: `s3://${BUNDLE_BUCKET}` } }
    : {};

export interface Simulated {
  name: string;
  plane: ControlPlane;
  cluster: SimulatedCluster;
  standIns: StandIns;
  /** With the rights that `lullplane cluster rbac` grants. */
  kubeconfig: string;
}

export const clusterName = (index: number): string => (index === 0 ? CLUSTER : `${CLUSTER}-${index + 1}`);

/** The control plane starts while `emulator` does. */
export async function startSimulated(
  processes: Processes,
  name: string,
  kinds: readonly KindDefinition[],
  emulator: Promise<EmulatorSettings>,
): Promise<Simulated> {
  const place = name === CLUSTER ? processes : processes.within(name);
  const [plane, aws] = await Promise.all([startSimulatedControlPlane(place, [USER]), emulator]);
  const cluster = new SimulatedCluster(plane, aws, join(place.directory, 'nodes'));
  const standIns = createStandIns(cluster);
  cluster.standIns.push(...Object.values(standIns));
  plane.network.cluster = cluster;
  await Promise.all([
    grant(
      plane.kube,
      rbacObjects(
        kinds.flatMap((kind) => [...rulesOf(kind), ...rulesBySettings(kind, settingsFor(kinds))]),
        {
          subject: { kind: 'User', name: USER },
        },
      ),
    ),
    ...cluster.standIns.flatMap(({ crds = [] }) => crds.map((crd) => installCrd(plane.kube, crd))),
    ...NODES.map((node) => addNode(plane.kube, node)),
  ]);
  // The emulated EC2 instance belongs to the first cluster.
  const seeded = cluster.standIns.filter((standIn) => name === CLUSTER || standIn !== standIns.karpenter);
  await Promise.all(seeded.map(async (standIn) => standIn.seed?.()));
  return {
    name,
    plane,
    cluster,
    standIns,
    kubeconfig: kubeconfigFor(plane.server, plane.tls.cert, plane.tokens[USER] ?? ''),
  };
}

/** An admin's kubeconfig, with a context named after each cluster. */
export function writeContexts(directory: string, all: Simulated[]): string {
  const file = join(directory, 'contexts.json');
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': CLUSTER,
    clusters: all.map(({ name, plane: { server, tls } }) => ({
      name,
      cluster: { server, 'certificate-authority-data': Buffer.from(tls.cert).toString('base64') },
    })),
    users: all.map(({ name, plane }) => ({ name, user: { token: plane.tokens[ADMIN] } })),
    contexts: all.map(({ name }) => ({ name, context: { cluster: name, user: name } })),
  };
  writeFileSync(file, JSON.stringify(config), { mode: 0o600 });
  return file;
}

export async function grant(kube: Kube, objects: ReturnType<typeof rbacObjects>): Promise<void> {
  await Promise.all(objects.map((object) => kube.apply(objectType(object.apiVersion, object.kind), object)));
}
