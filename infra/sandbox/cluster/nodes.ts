import type { V1Node, V1Taint } from '@kubernetes/client-node';
import { Nodes } from '../../../lib/kube/builtin.ts';
import type { Kube } from '../../../lib/kube/kube.ts';
import type { Live, Wire } from '../../../lib/kube/types.ts';

export interface NodeOptions {
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  taints?: Wire<V1Taint>[];
  providerID?: string;
  capacity?: Record<string, string>;
}

export const KUBELET_PORT = 10_250;
const NOT_READY = { key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' };

let nodesMade = 0;

/** No packet is ever sent to a simulated address: the API server hands them to the sandbox's socket. */
export const simulatedAddress = (network: number, index: number): string =>
  `10.${network}.${(index >> 7) % 256}.${(index % 128) + 1}`;

export const isReady = (node: Live<V1Node>): boolean =>
  node.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;

const readiness = (ready: boolean) => [
  {
    type: 'Ready',
    status: ready ? 'True' : 'Unknown',
    reason: ready ? 'KubeletReady' : 'NodeStatusUnknown',
    lastTransitionTime: new Date().toISOString(),
  },
];

export async function addNode(
  kube: Kube,
  name: string,
  { labels, annotations, taints = [], providerID, capacity }: NodeOptions = {},
): Promise<Live<V1Node>> {
  const resources = { cpu: '64', memory: '256Gi', pods: '250', 'ephemeral-storage': '2Ti', ...capacity };
  const node = {
    metadata: { name, annotations, labels: { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux', ...labels } },
    spec: { providerID },
    status: {
      capacity: resources,
      allocatable: resources,
      conditions: readiness(true),
      addresses: [{ type: 'InternalIP', address: simulatedAddress(200, nodesMade++) }],
      daemonEndpoints: { kubeletEndpoint: { Port: KUBELET_PORT } },
    },
  };
  await kube.create(Nodes, node);
  // Admission taints every new node as not ready.
  return kube.patch(Nodes, { name }, { spec: { taints } });
}

/** An unready node's kubelet does nothing: its pods keep their status, and stop answering. */
export async function setNodeReady(kube: Kube, name: string, ready: boolean): Promise<void> {
  const node = await kube.patch(Nodes, { name }, { status: { conditions: readiness(ready) } }, 'status');
  const others = (node.spec?.taints ?? []).filter(({ key }) => key !== NOT_READY.key);
  await kube.patch(Nodes, { name }, { spec: { taints: ready ? others : [...others, NOT_READY] } });
}
