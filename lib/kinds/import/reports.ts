// An Import's status as the engine takes it: phase, health, conditions and message all follow from the stored fields.
import {
  plural,
  ready,
  reconciling,
  type Report,
  secondsSince,
  stalled,
  timestamp,
  truncate,
} from '../../kit/index.ts';
import type { dataImport } from './definition.ts';
import { contentsText, formatBytes, omissionsText } from './display.ts';
import type { LedgerRow } from './ledger.ts';
import { retryAdvice } from './retry.ts';
import type { Spec } from './schema.ts';
import type { Import, Outcome, Status } from './status.ts';

export type ImportReport = Report<typeof dataImport>;

const MAX_CAUSE_LENGTH = 500;

export function underWay(status: Status, reason: string, message: string, patienceSeconds?: number): ImportReport {
  return {
    phase: status.isTaskCreated ? 'Running' : 'Prepare',
    health: reconciling(reason, message, patienceSeconds),
    status: { ...status, message: truncate(message, 2 * MAX_CAUSE_LENGTH) },
    conditions: conditionsOf(status),
  };
}

/** The report that ends an attempt. Its objects are released only after this is stored. */
export function ending(
  { metadata, spec }: Import,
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
    held: undefined,
    sourceWait: undefined,
    queuePosition: undefined,
    needsNode: undefined,
    resourcesReleased: false,
  };
  const result = {
    tables: progress?.tablesDone ?? (outcome.reason === 'PrecheckPassed' ? precheck?.tables : 0),
    bytes: progress?.writtenBytes ?? (outcome.reason === 'PrecheckPassed' ? precheck?.bytes : 0),
    durationSeconds: Math.round(secondsSince(startTime ?? timestamp(now), now)),
    taskId,
  };
  return { ...ended(spec, final, final.outcome ?? outcome), result, next: 0 };
}

export function ended(spec: Spec, status: Status, { phase, reason, cause }: Outcome): ImportReport {
  const advice = phase === 'Completed' ? undefined : retryAdvice(spec, status);
  const message = advice ? `${cause}. ${advice}` : cause;
  return {
    phase,
    health: (phase === 'Completed' ? ready : stalled)(reason, message),
    status: { ...status, message },
    conditions: conditionsOf(status),
  };
}

export function completed(ledger: LedgerRow[], { precheck }: Status): Outcome {
  const views = ledger.filter(({ isView }) => isView).length;
  const bytes = ledger.reduce((sum, row) => sum + row.bytes, 0);
  const cause = `imported ${contentsText(ledger.length - views, views)}, ${formatBytes(bytes)}${omissionsText(precheck)}`;
  return { phase: 'Completed', reason: 'Completed', cause };
}

function conditionsOf({ precheck, progress, tables }: Status): NonNullable<ImportReport['conditions']> {
  const holds = (type: string, reason: string, message: string) => ({ type, status: 'True' as const, reason, message });
  const failed = progress?.tablesFailed ? tables?.[0] : undefined;
  const skipped = precheck?.ignoredDataCount ?? 0;
  const ignored = skipped
    ? holds(
        'FilesIgnored',
        'UnrecognisedNames',
        `Lightning ignores ${plural(skipped, 'file')} that may hold data, such as ${precheck?.ignored[0]}`,
      )
    : precheck?.notImported?.length &&
      holds('FilesIgnored', 'NotImported', `${precheck.notImported.join(', ')} are not imported`);
  return [
    ...(failed ? [holds('TableFailed', 'TableFailed', `table ${failed.name} failed: ${failed.message}`)] : []),
    ...(ignored ? [ignored] : []),
  ];
}
