import { defineActions } from '../../../engine/actions/actions.ts';
import { imagePullJobs, renderChildren } from '../children.ts';
import { imageListPullJob } from '../definition.ts';
import { frozen } from '../summary.ts';
import { newestServedVersion } from './diff-pull-jobs.ts';

export const imageListPullJobActions = defineActions(imageListPullJob, {
  async desiredObjects({ resource, objects, kube, now }) {
    const { deletionTimestamp, namespace } = resource.metadata;
    const version = resource.status.childApiVersion ?? (await newestServedVersion(kube));
    if (!version || (!deletionTimestamp && frozen(resource, now))) return [];
    const type = imagePullJobs(version);
    await objects.observe(type, namespace);
    return deletionTimestamp ? [] : renderChildren(resource, version).map((object) => ({ type, object }));
  },
});
