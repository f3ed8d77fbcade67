import { plural, timestamp } from '../../../api/values.ts';
import { defineStep, reconciling, type StepContext, type StepResult } from '../../../engine/step.ts';
import type { Objects } from '../../../kube/objects.ts';
import type { ObjectType } from '../../../kube/types.ts';
import { type Child, imagePullJobs, renderChildren, resultOf } from '../children.ts';
import { imageListPullJob } from '../definition.ts';
import { frozen, summarise, unfinished } from '../summary.ts';
import { servedKruiseVersion, usesKruise } from './backend.ts';
import { cleanUp } from './clean-up.ts';

type Context = StepContext<typeof imageListPullJob>;

export const diffPullJobs = defineStep(imageListPullJob, 'diff-pull-jobs', async (context) => {
  const { resource, objects, kube, now } = context;
  const finished = frozen(resource, now);
  const isOver = resource.metadata.deletionTimestamp !== undefined || finished === 'expired';
  if (finished && !isOver) return finished;

  const version = await servedKruiseVersion(kube, resource);
  if (isOver) return cleanUp(context, version ? imagePullJobs(version) : undefined);
  if ((await usesKruise(kube, resource, version)) && version) return syncChildren(context, version);

  // A step that chose Kruise may have died before it could pin that.
  if (version) await objects.observe(imagePullJobs(version), resource.metadata.namespace);
  await objects.prune();
  return {
    phase: 'Running',
    health: reconciling('Pulling', 'the cluster has no Kruise that pulls, so pods do'),
    status: { backend: 'pods' as const },
    next: 0,
  };
});

async function syncChildren(context: Context, childApiVersion: string): Promise<StepResult<typeof imageListPullJob>> {
  const { resource, objects, now } = context;
  const { metadata, spec, status } = resource;
  const type = imagePullJobs(childApiVersion);
  const observed = await objects.observe(type, metadata.namespace);
  const living = new Map(
    observed.filter((child) => !child.metadata.deletionTimestamp).map((child) => [child.metadata.name, child]),
  );
  const children = renderChildren(resource, childApiVersion);

  for (const child of children) objects.keep(type, child.metadata);
  const [creation] = await Promise.allSettled([applyInGrowingBatches(objects, type, children)]);
  const [removal] = await Promise.allSettled([objects.prune()]);
  const created = creation.status === 'fulfilled' ? creation.value : 0;
  const removed =
    removal.status === 'fulfilled' ? removal.value.filter((child) => !child.metadata.deletionTimestamp).length : 0;
  if (created > 0) context.record('ChildrenCreated', `created ${plural(created, 'ImagePullJob')}`);
  if (removed > 0) context.record('ChildrenDeleted', `deleted ${plural(removed, 'ImagePullJob')}`);

  const lastCreateTime = created > 0 ? timestamp(now) : (status.lastCreateTime ?? timestamp(now));
  const deadline =
    Math.max(Date.parse(lastCreateTime), context.resumedAt) +
    (spec.completionPolicy.activeDeadlineSeconds ?? Infinity) * 1000;
  const results = children.map((child) => resultOf(child, living.get(child.metadata.name), now >= deadline));
  const summary = summarise(resource, results, now, { backend: 'kruise', childApiVersion, lastCreateTime });
  const failure = [creation, removal].find((attempt) => attempt.status === 'rejected');
  return failure ? unfinished(summary, failure.reason) : summary;
}

/** 1, 2, 4…, so that a refusal which would hit every child costs one request. Returns how many were created. */
async function applyInGrowingBatches(objects: Objects, type: ObjectType<unknown>, children: Child[]): Promise<number> {
  let created = 0;
  for (let start = 0; start < children.length; start = 2 * start + 1) {
    const applied = await objects.applyAll(type, children.slice(start, 2 * start + 1));
    created += applied.filter(({ action }) => action === 'created').length;
  }
  return created;
}
