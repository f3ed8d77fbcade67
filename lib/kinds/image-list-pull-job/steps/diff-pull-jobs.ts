import {
  conditionOf,
  defineStep,
  type Objects,
  type ObjectType,
  plural,
  reconciling,
  type StepContext,
  type StepResult,
  timestamp,
} from '../../../kit/index.ts';
import { type Child, type ImagePullJob, imagePullJobs, isStuck, renderChildren, resultOf } from '../children.ts';
import { imageListPullJob } from '../definition.ts';
import { frozen, isRetryDue, summarise, unfinished } from '../summary.ts';
import { servedKruiseVersion, usesKruise } from './backend.ts';
import { cleanUp } from './clean-up.ts';

type Context = StepContext<typeof imageListPullJob>;

const MAX_POLLED_BY_NAME = 20;

const childrenCreated = (count: number) => ['ChildrenCreated', `created ${plural(count, 'ImagePullJob')}`] as const;
const childrenDeleted = (count: number) => ['ChildrenDeleted', `deleted ${plural(count, 'ImagePullJob')}`] as const;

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
  const { spec, status } = resource;
  const isRetry = isRetryDue(resource);
  const type = imagePullJobs(childApiVersion);
  const children = renderChildren(resource, childApiVersion);
  const observed = await observeChildren(context, type, children);
  const living = new Map(
    observed.filter((child) => !child.metadata.deletionTimestamp).map((child) => [child.metadata.name, child]),
  );

  for (const child of children) {
    objects.keep(type, child.metadata);
    const live = living.get(child.metadata.name);
    if (!live || !(isStuck(live) || (isRetry && resultOf(child, live, false).failure))) continue;
    await objects.replace(type, live, child);
    living.delete(child.metadata.name);
  }
  const missing = children.filter(({ metadata }) => !observed.some((child) => child.metadata.name === metadata.name));
  const unwanted = objects.surplus().filter(({ live }) => !live.metadata.deletionTimestamp);
  if (missing.length > 0) await context.announce(...childrenCreated(missing.length));
  if (unwanted.length > 0) await context.announce(...childrenDeleted(unwanted.length));
  const [creation] = await Promise.allSettled([applyInGrowingBatches(objects, type, children)]);
  const [removal] = await Promise.allSettled([objects.prune()]);
  const created = creation.status === 'fulfilled' ? creation.value : 0;
  const removed =
    removal.status === 'fulfilled' ? removal.value.filter((child) => !child.metadata.deletionTimestamp).length : 0;
  if (created > 0) context.record(...childrenCreated(created));
  if (removed > 0) context.record(...childrenDeleted(removed));

  const lastCreateTime = created > 0 || isRetry ? timestamp(now) : (status.lastCreateTime ?? timestamp(now));
  const deadline =
    Math.max(Date.parse(lastCreateTime), context.resumedAt) +
    (spec.completionPolicy.activeDeadlineSeconds ?? Infinity) * 1000;
  const results = children.map((child) => resultOf(child, living.get(child.metadata.name), now >= deadline));
  const summary = summarise(resource, results, now, { backend: 'kruise', childApiVersion, lastCreateTime });
  const failure = [creation, removal].find((attempt) => attempt.status === 'rejected');
  if (failure) return unfinished(summary, failure.reason);
  const { phase, next } = summary;
  if (phase !== 'Running' || typeof next !== 'number') return summary;
  // A poll reads every child, so this keeps a job to about one read a second.
  return { ...summary, next: Math.max(next, Math.min(children.length, MAX_POLLED_BY_NAME)) };
}

/** With many jobs in one namespace, each one's list would cost the server as much as all their children. */
async function observeChildren(
  { resource: { metadata, status }, objects }: Context,
  type: ObjectType<ImagePullJob>,
  children: Child[],
) {
  // Whatever a crashed first step left has the names that this one applies.
  if (metadata.generation === 1 && status.observedGeneration === 0) return [];
  // The step that reported this had nothing left to prune.
  const isPolling =
    status.observedGeneration === metadata.generation && conditionOf(status, 'Ready')?.reason === 'Pulling';
  if (!isPolling || children.length > MAX_POLLED_BY_NAME) return objects.observe(type, metadata.namespace);
  return objects.observeNamed(
    type,
    children.map((child) => child.metadata),
  );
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
