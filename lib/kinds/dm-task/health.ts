// How a task that should be running is doing.
import prettyMs from 'pretty-ms';
import { hashOf, type Health, ready, reconciling, stalled, timestamp } from '../../kit/index.ts';
import type { SourceState, TaskStatus } from './status.ts';
import { hasFailed, isUnknown, UNITS } from './subtasks.ts';

/** Workers resume after most errors by themselves, at least every five minutes. No reply says after which. */
const DEGRADED_MS = 600_000;
/** One large table can take long, with no figure moving. */
const COPY_PATIENCE_SECONDS = 3600;

export const formatLag = (seconds: number): string => (seconds > 0 ? prettyMs(seconds * 1000, { unitCount: 2 }) : '0s');

/** That of the source that is furthest behind; nothing unless each is known. */
export const unitOf = (states: SourceState[]): string | undefined =>
  states.every(({ unit }) => unit) ? UNITS.find((name) => states.some(({ unit }) => unit === name)) : undefined;

export function lagOf(states: SourceState[]): number | undefined {
  const lags = states.flatMap(({ lagSeconds }) => lagSeconds ?? []);
  return lags.length > 0 && lags.length === states.length ? Math.max(...lags) : undefined;
}

/** A worker that resumes and fails again looks well for a moment, so trouble ends only with progress. */
export function troubleAfter(
  before: TaskStatus['trouble'] | undefined,
  states: SourceState[],
  now: number,
): TaskStatus['trouble'] | undefined {
  const progress = hashOf(states.map((state) => [state.unit, state.progress, state.checkpoint]));
  if (states.some(hasFailed)) return { since: before?.since ?? timestamp(now), progress };
  return before?.progress === progress && !states.every(({ synced }) => synced) ? before : undefined;
}

/** `troubleMs` is for how long errors have kept it from making progress. */
export function healthOf(states: SourceState[], troubleMs: number): Health {
  const failed = states.find(hasFailed);
  if (failed) {
    const cause = `${failed.name}: ${failed.error}`;
    return troubleMs < DEGRADED_MS
      ? reconciling('Degraded', cause)
      : stalled('Degraded', `DM has not recovered in 10 minutes; mend the cause, then retry. ${cause}`);
  }
  const unknown = states.find(isUnknown);
  if (unknown)
    return reconciling('WorkerOffline', `no worker answers for ${unknown.name}; the task goes on when one does`);
  const idle = states.find(({ stage }) => stage !== 'Running' && stage !== 'Finished');
  const unit = unitOf(states);
  if (idle || !unit) return reconciling('Starting', `waiting for ${(idle ?? states[0])?.name} to run`);
  const slowest = states.find((state) => state.unit === unit);
  if (unit !== 'Sync') {
    const message = `${slowest?.name}: ${slowest?.progress ?? 'beginning'}`;
    return reconciling(unit === 'Dump' ? 'Dumping' : 'Loading', message, COPY_PATIENCE_SECONDS);
  }
  const blocked = states.find(({ blockedBy }) => blockedBy);
  return ready('Syncing', `following the binlog${blocked ? `; ${blocked.name} waits for other shards` : ''}`);
}
