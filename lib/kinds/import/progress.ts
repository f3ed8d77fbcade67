// Lightning's progress reply, turned into status, the ledger and a verdict. Pure.
import * as z from 'zod';
import { hashOf, secondsSince, timestamp, truncate } from '../../kit/index.ts';
import type { LedgerRow } from './ledger.ts';
import { tableName } from './names.ts';
import type { Outcome, Plan, Progress, TableStatus } from './status.ts';

export const [NOT_STARTED, RUNNING, ENDED] = [0, 1, 2];

const TableReply = z.object({
  w: z.number().default(0),
  z: z.number().default(0),
  s: z.number(),
  m: z.string().optional(),
  progresses: z.unknown().optional(),
});
type TableReply = z.output<typeof TableReply>;

export const TaskReply = z.object({
  t: z.record(z.string(), TableReply).nullish(),
  s: z.number(),
  m: z.string().optional(),
});
export type TaskReply = z.output<typeof TaskReply>;

/** Checkpoint statuses, by table. */
export type Checkpoints = ReadonlyMap<string, number>;

const STEPS: Record<number, string> = {
  30: 'loaded',
  60: 'written',
  70: 'duplicates detected',
  80: 'indexes dropped',
  90: 'closed',
  120: 'imported',
  140: 'index imported',
  150: 'auto-increment altered',
  170: 'checksum skipped',
  180: 'checksummed',
  190: 'indexes added',
  200: 'analyze skipped',
  210: 'analyzed',
};
const PAST_CHECKSUM = 170;
const MAX_INVALID = 25;
const MAX_TABLES_SHOWN = 50;
const RATE_SMOOTHING = 0.3;
const REPLICATION = [
  ['found CDC changefeed', 'a TiCDC changefeed'],
  ['found PiTR log streaming task', 'a log backup'],
] as const;

/** A step that fails stores a tenth of its number. */
export const isInvalid = (checkpoint = 0): boolean => checkpoint > 0 && checkpoint <= MAX_INVALID;
export const firstLine = (text: string): string => text.trim().split('\n', 1)[0] ?? '';

const isWritten = ({ s, m }: TableReply) => s === ENDED && !m;
/** Lightning creates a view or a table without data files, but never starts it. */
const isRowless = ({ s, z: size }: TableReply) => s === NOT_STARTED && size === 0;
const wasCancelled = ({ m }: TableReply) => m?.includes('context canceled') === true;
const tablesOf = (reply: TaskReply) => Object.entries(reply.t ?? {});
/** `w` counts rows for Parquet and may pass `z` for compressed files, so it is only ever a share. */
const shareOf = (table: TableReply) =>
  isWritten(table) ? 1 : Math.min(1, Math.max(0, table.w / Math.max(1, table.z)));

export const hasErrors = (reply: TaskReply): boolean => Boolean(reply.m) || tablesOf(reply).some(([, { m }]) => m);

/** Tables that Lightning calls ended before their checksum, which only their checkpoints tell of. */
export function unverified(reply: TaskReply, ledger: LedgerRow[]): string[] {
  return ledger
    .filter(({ key, state }) => state !== 'done' && reply.t?.[key] && isWritten(reply.t[key]))
    .map(({ key }) => key);
}

export const runningTables = (reply: TaskReply): string[] =>
  tablesOf(reply).flatMap(([key, { s }]) => (s === RUNNING ? key : []));

export function advanced(
  ledger: LedgerRow[],
  reply: TaskReply,
  checkpoints: Checkpoints,
  backend: Plan['backend'],
): LedgerRow[] {
  const rows = new Map(ledger.map((row) => [row.key, row]));
  for (const [key, table] of tablesOf(reply)) {
    const { state = 'pending', bytes = Math.max(0, table.z), ...known } = rows.get(key) ?? {};
    const isVerified = backend === 'tidb' || table.z === 0 || (checkpoints.get(key) ?? 0) >= PAST_CHECKSUM;
    const isDone = state === 'done' || (isWritten(table) && isVerified);
    rows.set(key, { ...known, key, bytes, state: isDone ? 'done' : table.s === NOT_STARTED ? state : 'partial' });
  }
  return [...rows.values()];
}

/** After a success: tables for which Lightning has found other files than the precheck did. */
export function changedIn(reply: TaskReply, ledger: LedgerRow[]): string[] {
  const known = new Set(ledger.map(({ key }) => key));
  const added = tablesOf(reply).flatMap(([key, table]) => (known.has(key) || table.z === 0 ? [] : key));
  const altered = ledger.flatMap(({ key, bytes, state, isPlain }) => {
    const table = reply.t?.[key];
    const isAltered = !table || isRowless(table) ? bytes > 0 : isPlain && table.z !== bytes;
    return state !== 'done' && isAltered ? key : [];
  });
  return [...altered, ...added];
}

export interface Look {
  reply: TaskReply;
  ledger: LedgerRow[];
  checkpoints: Checkpoints;
}

