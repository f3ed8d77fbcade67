// Whether each service's node selector leaves it any node. Capacity and taints are the scheduler's business. Pure.
import { matchesSelector, truncate } from '../../kit/index.ts';
import type { Service } from './schema.ts';

export const PRECHECK_DETAIL = 'precheck';
const NODES_SHOWN = 5;

export interface NodeLabels {
  name: string;
  labels: Record<string, string>;
}

export interface Verdict {
  service: string;
  /** How many nodes are `ok`, and how many `unschedulable`. */
  ok: number;
  unschedulable: number;
  required: string;
  /** The first few unschedulable nodes, with those of their labels that the service asks about. */
  examples: string[];
}

export function precheck({ name, nodeSelectorTerms: terms = [] }: Service, nodes: NodeLabels[]): Verdict {
  const refused = nodes.filter(
    ({ labels }) => terms.length > 0 && !terms.some((term) => matchesSelector(term, labels)),
  );
  const keys = [...new Set(terms.flatMap(({ matchExpressions }) => matchExpressions.map(({ key }) => key)))];
  const required = terms.map(({ matchExpressions }) =>
    matchExpressions
      .map(({ key, operator, values }) => [key, operator, values?.join('|')].filter(Boolean).join(' '))
      .join(' and '),
  );
  const actual = ({ labels }: NodeLabels) =>
    keys
      .filter((key) => Object.hasOwn(labels, key))
      .map((key) => `${key}=${labels[key]}`)
      .join(', ') || 'none of these labels';
  return {
    service: name,
    ok: nodes.length - refused.length,
    unschedulable: refused.length,
    required: truncate(required.join(', or '), 500),
    examples: refused.slice(0, NODES_SHOWN).map((node) => truncate(`${node.name} has ${actual(node)}`, 300)),
  };
}

export function refusalOf({ service, ok, unschedulable, required, examples }: Verdict): string | undefined {
  if (ok > 0) return undefined;
  return unschedulable === 0
    ? `${service}: the cluster has no nodes`
    : `${service}: no node has ${required} (${examples.join('; ')})`;
}
