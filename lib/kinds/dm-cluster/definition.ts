import { core, defineKind, MANAGE, type RbacRule } from '../../kit/index.ts';
import { columns, describe, progress } from './display.ts';
import { Settings, Spec } from './schema.ts';
import { Status } from './status.ts';
import { reach, validate } from './validate.ts';

const ifPermitted = { clusterWide: true, optional: true };

const LOOK: RbacRule[] = [
  { apiGroups: ['apps'], resources: ['statefulsets'], verbs: ['get', 'list'] },
  core(['configmaps', 'persistentvolumeclaims'], ['get', 'list']),
  core(['services', 'pods'], ['list']),
  { apiGroups: ['networking.k8s.io'], resources: ['networkpolicies'], verbs: ['get', 'list'] },
  core(['pods/proxy'], ['get']),
  core(['pods/portforward'], ['get', 'create']),
  // Only the client certificate of a cluster with TLS.
  { ...core(['secrets'], ['get']), optional: true },
  { ...core(['persistentvolumes'], ['list']), ...ifPermitted },
  { apiGroups: ['storage.k8s.io'], resources: ['storageclasses'], verbs: ['list'], ...ifPermitted },
  // Only the API server's addresses, under podAccess: proxy.
  { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs: ['list'], ...ifPermitted },
];

const ACT: RbacRule[] = [
  { apiGroups: ['apps'], resources: ['statefulsets'], verbs: MANAGE },
  core(['configmaps', 'services'], MANAGE),
  { apiGroups: ['networking.k8s.io'], resources: ['networkpolicies'], verbs: MANAGE },
  core(['pods', 'persistentvolumeclaims'], ['patch', 'delete']),
  core(['pods/proxy'], ['update', 'delete']),
  { ...core(['persistentvolumes'], ['patch']), ...ifPermitted },
];

export const dmCluster = defineKind({
  kind: 'DMCluster',
  apiVersions: ['pingcap.com/v1alpha1'],
  aliases: ['dc', 'dm'],
  spec: Spec,
  status: Status,
  phases: ['Creating', 'Normal', 'Scale', 'Upgrade', 'Suspend'],
  bookkeeping: ['changesDue'],
  settings: Settings,
  actions: () => import('./steps/actions.ts'),
  steps: {
    'sync-dm-status': { load: () => import('./steps/sync-dm-status.ts'), rbac: LOOK },
    'sync-dm-members': { load: () => import('./steps/sync-dm-members.ts'), rbac: [...LOOK, ...ACT] },
  },
  actionRbac: [core(['pods/log'], ['get'])],
  calledPods: { labelSelector: 'app.kubernetes.io/component=dm-master', port: 'client' },
  edits: { sections: ['master', 'worker'], scale: 'replicas' },
  resyncSeconds: 60,
  dueStep: ({ metadata, status }) =>
    metadata.deletionTimestamp || status.changesDue ? 'sync-dm-members' : 'sync-dm-status',
  validate: (manifest, { previous }) => validate(manifest, previous),
  reach,
  columns,
  progress,
  describe,
});
