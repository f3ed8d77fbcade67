import { defineActions, Pods } from '../../../kit/index.ts';
import { imagePullJobs, renderChildren } from '../children.ts';
import { imageListPullJob } from '../definition.ts';
import { CONTAINER } from '../pull-pod.ts';
import { frozen } from '../summary.ts';
import { servedKruiseVersion, usesKruise } from './backend.ts';

export const imageListPullJobActions = defineActions(imageListPullJob, {
  async desiredObjects({ resource, objects, kube, now }) {
    const { deletionTimestamp, namespace } = resource.metadata;
    if (!deletionTimestamp && frozen(resource, now)) return [];
    const version = await servedKruiseVersion(kube, resource);
    if (!(await usesKruise(kube, resource, version)) || !version) {
      // Pull pods come and go, so only a deletion says anything about them.
      if (deletionTimestamp) await objects.observe(Pods, namespace);
      return [];
    }
    const type = imagePullJobs(version);
    await objects.observe(type, namespace);
    return deletionTimestamp ? [] : renderChildren(resource, version).map((object) => ({ type, object }));
  },
  container: () => CONTAINER,
  pods: ({ resource, objects }) => objects.observe(Pods, resource.metadata.namespace),
});
