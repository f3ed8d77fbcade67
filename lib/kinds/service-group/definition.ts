import { API_VERSION, DaemonSets, defineKind, MANAGE, type RbacRule } from '../../kit/index.ts';
import { describeGroup } from './describe.ts';
import { refuseNamesake } from './namesakes.ts';
import { DestinationRules, OPERATOR_TYPES } from './operator-types.ts';
import { reachOf } from './reach.ts';
import { type ServiceStatus, Settings, Spec, Status } from './schema.ts';
import { validateGroup } from './validate.ts';

const optional = (apiGroup: string, resource: string): RbacRule => ({
  apiGroups: [apiGroup],
  resources: [resource],
  verbs: MANAGE,
  optional: true,
});

const rbac: RbacRule[] = [
  { apiGroups: [''], resources: ['namespaces'], verbs: MANAGE, clusterWide: true },
  { apiGroups: [''], resources: ['services', 'persistentvolumeclaims'], verbs: MANAGE },
  { apiGroups: ['apps'], resources: ['deployments', 'daemonsets', 'statefulsets'], verbs: MANAGE },
  { apiGroups: ['networking.k8s.io'], resources: ['ingresses'], verbs: MANAGE },
  { apiGroups: [''], resources: ['pods'], verbs: ['list', 'delete'] },
  // A namespace is deleted only when it is seen to hold nobody else's objects, of any type.
  { apiGroups: ['*'], resources: ['*'], verbs: ['list'], optional: true },
  { apiGroups: [''], resources: ['events'], verbs: ['list'], optional: true },
  { apiGroups: [''], resources: ['nodes'], verbs: ['list'], clusterWide: true, optional: true },
  // Without it, replicas would be taken back from somebody else's autoscaler.
  { apiGroups: ['autoscaling'], resources: ['horizontalpodautoscalers'], verbs: ['list'] },
  optional('autoscaling', 'horizontalpodautoscalers'),
  optional('', 'secrets'),
  optional('', 'configmaps'),
  optional('', 'serviceaccounts'),
  optional('batch', 'jobs'),
  optional('batch', 'cronjobs'),
  optional('policy', 'poddisruptionbudgets'),
  optional('networking.istio.io', 'destinationrules'),
  optional('security.istio.io', 'peerauthentications'),
  optional('elasticsearch.k8s.elastic.co', 'elasticsearches'),
  optional('databases.spotahome.com', 'redisfailovers'),
  optional('kubedb.com', 'mysqls'),
];

const healthy = (services: ServiceStatus[] = []) => services.filter(({ phase }) => phase === 'Healthy').length;

export const serviceGroup = defineKind({
  kind: 'ServiceGroup',
  apiVersions: [API_VERSION],
  aliases: ['group', 'groups', 'sg'],
  spec: Spec,
  status: Status,
  phases: ['Progressing', 'Healthy', 'Failed'],
  bookkeeping: ['precheck', 'completedJobs'],
  settings: Settings,
  trial: ({ namespace, image }) => ({
    spec: { projectNamespace: namespace, services: [{ name: 'pause', image, resources: { cpu: 0.1, mem: 32 } }] },
    hasLogs: true,
  }),
  actions: () => import('./steps/actions.ts'),
  steps: { 'sync-service-group': { load: () => import('./steps/sync-service-group.ts'), rbac, batchSize: 3 } },
  actionRbac: [{ apiGroups: [''], resources: ['pods/log'], verbs: ['get'] }],
  operators: { ...OPERATOR_TYPES, daemonset: DaemonSets, istio: DestinationRules },
  mergeKeys: { services: 'name', sidecars: 'name', init: 'name', volumes: 'name' },
  edits: {
    parts: { list: 'services', key: 'name', noun: 'service', restartOnlyByName: { workload: ['Job', 'CronJob'] } },
    scale: 'scale',
    image: 'image',
    restart: 'restartId',
  },
  validate: validateGroup,
  refuseNamesake,
  reach: reachOf,
  // Only the operator's own workloads tell how Redis is doing.
  isWatchable: ({ spec }) => spec.operator?.name !== 'redis',
  // A retry runs failed Jobs again.
  refuseRetry: () => undefined,
  columns: [
    { header: 'HEALTHY', value: ({ spec, status }) => `${healthy(status.services)}/${spec.services.length}` },
    { header: 'MODE', value: ({ spec }) => spec.operator?.name ?? spec.mode },
    { header: 'WORKSPACE', wide: true, value: ({ spec }) => spec.workspace },
    { header: 'RUNS IN', wide: true, value: ({ status }) => status.namespace },
  ],
  progress: ({ status: { services } }) =>
    services && {
      percent: (100 * healthy(services)) / services.length,
      text: `${healthy(services)} of ${services.length} services healthy`,
    },
  describe: ({ status }, details) => describeGroup(status.services ?? [], details),
});
