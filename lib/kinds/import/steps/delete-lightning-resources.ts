// Everything after an attempt: its release, the checkpoint's and the Import's expiry, and the start of a retry.
import { plural, secondsSince, timestamp } from '../../../api/values.ts';
import { defineStep, reconciling } from '../../../engine/step.ts';
import { Jobs, NetworkPolicies, PersistentVolumeClaims, Pods, Secrets, Services } from '../../../kube/builtin.ts';
import type { ObjectType } from '../../../kube/types.ts';
import { dataImport } from '../definition.ts';
import { ended, ending, retryAdvice, underWay } from '../reports.ts';
import { isRetryDue, type Status } from '../status.ts';
import { type Context, fail, hasVolume, pauseAfter, type Result, secondsWaited } from './context.ts';
import { lockOf } from './database.ts';
import { nodeGroupAt } from './node-group.ts';
import { readLedger } from './rows.ts';

/** A pod on a dead node goes only with that node. */
const POD_PATIENCE_SECONDS = 300;

export const deleteLightningResources = defineStep(dataImport, 'delete-lightning-resources', async (context) => {
  const { resource, now } = context;
  const { metadata, spec, status: stored } = resource;
  const { outcome, checkpoint, completionTime = metadata.deletionTimestamp ?? timestamp(now) } = stored;
  const isDeleted = metadata.deletionTimestamp !== undefined;
  if (!outcome && !isDeleted)
    return ending(
      resource,
      stored,
      { phase: 'Cancelled', reason: 'Cancelled', cause: 'the import was cancelled before it began' },
      now,
    );

  const isRetry = isRetryDue(resource) && !isDeleted;
  const secondsToLive = (spec.ttlSecondsAfterFinished ?? Infinity) - secondsSince(completionTime, now);
  const isLeaving = isDeleted || (secondsToLive <= 0 && !isRetry);
  const secondsToKeep = checkpoint ? -secondsSince(checkpoint.keptUntil, now) : Infinity;
  const isUsable = checkpoint?.resumable === true && (spec.image ?? checkpoint.image) === checkpoint.image;
  const keepsVolume =
    checkpoint !== undefined &&
    secondsToKeep > 0 &&
    outcome?.phase === 'Failed' &&
    !isLeaving &&
    (!isRetry || isUsable);

  const { status, left } = await release(context, keepsVolume, completionTime);
  const next = pauseAfter(secondsSince(completionTime, now));
  if (isLeaving && !left) return { forget: true };
  if (isDeleted || !outcome)
    return {
      phase: 'Deleting',
      health: reconciling('Deleting', `waiting for ${left} to go`),
      status,
      next: Math.min(next, 5),
    };
  if (isRetry)
    return left
      ? {
          ...underWay(
            { ...status, isTaskCreated: undefined, progress: undefined, resourcesReleased: false },
            'Retrying',
            `waiting for ${left} to go`,
          ),
          next: Math.min(next, 5),
        }
      : retry(context, status);
  if (left) return { ...ended(status, outcome), next };

  if (checkpoint?.resumable && !status.checkpoint && outcome.phase !== 'Completed')
    context.record('CheckpointRemoved', `the checkpoint volume is gone. ${retryAdvice(status)}`);
  const due = Math.min(secondsToLive, status.checkpoint ? secondsToKeep : Infinity);
  return { ...ended(status, outcome), next: due === Infinity ? 'done' : due };
});

/** `left` names what has yet to go. */
async function release(
  context: Context,
  keepsVolume: boolean,
  since: string,
): Promise<{ status: Status; left?: string }> {
  const { resource, objects, locks, cloud } = context;
  const { namespace } = resource.metadata;
  const stored: Status = resource.status;
  const { plan, checkpoint, resourcesReleased } = stored;
  const mustSeeVolume = checkpoint !== undefined && (!keepsVolume || isRetryDue(resource));
  if (resourcesReleased && !mustSeeVolume) return { status: stored };

  const remove = async (...types: ObjectType<unknown>[]) => {
    const found = [];
    for (const type of types) {
      const lives = await objects.observe(type, namespace);
      for (const live of lives) await objects.delete(type, live);
      found.push(...lives);
    }
    return found;
  };
  // Nothing is created before the plan is stored.
  const isLive = plan !== undefined && !resourcesReleased;
  const workload = isLive ? await remove(Services, Jobs, Pods, Secrets) : [];
  const podGone = !workload.some(({ kind }) => kind === 'Pod' || kind === 'Job');
  if (podGone && !stored.podGone) await locks.release(lockOf(context));
  const status = { ...stored, podGone };
  if (!podGone && secondsWaited(context, since) < POD_PATIENCE_SECONDS) return { status, left: "Lightning's pod" };

  const others = [
    ...workload,
    ...(isLive && podGone ? await remove(NetworkPolicies) : []),
    ...((isLive || checkpoint) && !keepsVolume ? await remove(PersistentVolumeClaims) : []),
  ];
  if (isLive && plan.nodeGroup) {
    const group = await nodeGroupAt(cloud, plan.nodeGroup);
    const { state } = await group.look();
    if (state !== 'absent' && state !== 'deleting') await group.delete();
    if (state !== 'absent') return { status, left: `node group ${plan.nodeGroup.name}` };
  }
  if (others.length > 0) return { status, left: plural(others.length, 'object') };

  const isKept = keepsVolume && (await hasVolume(context));
  return { status: { ...status, resourcesReleased: true, checkpoint: isKept ? checkpoint : undefined } };
}

async function retry(context: Context, status: Status): Promise<Result> {
  const { resource, details } = context;
  const { checkpoint, unfinished } = status;
  // The user was told to leave the tables alone, and must first hear that this has changed.
  if (resource.status.checkpoint?.resumable && !checkpoint && unfinished?.toEmptyCount)
    return fail(context, status, {
      reason: 'CheckpointLost',
      cause: 'the checkpoint has expired, was deleted or is for another image, so nothing was retried',
    });
  if (unfinished && (await readLedger(details)).length < unfinished.of) {
    const cause = 'the record of which tables are finished has expired; apply a new Import with a filter';
    return fail(context, status, { reason: 'RecordExpired', cause });
  }
  const message = checkpoint
    ? 'resuming from the checkpoint'
    : unfinished
      ? `importing the ${plural(unfinished.count, 'unfinished table')}`
      : 'starting again';
  context.record('Retried', message);
  return { ...underWay({ retries: resource.metadata.retries, checkpoint, unfinished }, 'Retrying', message), next: 0 };
}
