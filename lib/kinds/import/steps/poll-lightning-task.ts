import type { V1Job, V1Pod } from '@kubernetes/client-node';
import { defineStep, Events, Jobs, type Live, Pods, PodUnreachable, timestamp } from '../../../kit/index.ts';
import { dataImport } from '../definition.ts';
import { podHealth } from '../pod-health.ts';
import { ENDED, NOT_STARTED } from '../progress.ts';
import { underWay } from '../reports.ts';
import type { Status } from '../status.ts';
import type { Refusal } from '../survey.ts';
import { PORT } from '../toml.ts';
import { type Context, type Result, secondsWaited, wait } from './context.ts';
import { follow, type Followed } from './follow.ts';
import { Lightning, type Queue } from './lightning.ts';
import { stop } from './stop.ts';
import { submit, withTask } from './submit.ts';

const CANCEL_SECONDS = 120;
/** Enough for a registry's hiccup; a wrong name need not hold a node for the whole start-up time. */
const IMAGE_PULL_SECONDS = 180;

type Pod = Live<V1Pod>;

export const pollLightningTask = defineStep(dataImport, 'poll-lightning-task', async (context) => {
  const { resource, objects } = context;
  const { namespace } = resource.metadata;
  const [[job], pods] = await Promise.all([objects.observe(Jobs, namespace), objects.observe(Pods, namespace)]);
  const health = podHealth(job, pods, resource.status.submission?.podUid);
  if (health.state === 'dead') return giveUp(context, resource.status, health, health.pod);
  if (health.state !== 'running') return awaitStart(context, health, job, health.pod);

  const { pod } = health;
  const https = Boolean(resource.status.plan?.clusterTlsSecret);
  const lightning = new Lightning(context.pods, { name: pod.metadata.name, namespace, port: PORT, https });
  let status: Status = resource.status;
  try {
    // In this order, a task that leaves the queue between the two is seen by the second.
    const tasks = await lightning.tasks();
    const reply = await lightning.progress();
    if (!status.isTaskCreated && tasks.all.length === 0 && reply.s === NOT_STARTED)
      return await begin(context, lightning, pod);
    if (!status.isTaskCreated) status = withTask(context, status, pod.metadata.uid, tasks.all[0]);
    if (wantsToStop(context) && reply.s !== ENDED && !status.cancelRequestedAt) {
      status = { ...status, cancelRequestedAt: timestamp(context.now) };
      await context.save(underWay(status, 'Cancelling', 'cancelling the task'));
    }
    return await supervise(context, { ...status, waiting: undefined }, { lightning, pod, reply }, tasks);
  } catch (error) {
    if (!(error instanceof PodUnreachable)) throw error;
    return awaitAnswer(context, status, pod, error.message);
  }
});

const wantsToStop = ({ resource: { metadata, spec, status } }: Context) =>
  spec.cancel || metadata.deletionTimestamp !== undefined || status.cancelRequestedAt !== undefined;

const giveUp = (context: Context, status: Status, { reason, cause }: Refusal, pod?: Pod) =>
  status.cancelRequestedAt
    ? cancelled(context, status, pod, `the import was cancelled; ${cause}`)
    : stop(context, status, { phase: 'Failed', reason, error: cause, pod });

const cancelled = (context: Context, status: Status, pod: Pod | undefined, error: string) =>
  stop(context, status, { phase: 'Cancelled', reason: 'Cancelled', error, pod });

function begin(context: Context, lightning: Lightning, pod: Pod): Promise<Result> {
  const { status } = context.resource;
  if (wantsToStop(context))
    return cancelled(context, { ...status, submission: undefined }, pod, 'the import was cancelled before it began');
  return submit(context, status, {
    lightning,
    podUid: pod.metadata.uid,
    end: (last, why) => stop(context, last, { ...why, phase: 'Failed', pod }),
  });
}

async function supervise(context: Context, status: Status, followed: Followed, tasks: Queue): Promise<Result> {
  const { lightning, pod, reply } = followed;
  const isStopping = status.cancelRequestedAt !== undefined && reply.s !== ENDED;
  // A task that resumes takes on the id that is in its checkpoint.
  const ours = status.checkpoint ? (tasks.current ?? status.taskId) : status.taskId;
  // The queue first, or its next task would start when the running one is cancelled.
  for (const id of tasks.all.toReversed()) {
    if (id === ours && !isStopping) continue;
    const surplus = id === ours ? undefined : `deleted task ${id}, which would have imported again`;
    if (surplus) await context.announce('SurplusTaskDeleted', surplus);
    await lightning.cancel(id);
    if (surplus) context.record('SurplusTaskDeleted', surplus);
  }
  if (tasks.current && tasks.current !== ours)
    return giveUp(
      context,
      status,
      {
        reason: 'UnexpectedTask',
        cause: `Lightning went on to another task, ${tasks.current}, so the result of ours is lost`,
      },
      pod,
    );
  if (isStopping && secondsWaited(context, status.cancelRequestedAt ?? '') >= CANCEL_SECONDS)
    return cancelled(
      context,
      status,
      pod,
      `the import was cancelled; Lightning did not stop within ${CANCEL_SECONDS} s`,
    );
  return follow(context, status, followed);
}

function awaitAnswer(context: Context, status: Status, pod: Pod, problem: string): Promise<Result> {
  const { spec, settings } = context.cluster;
  const isStopping = wantsToStop(context);
  const hint =
    spec.connection.podAccess === 'proxy' && !status.isTaskCreated
      ? '; settings.Import.allowIngressFrom must admit the API server'
      : '';
  const limit = status.isTaskCreated ? settings.silenceTimeoutSeconds : settings.startupTimeoutSeconds;
  return wait(
    context,
    status,
    {
      // Shared with the submission, so that a Lightning which answers reads but no POST runs out of time too.
      for: status.isTaskCreated ? 'answer' : 'task',
      meanwhile: status.isTaskCreated ? 'LightningSilent' : 'WaitingForPod',
      reason: 'LightningSilent',
      cause: `Lightning gives no answer: ${problem}${hint}`,
      limitSeconds: isStopping ? Math.min(limit, CANCEL_SECONDS) : limit,
    },
    (_context, last, refusal) =>
      giveUp(context, isStopping ? { cancelRequestedAt: timestamp(context.now), ...last } : last, refusal, pod),
  );
}

function awaitStart(context: Context, { reason, cause }: Refusal, job?: Live<V1Job>, pod?: Pod): Promise<Result> {
  const { startupTimeoutSeconds } = context.cluster.settings;
  const bound =
    reason === 'ImagePullFailed'
      ? { for: 'image', limitSeconds: Math.min(IMAGE_PULL_SECONDS, startupTimeoutSeconds) }
      : { for: 'pod', limitSeconds: startupTimeoutSeconds };
  return wait(
    context,
    context.resource.status,
    { ...bound, meanwhile: 'WaitingForPod', reason, cause },
    async (_context, status, refusal) => {
      // Only events tell of a quota that refuses the pod, or a volume that does not mount.
      const warning = reason.startsWith('PodNot') ? await lastWarning(context, pod ?? job) : undefined;
      return giveUp(context, status, { reason, cause: warning ? `${refusal.cause}: ${warning}` : refusal.cause }, pod);
    },
  );
}

async function lastWarning({ kube, resource }: Context, subject?: Live): Promise<string | undefined> {
  const fieldSelector = `involvedObject.uid=${subject?.metadata.uid},type=Warning`;
  return (await kube.list(Events, { namespace: resource.metadata.namespace, fieldSelector })).at(-1)?.message;
}
