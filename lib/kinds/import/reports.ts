// An Import's status as the engine takes it: phase, health, conditions and message all follow from the stored fields.
import { plural, secondsSince, timestamp, truncate } from '../../api/values.ts';
import { ready, reconciling, type Report, stalled } from '../../engine/step.ts';
import type { dataImport } from './definition.ts';
import { formatBytes } from './display.ts';
import type { Import, Outcome, Status } from './status.ts';

export type ImportReport = Report<typeof dataImport>;

const MAX_CAUSE_LENGTH = 500;
const TABLES_NAMED = 5;

export function underWay(status: Status, reason: string, message: string): ImportReport {
  return {
    phase: status.isTaskCreated ? 'Running' : 'Prepare',
    health: reconciling(reason, message),
    status: { ...status, message: truncate(message, 2 * MAX_CAUSE_LENGTH) },
    conditions: conditionsOf(status),
  };
}

/** The report that ends an attempt. Its objects are released only after this is stored. */
export function ending(
  { metadata }: Import,
  status: Status,
  outcome: Outcome,
  now: number,
): ImportReport & { next: 0 } {
  const { progress, precheck, startTime, taskId } = status;
  const final: Status = {
    ...status,
    outcome: { ...outcome, cause: truncate(outcome.cause, MAX_CAUSE_LENGTH) },
    completionTime: timestamp(now),
    // A retry sent before this end was known is no consent to what this end asks for.
    retries: metadata.retries,
    progress: progress && { ...progress, bytesPerSecond: undefined, secondsLeft: undefined },
    listing: undefined,
    waiting: undefined,
    resourcesReleased: false,
  };
  const result = {
    tables: progress?.tablesDone ?? (outcome.reason === 'PrecheckPassed' ? precheck?.tables : 0),
    bytes: progress?.writtenBytes ?? (outcome.reason === 'PrecheckPassed' ? precheck?.bytes : 0),
    durationSeconds: Math.round(secondsSince(startTime ?? timestamp(now), now)),
    taskId,
  };
  return { ...ended(final, final.outcome ?? outcome), result, next: 0 };
}

export function ended(status: Status, { phase, reason, cause }: Outcome): ImportReport {
  const advice = phase === 'Completed' ? undefined : retryAdvice(status);
  const message = advice ? `${cause}. ${advice}` : cause;
  return {
    phase,
    health: (phase === 'Completed' ? ready : stalled)(reason, message),
    status: { ...status, message },
    conditions: conditionsOf(status),
  };
}

export const completed = (tables: number, bytes: number): Outcome => ({
  phase: 'Completed',
  reason: 'Completed',
  cause: `imported ${plural(tables, 'table')}, ${formatBytes(bytes)}`,
});

export function retryAdvice({ checkpoint, unfinished }: Status): string | undefined {
  if (checkpoint?.resumable)
    return `A retry resumes from the checkpoint until ${checkpoint.keptUntil}; leave the tables as they are`;
  if (!unfinished) return undefined;
  const { count, toEmpty, toEmptyCount } = unfinished;
  const plan = `A retry imports only the ${plural(count, 'unfinished table')}`;
  if (toEmptyCount === 0) return plan;
  const more = toEmptyCount > TABLES_NAMED ? ` and ${toEmptyCount - TABLES_NAMED} more, which describe lists` : '';
  return `${plan}; these must be emptied first: ${toEmpty.slice(0, TABLES_NAMED).join(', ')}${more}`;
}

function conditionsOf({ precheck }: Status): NonNullable<ImportReport['conditions']> {
  if (!precheck?.ignoredDataCount) return [];
  const message = `Lightning ignores ${plural(precheck.ignoredDataCount, 'file')} that may hold data, such as ${precheck.ignored[0]}`;
  return [{ type: 'FilesIgnored', status: 'True', reason: 'UnrecognisedNames', message }];
}
