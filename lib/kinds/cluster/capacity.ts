// What a cluster's nodes offer, and what its pods have asked of them. Pure.
import type { V1Node } from '@kubernetes/client-node';
import * as z from 'zod';
import type { Section } from '../../kit/kind.ts';
import { type Amount, amountOf, type Demand, total } from '../../kube/demand.ts';
import type { Live } from '../../kube/types.ts';

export const NODE_DETAIL = 'node/';

export const Capacity = z.object({
  nodes: z.number(),
  readyNodes: z.number(),
  cpu: z.number().describe('Allocatable cores.'),
  memory: z.number().describe('Allocatable bytes.'),
});
export type Capacity = z.infer<typeof Capacity>;

/** Without a demand when pods may not be listed, or have not been since it joined. */
export interface NodeRecord extends Partial<Demand> {
  name: string;
  ip: string;
  ready: boolean;
  labels: Record<string, string>;
  allocatable: Amount;
}

/** Nothing for a node that has no internal address yet. */
export function nodeRecord({ metadata, status }: Live<V1Node>): NodeRecord | undefined {
  const ip = status?.addresses?.find(({ type }) => type === 'InternalIP')?.address;
  if (!ip) return undefined;
  return {
    name: metadata.name,
    ip,
    ready: status?.conditions?.find(({ type }) => type === 'Ready')?.status === 'True',
    labels: metadata.labels ?? {},
    allocatable: amountOf(status?.allocatable),
  };
}

export const capacityOf = (nodes: NodeRecord[]): Capacity => ({
  nodes: nodes.length,
  readyNodes: nodes.filter(({ ready }) => ready).length,
  ...total(nodes.map(({ allocatable }) => allocatable)),
});

const AMOUNT_HEADERS = ['CPU', 'CPU REQUESTS', 'CPU LIMITS', 'MEMORY', 'MEMORY REQUESTS', 'MEMORY LIMITS'];

function amountCells(nodes: NodeRecord[]) {
  const amounts = (['allocatable', 'requests', 'limits'] as const).map((field) =>
    nodes.some((node) => node[field]) ? total(nodes.flatMap((node) => node[field] ?? [])) : undefined,
  );
  return [
    ...amounts.map((amount) => amount?.cpu),
    ...amounts.map((amount) => amount && `${Number((amount.memory / 2 ** 30).toFixed(2))}Gi`),
  ];
}

export function capacitySections(details: ReadonlyMap<string, unknown>): Section[] {
  const nodes = [...details]
    .filter(([name]) => name.startsWith(NODE_DETAIL))
    .map(([, node]) => node as NodeRecord)
    .toSorted((a, b) => a.name.localeCompare(b.name));
  return [
    {
      title: 'Capacity',
      headers: ['NODES', 'READY', ...AMOUNT_HEADERS],
      rows: nodes.length > 0 ? [[nodes.length, capacityOf(nodes).readyNodes, ...amountCells(nodes)]] : [],
    },
    {
      title: 'Nodes',
      headers: ['NAME', 'ADDRESS', 'READY', ...AMOUNT_HEADERS],
      rows: nodes.map((node) => [node.name, node.ip, node.ready ? 'yes' : 'no', ...amountCells([node])]),
    },
  ];
}
