import * as z from 'zod';
import { ClusterSpec } from '../../api/cluster.ts';
import { when } from '../../api/problems.ts';
import { API_VERSION } from '../../api/resource.ts';
import { IDENTITY_RULE } from '../../cluster/rbac.ts';
import { defineKind } from '../../kit/define-kind.ts';
import type { KindDefinition } from '../../kit/kind.ts';
import type { Stack } from '../../kit/stack.ts';
import { Capacity, capacitySections } from './capacity.ts';
import { registry } from './registry.ts';

const Status = z.object({
  reachable: z.boolean().describe('Whether the API server answered the last check.'),
  version: z.string().describe('The Kubernetes version.'),
  announcedGeneration: z.number().describe("The generation at which the cluster's resources were last woken."),
  watch: z.object({ shard: z.number(), covered: z.array(z.string()), isOwed: z.boolean().optional() }),
  identity: z.string().describe("Which Kubernetes cluster it is: kube-system's uid, or else a hash of its authority."),
  credential: z.string().describe("A hash of the kubeconfig secret's name, server and certificate authority."),
  podsReadAt: z.string().describe("When the pods' requests and limits were read: every six hours, and on reconcile."),
  nodesReadAt: z.string().describe('When the nodes were read, where there are over 50: then it is every 15 minutes.'),
  capacity: Capacity.describe("What the nodes offer. Each node, with its pods' requests and limits, is a detail."),
  operators: z
    .record(z.string(), z.boolean())
    .describe('Whether each operator that a deployed kind can use is installed.'),
});

export const cluster = defineKind({
  kind: 'Cluster',
  apiVersions: [API_VERSION],
  scope: 'cluster',
  adminOnly: true,
  checksAccess: false,
  registry,
  spec: ClusterSpec,
  status: Status,
  phases: ['Ready', 'Paused', 'Unreachable', 'Replaced'],
  bookkeeping: ['announcedGeneration', 'watch'],
  actions: () => import('./steps/actions.ts'),
  steps: {
    'sync-cluster': {
      load: () => import('./steps/sync-cluster.ts'),
      rbac: [
        { apiGroups: [''], resources: ['nodes', 'pods'], verbs: ['list'], clusterWide: true, optional: true },
        IDENTITY_RULE,
      ],
      // Reading a large cluster's pods takes seconds of a small function's share of a core.
      batchSize: 3,
    },
  },
  validate({ spec }, { previous }) {
    const dropped = (path: string, of: (spec: ClusterSpec) => unknown, open: string) =>
      when(
        previous && of(previous.spec) && !of(spec),
        path,
        `is missing, which would drop the Cluster's rules; keep them, or state that it is open with ${open}`,
      );
    return [
      ...when(spec.connection.gke && !spec.googleIdentity, 'spec.googleIdentity', 'is required with connection.gke'),
      ...dropped('spec.access', ({ access }) => access, '[{}]'),
      ...dropped('spec.podPolicy.priorityClasses', ({ podPolicy }) => podPolicy.priorityClasses, '["*"]'),
      ...dropped('spec.podPolicy.runtimeClasses', ({ podPolicy }) => podPolicy.runtimeClasses, '["*"]'),
    ];
  },
  // So that a retry's confirmation is stored.
  refuseRetry: () => undefined,
  columns: [
    { header: 'VERSION', value: ({ status }) => status.version },
    { header: 'NODES', value: ({ status: { capacity } }) => capacity && `${capacity.readyNodes}/${capacity.nodes}` },
    { header: 'PROVIDER', wide: true, value: ({ spec }) => spec.provider?.type },
  ],
  describe: ({ status: { operators = {} } }, details) => [
    {
      title: 'Operators',
      headers: ['NAME', 'INSTALLED'],
      rows: Object.entries(operators).map(([name, installed]) => [name, installed ? 'yes' : 'no']),
    },
    ...capacitySections(details),
  ],
});

/** A stack's kinds with Cluster first, which checks `settings` against their schemas. */
export function kindsOf<Kinds extends readonly KindDefinition[]>({
  kinds,
}: Stack<Kinds>): readonly [typeof cluster, ...Kinds] {
  const settings = z.strictObject(Object.fromEntries(kinds.map((kind) => [kind.kind, kind.settings.optional()])));
  const spec = ClusterSpec.extend({ settings: settings.default({}).describe('Settings for each kind.') });
  return [{ ...cluster, spec: spec as unknown as typeof ClusterSpec }, ...kinds];
}
