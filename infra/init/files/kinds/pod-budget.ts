import { defineKind, ready, ResourceQuotas, z } from 'lullplane/kit';

export const podBudget = defineKind({
  kind: 'PodBudget',
  apiVersions: ['example.com/v1'],
  spec: z.strictObject({ pods: z.int().min(0).describe('How many pods the namespace may run.') }),
  status: z.object({ used: z.number() }),
  columns: [{ header: 'USED', path: 'status.used' }],
  owns: { quotas: ResourceQuotas },
  render: ({ resource: { metadata, spec } }) => ({
    quotas: [{ metadata: { name: metadata.name }, spec: { hard: { pods: `${spec.pods}` } } }],
  }),
  assess({ quotas: [quota] }) {
    const used = Number(quota?.status?.used?.pods ?? 0);
    return { phase: 'Enforced', health: ready('Enforced', `${used} pods run`), status: { used } };
  },
});
