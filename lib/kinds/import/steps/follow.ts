// Follows a task that Lightning has, to its end.
import type { V1Pod } from '@kubernetes/client-node';
import { type Live, recordSample, secondsSince } from '../../../kit/index.ts';
import { progressText } from '../display.ts';
import type { LedgerRow } from '../ledger.ts';
import { someOf, tableName } from '../names.ts';
import {
  advanced,
  changedIn,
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
import type { Status } from '../status.ts';
import { type Context, pauseAfter, type Result, secondsWaited } from './context.ts';
import type { Lightning } from './lightning.ts';
import { readLedger, writeLedger } from './rows.ts';
import { readRedactor } from './secrets.ts';
import { keepEvidence, stop } from './stop.ts';

const CHECKPOINT_BUDGET_MS = 10_000;
const RUNNING_PER_LOOK = 8;
const UNVERIFIED_PER_LOOK = 40;
/** Lightning shows no progress while it hands a sorted table to TiKV, and for longer during checksums. */
const PATIENCE_SECONDS = { writing: 3600, verifying: 6 * 3600 };

export interface Followed {
  lightning: Lightning;
  pod: Live<V1Pod>;
  reply: TaskReply;
}

export async function follow(context: Context, before: Status, { lightning, pod, reply }: Followed): Promise<Result> {
  const { details, now } = context;
  const verdict = reply.s === ENDED ? verdictOf(reply, before.cancelRequestedAt !== undefined) : undefined;
  if (verdict?.phase === 'Completed') return complete(context, before, pod, reply);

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
  if (!verdict && before.progress) {
    // The progress keeps its last rate while nothing moves.
    const rate = progress.lastMoveTime === before.progress.lastMoveTime ? 0 : (progress.bytesPerSecond ?? 0);
    await recordSample(context, 'bytes/s', rate, 'Rate');
  }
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
  const { noProgressSeconds } = context.cluster.settings;
  const isWritten = Boolean(reply.t) && progress.writtenBytes >= progress.totalBytes;
  const patience = noProgressSeconds + PATIENCE_SECONDS[isWritten ? 'verifying' : 'writing'];
  if (secondsWaited(context, progress.lastMoveTime) < noProgressSeconds)
    return {
      ...underWay(status, 'Importing', reply.t ? progressText(progress) : 'Lightning is listing the source', patience),
      next,
    };

  const still = { ...progress, bytesPerSecond: undefined, secondsLeft: undefined };
  const report = underWay({ ...status, progress: still }, 'Importing', progressText(still), patience);
  const message = `nothing has moved since ${progress.lastMoveTime}; a large table's checksum can take this long`;
  return {
    ...report,
    conditions: [...(report.conditions ?? []), { type: 'NoProgress', status: 'True', reason: 'NothingMoved', message }],
    next,
  };
}

async function complete(context: Context, before: Status, pod: Live<V1Pod>, reply: TaskReply): Promise<Result> {
  const { resource, details, now } = context;
  const stored = await readLedger(details);
  const changed = new Set(changedIn(reply, stored));
  // The task's success vouches for every checksum.
  const ledger = advanced(stored, reply, new Map(), 'tidb').map((row): LedgerRow => ({
    ...row,
    state: changed.has(row.key) ? (reply.t?.[row.key]?.s ? 'partial' : row.state) : 'done',
  }));
  const look: Look = { reply, ledger, checkpoints: new Map() };
  const progress = progressOf(look, undefined, now);
  const status = { ...before, progress, tables: tableStatuses(look, String) };
  if (changed.size > 0) {
    const error = `Lightning found other files for ${someOf([...changed].map(tableName))} than the precheck did, so the dump may be incomplete`;
    const known = { ledger, resumable: false };
    return stop(context, status, { phase: 'Failed', reason: 'SourceChanged', error, pod, known });
  }
  await keepEvidence(context, pod);
  await writeLedger(details, ledger);
  const final = { ...status, progress: { ...progress, percent: 100 }, unfinished: undefined, changedBy: undefined };
  return ending(resource, final, completed(ledger, before), now);
}
