// Everything after an attempt: its release, the checkpoint's and the Import's expiry, and the start of a retry.
import {
  defineStep,
  Jobs,
  NetworkPolicies,
  type ObjectType,
  PersistentVolumeClaims,
  plural,
  Pods,
  reconciling,
  secondsSince,
  Secrets,
  Services,
  stalled,
  timestamp,
} from '../../../kit/index.ts';
import { dataImport } from '../definition.ts';
import { emptied, expiryOf, unfinishedIn } from '../ledger.ts';
import { ended, ending, underWay } from '../reports.ts';
import { EMPTIED, hasWritten, isConfirmed, needsConfirmation, retryAdvice } from '../retry.ts';
import { isRetryDue, type Status } from '../status.ts';
import { Claims } from './claims.ts';
import { type Context, fail, hasVolume, pauseAfter, type Result, secondsWaited } from './context.ts';
import { lockOf } from './database.ts';
import { hearNews, settleClaim } from './neighbours.ts';
import { nodeGroupAt } from './node-group.ts';
import { readLedger, writeLedger } from './rows.ts';
import { wakeQueue } from './turn.ts';

/** A pod on a dead node goes only with that node. */
const POD_PATIENCE_SECONDS = 300;
/** A node group takes some minutes to go. */
const RELEASE_PATIENCE_SECONDS = 1800;
/** The ledger is renewed so often, well before it would expire. */
const RENEW_SECONDS = 7 * 86_400;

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
  const claims = stored.unfinished && stored.podGone ? await Claims.read(context) : undefined;
  const news = claims && !isDeleted ? await hearNews(context, stored, claims) : undefined;
  if (news && isRetry) return fail(context, news.status, news.refusal);
  if (news && outcome) {
    context.record(news.refusal.reason, `${news.refusal.cause}. ${retryAdvice(spec, news.status)}`);
    return { ...ended(spec, news.status, outcome), next: 0 };
  }
  if (claims && !isRetry) await keepRecord(context, claims);

  const secondsToLive = (spec.ttlSecondsAfterFinished ?? Infinity) - secondsSince(completionTime, now);
  const isLeaving = isDeleted || (secondsToLive <= 0 && !isRetry);
  const secondsToKeep = checkpoint ? -secondsSince(checkpoint.keptUntil, now) : Infinity;
  const isUsable =
    checkpoint?.resumable === true &&
    (spec.image ?? checkpoint.image) === checkpoint.image &&
    metadata.confirmed !== EMPTIED;
  const keepsVolume =
    checkpoint !== undefined &&
    secondsToKeep > 0 &&
    outcome?.phase === 'Failed' &&
    !isLeaving &&
    (!isRetry || isUsable);

  const { status, left } = await release(context, keepsVolume, completionTime);
  if (status.podGone && !stored.podGone) await wakeQueue(context);
  const next = pauseAfter(secondsSince(completionTime, now));
  if (isLeaving && !left) {
    if (status.unfinished) await (await Claims.read(context)).tidy(true);
    return { forget: true };
  }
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
  if (left) {
    const report = ended(spec, status, outcome);
    const isOverdue = !status.resourcesReleased && secondsWaited(context, completionTime) >= RELEASE_PATIENCE_SECONDS;
    const overdue = stalled('NotReleased', `still waiting for ${left} to go; ${report.health.message}`);
    return { ...report, ...(isOverdue && { health: overdue }), next };
  }

  if (checkpoint?.resumable && !status.checkpoint && outcome.phase !== 'Completed')
    context.record('CheckpointRemoved', `the checkpoint volume is gone. ${retryAdvice(spec, status)}`);
  const due = Math.min(
    secondsToLive,
    status.checkpoint ? secondsToKeep : Infinity,
    hasWritten(status) ? RENEW_SECONDS : Infinity,
  );
  return { ...ended(spec, status, outcome), next: due === Infinity ? 'done' : due };
});

/** For as long as the Import may be retried. One that failed under release 0.1.0 has yet to claim its tables. */
async function keepRecord({ resource, details }: Context, claims: Claims): Promise<void> {
  if (!hasWritten(resource.status)) return;
  const ledger = await readLedger(details);
  await writeLedger(details, ledger);
  if (!claims.own) await claims.claimUnfinished(ledger);
}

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
  if (podGone && !stored.podGone) {
    if (plan ?? stored.unfinished) await settleClaim(context, stored);
    await locks.release(lockOf(context));
  }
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
  const { spec, metadata } = resource;
  const { checkpoint, changedBy, afterMet } = status;
  // The user was told to leave the tables alone, and must first hear that this has changed.
  if (needsConfirmation(status) && !isConfirmed(spec, status, metadata.confirmed))
    return fail(context, status, {
      reason: 'CheckpointLost',
      cause: 'the checkpoint has expired, was deleted or is for another image, so nothing was retried',
    });
  let { unfinished } = status;
  const ledger = unfinished ? await readLedger(details) : [];
  const expiry = expiryOf(status, ledger);
  if (expiry) return fail(context, status, expiry);
  if (unfinished && metadata.confirmed === EMPTIED) {
    await writeLedger(details, emptied(ledger));
    unfinished = unfinishedIn(emptied(ledger));
  }
  const plan = checkpoint
    ? 'resuming from the checkpoint'
    : unfinished
      ? `importing the ${plural(unfinished.count, 'unfinished table')}`
      : 'starting again';
  const message = metadata.confirmed ? `${plan}; confirmed: ${metadata.confirmed}` : plan;
  context.record('Retried', message);
  const earlierBackend = status.plan?.backend ?? status.earlierBackend;
  const carried = { retries: metadata.retries, checkpoint, unfinished, changedBy, earlierBackend, afterMet };
  return { ...underWay(carried, 'Retrying', message), next: 0 };
}
