// Follows a task that Lightning has, to its end.
import type { V1Pod } from '@kubernetes/client-node';
import { secondsSince } from '../../../api/values.ts';
import type { Live } from '../../../kube/types.ts';
import { progressText } from '../display.ts';
import {
  advanced,
  ENDED,
  hasErrors,
  isInvalid,
  type Look,
  progressOf,
  runningTables,
  spoilsCheckpoint,
  tableStatuses,
  type TaskReply,
  unverified,
  verdictOf,
} from '../progress.ts';
import { completed, ending, underWay } from '../reports.ts';
import { tableName } from '../routing.ts';
import type { Status } from '../status.ts';
import { type Context, pauseAfter, type Result, secondsWaited } from './context.ts';
import type { Lightning } from './lightning.ts';
import { readLedger, writeLedger } from './rows.ts';
import { readRedactor } from './secrets.ts';
import { keepEvidence, stop } from './stop.ts';

const CHECKPOINT_BUDGET_MS = 10_000;
const RUNNING_PER_LOOK = 8;
const UNVERIFIED_PER_LOOK = 40;

export interface Followed {
  lightning: Lightning;
  pod: Live<V1Pod>;
  reply: TaskReply;
}

export async function follow(context: Context, before: Status, { lightning, pod, reply }: Followed): Promise<Result> {
  const { details, now } = context;
  const verdict = reply.s === ENDED ? verdictOf(reply, before.cancelRequestedAt !== undefined) : undefined;
  if (verdict?.phase === 'Completed') {
    await keepEvidence(context, pod);
    return complete(context, before, reply);
  }

  const backend = before.plan?.backend ?? 'local';
  const stored = await readLedger(details);
  const earlier = advanced(stored, reply, new Map(), backend);
  // At the end every table is asked, because a failed checksum marks none.
  const asked = [
    ...runningTables(reply).slice(0, RUNNING_PER_LOOK),
    ...unverified(reply, earlier).slice(0, verdict ? undefined : UNVERIFIED_PER_LOOK),
  ];
  const { found: checkpoints, isCutShort } = await lightning.checkpoints(asked, CHECKPOINT_BUDGET_MS);
  const look = { reply, checkpoints, ledger: advanced(earlier, reply, checkpoints, backend) };
  if (look.ledger.some(({ state }, index) => state !== stored[index]?.state)) await writeLedger(details, look.ledger);
  const progress = progressOf(look, before.progress, now);
  const status = {
    ...before,
    progress,
    tables: tableStatuses(look, hasErrors(reply) ? await readRedactor(context) : String),
  };
  if (!verdict) return running(context, { ...status, progress }, reply);

  const isLearning = look.ledger.some(({ state }, index) => state !== earlier[index]?.state);
  if (isCutShort && isLearning)
    return { ...underWay(status, 'Importing', 'finding out which tables are complete'), next: 0 };
  const hasWritten = Object.values(reply.t ?? {}).some(({ s }) => s > 0) || before.checkpoint !== undefined;
  const [broken] = [...checkpoints].find(([, checkpoint]) => isInvalid(checkpoint)) ?? [];
  const error =
    verdict.reason === 'ChecksumFailed' && broken ? `table ${tableName(broken)}: ${verdict.error}` : verdict.error;
  return stop(context, status, {
    ...verdict,
    error,
    pod,
    known: { ledger: look.ledger, resumable: hasWritten && !spoilsCheckpoint(look) },
  });
}

function running(context: Context, status: Status & Required<Pick<Status, 'progress'>>, reply: TaskReply): Result {
  const { progress, startTime = progress.lastMoveTime } = status;
  if (status.cancelRequestedAt)
    return {
      ...underWay(status, 'Cancelling', 'waiting for Lightning to stop'),
      next: pauseAfter(secondsSince(status.cancelRequestedAt, context.now)),
    };
  const next = pauseAfter(secondsSince(startTime, context.now) / 2);
  if (secondsWaited(context, progress.lastMoveTime) < context.cluster.settings.noProgressSeconds)
    return {
      ...underWay(status, 'Importing', reply.t ? progressText(progress) : 'Lightning is listing the source'),
      next,
    };

  const still = { ...progress, bytesPerSecond: undefined, secondsLeft: undefined };
  const report = underWay({ ...status, progress: still }, 'Importing', progressText(still));
  const message = `nothing has moved since ${progress.lastMoveTime}; a large table's checksum can take this long`;
  return {
    ...report,
    conditions: [...(report.conditions ?? []), { type: 'NoProgress', status: 'True', reason: 'NothingMoved', message }],
    next,
  };
}

async function complete({ resource, details, now }: Context, before: Status, reply: TaskReply): Promise<Result> {
  // The task's success vouches for every checksum. A table that it does not name has left the source since the precheck.
  const ledger = advanced(await readLedger(details), reply, new Map(), 'tidb').filter(({ state }) => state === 'done');
  await writeLedger(details, ledger);
  const look: Look = { reply, ledger, checkpoints: new Map() };
  const progress = { ...progressOf(look, undefined, now), percent: 100 };
  const status = { ...before, progress, tables: tableStatuses(look, String), unfinished: undefined };
  return ending(resource, status, completed(progress.tablesTotal, progress.totalBytes), now);
}
