// A task that DM has: keep it running or stopped, as it should be, and say how it is doing.
import { type Health, ready, reconciling, recordSample, secondsSince, timestamp } from '../../../kit/index.ts';
import { cutoverOf, hasPassed, NOT_SEEN, withMarks } from '../cutover.ts';
import { healthOf, lagOf, troubleAfter, unitOf } from '../health.ts';
import { type SourceState, STOP_TASKS_SECONDS } from '../status.ts';
import { hasFailed, isAtRest, isHalted, type Seen } from '../subtasks.ts';
import type { DmApi } from './dm-api.ts';
import { applyEdit, pendingEdit } from './edit.ts';
import { pollAfter, stuck, waiting } from './look.ts';
import { restartWorkers } from './restart.ts';
import type { Result, TaskLook } from './task-look.ts';

/** A leader that is handing over knows no task for a moment. */
const MISSING_SECONDS = 60;
/** After so long, a task that is not as it was told to be is told again. */
const OBEY_SECONDS = 30;
const CUTOVER_POLL_SECONDS = 5;

export const FINISHED = ready('Finished', 'the tables are copied');

export async function follow(look: TaskLook, dm: DmApi): Promise<Result> {
  const { context, status } = look;
  const { now } = context;
  const seen = await look.observe(dm);
  if (!seen) throw missing(look, dm);
  status.missingSince = undefined;
  const states = seen.map(({ state }) => state);
  const staysPaused = look.phase === 'Paused' && context.resource.spec.paused;
  if (look.phase !== 'Pending' && !staysPaused) look.phase = unitOf(states) ?? look.phase;
  // DM also says Finished for a moment between two units.
  const isCopied = states.every(({ stage, unit }) => stage === 'Finished' && unit === 'Load');
  if (isCopied && context.resource.spec.mode === 'full') return finish(look, dm);
  await takeNotes(look, seen);

  await restartWorkers(look, status.restarts);
  status.restarts = undefined;
  const { edit, obstacle } = await pendingEdit(look, states);
  const unapplied = obstacle && { type: 'SpecApplied', status: 'False' as const, ...essenceOf(obstacle) };
  if (unapplied) look.conditions = [...(look.conditions ?? []), unapplied];
  const hold = await reasonToStop(look, edit !== undefined);

  if (hold) {
    const isStopped = await keepStopped(look, dm, states, hold.message);
    if (isStopped && edit) {
      await applyEdit(look, dm, edit, states);
      return look.result(reconciling('Updating', 'sent its new settings'), 0);
    }
    if (isStopped && context.resource.spec.paused) look.phase = 'Paused';
    const health = isStopped ? hold : reconciling('Stopping', hold.message);
    return look.result(
      obstacle?.state === 'stalled' ? obstacle : health,
      pollAfter(status.told?.at ?? timestamp(now), now),
    );
  }

  if (await keepRunning(look, dm, seen)) return look.result(reconciling('Starting', 'told DM to start it'), 1);
  look.phase = unitOf(states) ?? (look.phase === 'Failed' || look.phase === 'Paused' ? 'Pending' : look.phase);
  status.trouble = troubleAfter(status.trouble, states, now);
  const health = healthOf(states, status.trouble ? look.secondsWaited(status.trouble.since) * 1000 : 0);
  const cutover = status.cutoverMarks && cutoverOf(status.cutoverMarks, seen);
  if (cutover) look.conditions = look.conditions?.map((condition) => (condition === NOT_SEEN ? cutover : condition));
  const next = pollAfter(status.told?.at ?? timestamp(now), now);
  return look.result(
    (health.state === 'ready' && obstacle) || health,
    cutover?.reason === 'CatchingUp' ? Math.min(next, CUTOVER_POLL_SECONDS) : next,
  );
}

const essenceOf = ({ reason, message }: Health) => ({ reason, message });

