import { defineStep, hasStatus, Pods, secondsSince, timestamp } from '../../../kit/index.ts';
import { imageListPullJob } from '../definition.ts';
import { type NodeRecord, planPulls, reopened } from '../pull-plan.ts';
import { startedAt, withResources } from '../pull-pod.ts';
import { revisionOf } from '../revision.ts';
import { frozen, isRetryDue, summarise, unfinished } from '../summary.ts';
import { cleanUp } from './clean-up.ts';
import { targetNodes } from './target-nodes.ts';

const RECORD = 'node/';
/** Image garbage collection evicts what no pod uses, so a standing job pulls again this often. */
const ROUND_SECONDS = 86_400;
const MAX_POLL_SECONDS = 10;

export const pullImages = defineStep(imageListPullJob, 'pull-images', async (context) => {
  const { resource, objects, details, kube, now, resumedAt } = context;
  const { metadata, spec, status } = resource;
  const finished = frozen(resource, now);
  if (metadata.deletionTimestamp || finished === 'expired') return cleanUp(context, Pods);
  if (finished) return finished;

  const [{ nodes, existing }, pods, stored] = await Promise.all([
    targetNodes(kube, resource),
    objects.observe(Pods, metadata.namespace),
    details.list<NodeRecord>(RECORD),
  ]);
  const records = new Map([...stored].map(([name, record]) => [name.slice(RECORD.length), record]));
  const isRetry = isRetryDue(resource);
  const cleared = isRetry ? reopened(records) : [];
  for (const [uid, record] of cleared) records.set(uid, record);
  const revisionTime = (!isRetry && status.revision === revisionOf(spec) && status.revisionTime) || timestamp(now);
  const deadline =
    Math.max(Date.parse(revisionTime), resumedAt) + (spec.completionPolicy.activeDeadlineSeconds ?? Infinity) * 1000;
  const round =
    spec.completionPolicy.type === 'Never'
      ? Math.floor(secondsSince(status.startTime ?? revisionTime, now) / ROUND_SECONDS)
      : 0;
  const plan = planPulls(resource, { nodes, pods, records, round, isPastDeadline: now >= deadline, resumedAt }, now);

  // A verdict is stored before its pod goes, and slots are freed before they are filled.
  await details.put([...new Map([...cleared, ...plan.record])].map(([uid, record]) => [RECORD + uid, record]));
  for (const pod of plan.keep) objects.keep(Pods, pod.metadata);
  // Without grace, so that a dead node holds no slot.
  await objects.prune({ gracePeriodSeconds: 0 });
  await details.delete([...records.keys()].filter((uid) => !existing.has(uid)).map((uid) => RECORD + uid));

  const summary = summarise(resource, plan.results, now, { backend: 'pods', revisionTime });
  try {
    // Resources are stated only on demand, as they would override a LimitRange's defaults, and could fall below its minimum.
    await objects.applyAll(Pods, plan.start).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      return objects.applyAll(Pods, plan.start.filter((pod) => objects.needsApply(Pods, pod)).map(withResources));
    });
  } catch (error) {
    return unfinished(summary, error);
  }
  if (plan.results.every(({ completed }) => completed) || spec.parallelism === 0) return summary;
  // Quick pulls are noticed quickly, and slow ones are not pestered.
  const youngest = plan.start.length > 0 ? now : Math.max(0, ...plan.keep.map(startedAt));
  return { ...summary, next: youngest === 0 ? 1 : Math.min(MAX_POLL_SECONDS, Math.max(1, (now - youngest) / 5000)) };
});
