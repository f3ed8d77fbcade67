import { Stall } from '../../../api/errors.ts';
import { plural, timestamp } from '../../../api/values.ts';
import { defineStep, reconciling, type StepContext, type StepResult } from '../../../engine/step.ts';
import type { Kube } from '../../../kube/kube.ts';
import type { Objects } from '../../../kube/objects.ts';
import type { ObjectType } from '../../../kube/types.ts';
import { type Child, imagePullJobs, KRUISE_VERSIONS, renderChildren, resultOf } from '../children.ts';
import { imageListPullJob } from '../definition.ts';
import { frozen, summarise } from '../summary.ts';

type Context = StepContext<typeof imageListPullJob>;

export const diffPullJobs = defineStep(imageListPullJob, 'diff-pull-jobs', async (context) => {
  const { resource, objects, kube, now } = context;
  const { metadata, spec, status } = resource;
  const finished = frozen(resource, now);
  if (metadata.deletionTimestamp || finished === 'expired') return cleanUp(context);
  if (finished) return finished;

  const childApiVersion = status.childApiVersion ?? (await newestServedVersion(kube));
  if (!childApiVersion) throw new Stall('KruiseNotInstalled', 'the cluster serves no ImagePullJob; install OpenKruise');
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
  const summary = summarise(
    resource,
    children.map((child) => resultOf(child, living.get(child.metadata.name), now >= deadline)),
    now,
  );
  const own = { backend: 'kruise' as const, childApiVersion, lastCreateTime };

  const failure = [creation, removal].find((attempt) => attempt.status === 'rejected');
  // Not finished, whatever the counts say: a frozen job would never try the failed write again.
  if (failure)
    return {
      ...summary,
      phase: 'Running',
      status: { ...summary.status, ...own, completionTime: undefined },
      error: failure.reason,
    };
  return { ...summary, status: { ...summary.status, ...own } };
});

export async function newestServedVersion(kube: Kube): Promise<string | undefined> {
  for (const version of KRUISE_VERSIONS) if (await kube.serves(imagePullJobs(version))) return version;
  return undefined;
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

async function cleanUp({
  resource: { metadata, status },
  objects,
  kube,
}: Context): Promise<StepResult<typeof imageListPullJob>> {
  const version = status.childApiVersion ?? (await newestServedVersion(kube));
  if (version) await objects.observe(imagePullJobs(version), metadata.namespace);
  const left = await objects.prune();
  if (left.length === 0) return { forget: true };
  return {
    phase: 'Deleting',
    health: reconciling('Deleting', `waiting for ${plural(left.length, 'ImagePullJob')} to go`),
    status,
    next: 1,
  };
}
