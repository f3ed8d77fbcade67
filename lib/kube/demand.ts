// What pods ask of their nodes.
import type { V1Container, V1PodSpec } from '@kubernetes/client-node';
import { parseQuantity } from '../api/kubernetes.ts';
import type { Wire } from './types.ts';

/** Cores and bytes. */
export interface Amount {
  cpu: number;
  memory: number;
}

export interface Demand {
  requests: Amount;
  limits: Amount;
}

export const amountOf = ({ cpu = '0', memory = '0' }: Record<string, string> = {}): Amount => ({
  cpu: parseQuantity(cpu),
  memory: parseQuantity(memory),
});

export function total(amounts: Amount[]): Amount {
  const sum = (field: keyof Amount) => amounts.reduce((sofar, amount) => sofar + amount[field], 0);
  return { cpu: Math.round(sum('cpu') * 1000) / 1000, memory: Math.round(sum('memory')) };
}

/** As the scheduler counts: what runs together, or the hungriest moment of start-up. */
export function demandOf({ containers = [], initContainers = [] }: Partial<Wire<V1PodSpec>> = {}): Demand {
  const keepsRunning = ({ restartPolicy }: Wire<V1Container>) => restartPolicy === 'Always';
  const moments = [
    [...containers, ...initContainers.filter(keepsRunning)],
    ...initContainers.map((container, index) => [container, ...initContainers.slice(0, index).filter(keepsRunning)]),
  ];
  const peak = (field: keyof Demand): Amount => {
    const sums = moments.map((running) => total(running.map(({ resources }) => amountOf(resources?.[field]))));
    return { cpu: Math.max(...sums.map(({ cpu }) => cpu)), memory: Math.max(...sums.map(({ memory }) => memory)) };
  };
  return { requests: peak('requests'), limits: peak('limits') };
}

export const totalDemand = (demands: Demand[]): Demand => ({
  requests: total(demands.map(({ requests }) => requests)),
  limits: total(demands.map(({ limits }) => limits)),
});