/** It is never created again: that could load or replay rows twice. */
function missing(look: TaskLook, dm: DmApi): Error {
  const { status, context } = look;
  const message = `DMCluster ${dm.name} does not have the task`;
  status.missingSince ??= timestamp(context.now);
  const isLost = look.phase === 'Failed' || look.secondsWaited(status.missingSince) >= MISSING_SECONDS;
  if (!status.startTime || !isLost) return waiting('TaskMissing', message, 10);
  look.phase = 'Failed';
  return stuck('TaskLost', `${message} any more: dmctl removed it, or the masters lost their data`, 300);
}

/** DM counts a finished task as running until it is stopped, and would let nobody change its source. */
async function finish(look: TaskLook, dm: DmApi): Promise<Result> {
  await dm.stop(look.parts.taskName);
  look.status.completionTime = timestamp(look.context.now);
  look.phase = 'Finished';
  return look.result(FINISHED, 'done');
}

async function takeNotes({ context, status }: TaskLook, seen: Seen[]): Promise<void> {
  const { metadata, spec } = context.resource;
  status.lagSeconds = lagOf(seen.map(({ state }) => state));
  if (status.lagSeconds !== undefined) await recordSample(context, 'seconds', status.lagSeconds, 'Lag');

  // Between two looks, writesStopped may have been cleared and set again.
  const marks = status.markedGeneration === metadata.generation ? status.cutoverMarks : undefined;
  status.cutoverMarks = spec.writesStopped ? withMarks(marks ?? [], seen) : undefined;
  status.markedGeneration = spec.writesStopped ? metadata.generation : undefined;

  const { safeModeFor: duration } = spec;
  const until = status.safeMode?.duration === duration ? status.safeMode?.until : undefined;
  status.safeMode = duration ? { duration, until: withMarks(until ?? [], seen) } : undefined;
}

async function reasonToStop(look: TaskLook, hasEdit: boolean): Promise<Health | undefined> {
  const { resource, now } = look.context;
  if (resource.spec.paused) return reconciling('TaskPaused', 'spec.paused is set', Infinity);
  if (hasEdit) return reconciling('Updating', 'its settings are being changed');
  const changing = (await look.sources()).find((source) => {
    const since = source?.status.stopTasksSince;
    return since && secondsSince(since, now) < STOP_TASKS_SECONDS;
  });
  return changing && reconciling('SourceUpdating', `DMSource ${changing.metadata.name} is being changed`);
}

/** Whether DM was told this, and has either obeyed or may yet. */
function stands({ status: { told }, context }: TaskLook, order: 'start' | 'stop', isDisobeyed: boolean): boolean {
  return told?.order === order && !(isDisobeyed && secondsSince(told.at, context.now) >= OBEY_SECONDS);
}

/** Returns whether it has stopped. One that an error has paused is told too, or its worker would resume it. */
async function keepStopped(look: TaskLook, dm: DmApi, states: SourceState[], why: string): Promise<boolean> {
  const isRunning = states.some(({ stage }) => stage === 'Running');
  look.status.trouble = undefined;
  if (stands(look, 'stop', isRunning)) return states.every(isAtRest);
  await look.tell(dm, 'stop', why);
  return false;
}

/** Returns whether it has just told DM to start. After an error, only the user's retry does that. */
async function keepRunning(look: TaskLook, dm: DmApi, seen: Seen[]): Promise<boolean> {
  const { status } = look;
  const { retries = 0 } = look.context.resource.metadata;
  const states = seen.map(({ state }) => state);
  const isRetry = retries > (status.retries ?? 0);
  if (!isRetry && stands(look, 'start', states.some(isHalted) && !states.some(hasFailed))) return false;

  const why = isRetry
    ? 'a retry was asked for'
    : status.startTime
      ? 'it goes on from its checkpoint'
      : 'its first start';
  // Safe mode can delete child rows, so it ends for good once the task is past what the dump may overlap.
  const { duration, until = [] } = status.safeMode ?? {};
  const safeModeFor = seen.every((each) => hasPassed(until, each)) ? undefined : duration;
  Object.assign(status, { retries, trouble: undefined });
  await look.tell(dm, 'start', why, safeModeFor);
  return true;
}
