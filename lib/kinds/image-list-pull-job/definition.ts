import * as z from 'zod';
import { defineKind, MANAGE } from '../../api/kind.ts';
import { Spec, Status } from './schema.ts';

export const imageListPullJob = defineKind({
  kind: 'ImageListPullJob',
  apiVersions: ['apps.kruise.io/v1beta1', 'apps.kruise.io/v1alpha1'],
  aliases: ['pull', 'pulls'],
  scope: 'namespace',
  spec: Spec,
  status: Status,
  settings: z.strictObject({}),
  steps: {
    'diff-pull-jobs': { rbac: [{ apiGroups: ['apps.kruise.io'], resources: ['imagepulljobs'], verbs: MANAGE }] },
  },
  dueStep: () => 'diff-pull-jobs',
  columns: [
    { header: 'PULLED', value: ({ spec, status }) => `${status.succeeded ?? 0}/${spec.images.length}` },
    { header: 'ACTIVE', value: ({ status }) => status.active },
    { header: 'BACKEND', wide: true, value: ({ status }) => status.backend },
  ],
  progress: ({ status: { completed = 0, desired } }) =>
    desired ? { percent: (100 * completed) / desired, text: `${completed} of ${desired} images` } : undefined,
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
