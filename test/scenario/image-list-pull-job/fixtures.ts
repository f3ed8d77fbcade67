import { imagePullJobs } from '../../../lib/kinds/image-list-pull-job/children.ts';

export const Children = imagePullJobs('apps.kruise.io/v1beta1');

export const pullJob = (spec = {}, metadata = {}) => ({
  apiVersion: 'apps.kruise.io/v1beta1',
  kind: 'ImageListPullJob',
  metadata: { name: 'warm', ...metadata },
  spec: { images: ['nginx:1.27', 'redis:7'], ...spec },
});

export const childrenOf = async (world): Promise<any[]> =>
  (await world.kube.list(Children)).toSorted((a, b) => a.spec.image.localeCompare(b.spec.image));
