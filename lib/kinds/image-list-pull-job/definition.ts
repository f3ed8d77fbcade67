import { defineKind, isTrue, MANAGE } from '../../kit/index.ts';
import { Spec, Status } from './schema.ts';

export const imageListPullJob = defineKind({
  kind: 'ImageListPullJob',
  apiVersions: ['apps.kruise.io/v1beta1', 'apps.kruise.io/v1alpha1'],
  aliases: ['pull', 'pulls'],
  spec: Spec,
  status: Status,
  phases: ['Running', 'Succeeded', 'Failed'],
  bookkeeping: ['revision', 'revisionTime', 'lastCreateTime', 'retried'],
  trial: ({ image, node }) => ({ spec: { images: [image], ...(node && { selector: { names: [node] } }) } }),
  actions: () => import('./steps/actions.ts'),
  steps: {
    'diff-pull-jobs': {
      load: () => import('./steps/diff-pull-jobs.ts'),
      rbac: [{ apiGroups: ['apps.kruise.io'], resources: ['imagepulljobs'], verbs: MANAGE }],
    },
    'pull-images': {
      load: () => import('./steps/pull-images.ts'),
      rbac: [
        { apiGroups: [''], resources: ['pods'], verbs: MANAGE },
        { apiGroups: [''], resources: ['nodes'], verbs: ['list'], clusterWide: true },
      ],
      batchSize: 3,
    },
  },
  actionRbac: [{ apiGroups: [''], resources: ['pods/log'], verbs: ['get'], optional: true }],
  dueStep: ({ spec, status }) => ((status.backend ?? spec.backend) === 'pods' ? 'pull-images' : 'diff-pull-jobs'),
  validate({ spec }, { previous }) {
    if (previous && spec.backend !== previous.spec.backend)
      return [{ path: 'spec.backend', message: 'cannot change; delete the job first' }];
    return spec.sandboxConfig && previous?.status.backend === 'pods'
      ? [{ path: 'spec.sandboxConfig', message: 'needs Kruise, and this job pulls with pods' }]
      : [];
  },
  isWatchable: ({ status }) => status.backend === 'kruise',
  followsNodes: ({ status }) => status.backend === 'pods',
  refuseRetry: ({ metadata, status }) =>
    isTrue(status, 'Ready') && status.observedGeneration === metadata.generation
      ? 'every image was pulled, so none is left to retry'
      : undefined,
  finalPhases: ['Succeeded', 'Failed'],
  ends: ({ completionPolicy }) => completionPolicy.type !== 'Never',
  columns: [
    { header: 'PULLED', value: ({ spec, status }) => `${status.succeeded ?? 0}/${spec.images.length}` },
    { header: 'ACTIVE', value: ({ status }) => status.active },
    { header: 'BACKEND', wide: true, value: ({ status }) => status.backend },
  ],
  progress({ status: { completed = 0, succeeded = 0, desired } }) {
    if (!desired) return undefined;
    const failed = completed > succeeded ? `, ${completed - succeeded} failed` : '';
    return { percent: (100 * succeeded) / desired, text: `${succeeded} of ${desired} images${failed}` };
  },
  describe: ({ status: { failedImageStatuses = [] } }) => [
    {
      title: 'Failed images',
      headers: ['IMAGE', 'REASON', 'NODES', 'MESSAGE'],
      rows: failedImageStatuses.map(({ name, reason, failedNodes, message }) => [
        name,
        reason,
        failedNodes?.join(', '),
        message,
      ]),
    },
  ],
});