export function progressOf({ reply, ledger, checkpoints }: Look, before: Progress | undefined, now: number): Progress {
  let [totalBytes, written, tablesDone, tablesFailed] = [0, 0, 0, 0];
  const tables = ledger.filter(({ isView }) => !isView);
  for (const { key, bytes, state } of tables) {
    const table = reply.t?.[key];
    if (table?.m ? !wasCancelled(table) : isInvalid(checkpoints.get(key))) tablesFailed += 1;
    totalBytes += bytes;
    written += bytes * (state === 'done' ? 1 : table ? shareOf(table) : 0);
    if (state === 'done' || (table && isWritten(table) && !isInvalid(checkpoints.get(key)))) tablesDone += 1;
  }
  const fingerprint = hashOf([reply.t, [...checkpoints].toSorted(([a], [b]) => (a < b ? -1 : 1))], 8);
  if (before?.fingerprint === fingerprint) return before;

  const writtenBytes = Math.min(totalBytes, Math.max(Math.round(written), before?.writtenBytes ?? 0));
  const seconds = before ? secondsSince(before.lastMoveTime, now) : 0;
  const latest = before && seconds > 0 ? (writtenBytes - before.writtenBytes) / seconds : undefined;
  const earlier = before?.bytesPerSecond;
  const rate = latest === undefined || !earlier ? (latest ?? earlier) : earlier + RATE_SMOOTHING * (latest - earlier);
  const share = totalBytes > 0 ? writtenBytes / totalBytes : tablesDone / Math.max(1, tables.length);
  return {
    tablesTotal: tables.length,
    tablesDone,
    ...(tablesFailed > 0 && { tablesFailed }),
    totalBytes,
    writtenBytes,
    percent: Math.min(99, Math.floor(100 * share)),
    ...(rate &&
      rate > 0 &&
      writtenBytes < totalBytes && {
        bytesPerSecond: Math.ceil(rate),
        secondsLeft: Math.ceil((totalBytes - writtenBytes) / rate),
      }),
    lastMoveTime: timestamp(now),
    fingerprint,
  };
}

export function tableStatuses({ reply, ledger, checkpoints }: Look, redact: (text: string) => string): TableStatus[] {
  const ranked = ledger
    .filter(({ isView }) => !isView)
    .map((row) => {
      const table = reply.t?.[row.key];
      const checkpoint = checkpoints.get(row.key) ?? 0;
      const hasFailed = Boolean(table?.m) || isInvalid(checkpoint);
      const rank = hasFailed ? 0 : row.state === 'done' ? 3 : table?.s ? 1 : 2;
      return { ...row, table, checkpoint, rank };
    });
  return ranked
    .toSorted((a, b) => a.rank - b.rank)
    .slice(0, MAX_TABLES_SHOWN)
    .map(({ key, bytes, table, checkpoint, rank }) => {
      const underWay = STEPS[checkpoint] ?? (table?.s === ENDED ? 'written' : 'writing');
      const error = table?.m
        ? firstLine(redact(table.m))
        : `failed before it was ${STEPS[10 * checkpoint] ?? 'finished'}`;
      return {
        name: truncate(tableName(key), 140),
        step: ['failed', underWay, 'pending', 'done'][rank] ?? '',
        totalBytes: bytes,
        percent: rank === 3 ? 100 : Math.floor(100 * (table ? shareOf(table) : 0)),
        ...(rank === 0 && { message: truncate(error, 200) }),
      };
    });
}

export interface Verdict extends Omit<Outcome, 'cause'> {
  /** In full, and not yet redacted. */
  error: string;
}

/** How a task that has ended went. An old Lightning reports a late cancel exactly as a success, so ours counts. */
export function verdictOf(reply: TaskReply, isCancelled: boolean): Verdict {
  const failed = (reason: string, error: string) => ({ phase: 'Failed' as const, reason, error });
  if (isCancelled) return { phase: 'Cancelled', reason: 'Cancelled', error: 'the import was cancelled' };
  const tables = tablesOf(reply);
  const [key, broken] = tables.find(([, { m }]) => m) ?? [];
  const error = reply.m || broken?.m;
  if (error && /checksum mismatch/i.test(error)) return failed('ChecksumFailed', error);
  if (error?.startsWith('context canceled'))
    return failed('TaskInterrupted', `someone else cancelled Lightning's task: ${error}`);
  if (key)
    return failed(
      'TableFailed',
      `table ${tableName(key)} failed: ${broken?.m}${reply.m && reply.m !== broken?.m ? `\n${reply.m}` : ''}`,
    );
  const replication = REPLICATION.filter(([sign]) => error?.includes(sign)).map(([, name]) => name);
  if (replication.length > 0)
    return failed(
      'ReplicationRunning',
      `the database has ${replication.join(' and ')} running, which would miss the local backend's rows: set spec.backend to tidb, or remove that until the import is over\n${error}`,
    );
  if (error) return failed('TaskFailed', error);
  if (tables.length === 0) return failed('NothingToImport', 'Lightning found no table to import');
  const [left] = tables.find(([, table]) => table.s !== ENDED && !isRowless(table)) ?? [];
  if (left) return failed('TaskInterrupted', `Lightning's task ended before table ${tableName(left)} did`);
  return { phase: 'Completed', reason: 'Completed', error: '' };
}

/** Lightning refuses a checkpoint in which any table has failed. */
export function spoilsCheckpoint({ reply, checkpoints }: Omit<Look, 'ledger'>): boolean {
  return (
    /checksum|checkpoint|not empty/i.test(firstLine(reply.m ?? '')) ||
    tablesOf(reply).some(([key, table]) => isInvalid(checkpoints.get(key)) || (table.m && !wasCancelled(table)))
  );
}
