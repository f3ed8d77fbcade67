import { API_VERSION, defineKind } from '../../kit/index.ts';
import { MANAGED_BY, PROVISIONER } from './inventory.ts';
import { Spec, Status } from './schema.ts';

export const machineLink = defineKind({
  kind: 'MachineLink',
  apiVersions: [API_VERSION],
  scope: 'cluster',
  adminOnly: true,
  checksAccess: false,
  spec: Spec,
  status: Status,
  phases: ['Linking', 'Scanned'],
  bookkeeping: ['told'],
  trial: ({ karpenter }) =>
    karpenter ? { spec: { clusterName: karpenter, mode: 'Report' } } : 'name its cluster with --karpenter',
  actions: () => import('./steps/actions.ts'),
  actionIam: [{ actions: ['ec2:DescribeInstances'] }],
  steps: {
    'link-machines': {
      load: () => import('./steps/link-machines.ts'),
      // No delete and no patch: either could get an instance terminated.
      rbac: [
        { apiGroups: [''], resources: ['nodes'], verbs: ['list'], clusterWide: true },
        {
          apiGroups: ['karpenter.sh'],
          resources: ['machines', 'provisioners', 'nodeclaims', 'nodepools'],
          verbs: ['list'],
          clusterWide: true,
        },
        {
          apiGroups: ['karpenter.sh'],
          resources: ['machines'],
          verbs: ['get', 'create'],
          clusterWide: true,
          optional: true,
        },
      ],
      iam: [
        { actions: ['ec2:DescribeInstances'] },
        {
          actions: ['ec2:CreateTags'],
          resources: ['arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:instance/*'],
          condition: { 'ForAllValues:StringEquals': { 'aws:TagKeys': [MANAGED_BY, PROVISIONER] } },
        },
      ],
      timeoutSeconds: 120,
      batchSize: 1,
    },
  },
  validate({ spec }, { cluster }) {
    const isKnown = !cluster || (spec.region ?? cluster.spec.connection.eks?.region ?? cluster.spec.provider?.region);
    return isKnown ? [] : [{ path: 'spec.region', message: 'is required, as the Cluster names no region' }];
  },
  columns: [
    { header: 'MODE', value: ({ spec }) => spec.mode },
    { header: 'INSTANCES', value: ({ status }) => status.counts?.instances },
    { header: 'LINKED', value: ({ status }) => status.counts?.linked },
    { header: 'FINDINGS', value: ({ status }) => status.counts?.findings },
    { header: 'API', wide: true, value: ({ status }) => status.karpenterApi },
  ],
  describe: ({ status: { findings = [], skipped = [] } }) => [
    {
      title: 'Findings',
      headers: ['TYPE', 'OBJECT', 'POOL', 'COLLECTABLE'],
      rows: findings.map(({ type, instanceId, name, pool, collectable }) => [
        type,
        instanceId ?? name,
        pool,
        collectable?.toString(),
      ]),
    },
    {
      title: 'Not linked',
      headers: ['INSTANCE', 'REASON'],
      rows: skipped.map(({ instanceId, reason }) => [instanceId, reason]),
    },
  ],
});
