import {
  defineStep,
  type Health,
  MINUTE_MS,
  plural,
  ready,
  type Report,
  rethrowBug,
  secondsSince,
  type StepContext,
} from '../../../kit/index.ts';
import { schedule } from '../definition.ts';
import { nextTime, parseExpression } from '../expression.ts';
import { STEP } from '../names.ts';
import { dueTimes } from '../queue.ts';
import { timeOf } from '../runs.ts';
import { RunRequest, type Turn } from '../schema.ts';
import { requestedTime, timeText } from '../times.ts';
import { Runner } from './runner.ts';
import { declaredAt, keepTimer, removeTimer } from './timer.ts';

type Context = StepContext<typeof schedule>;

const IDLE_SECONDS = 300;
const MAX_POLL_SECONDS = 30;
/** A deployment removes the earlier release's schedule a little before this one is there to take over. */
const MAX_HANDOVER_MS = 60 * MINUTE_MS;

export const syncSchedule = defineStep(schedule, STEP, async (context) => {
  const { resource, cluster, requests, now } = context;
  const { metadata, spec } = resource;
  // Runs go on while EventBridge cannot be reached.
  const errors: unknown[] = [];
  const defer = (error: unknown) => void (rethrowBug(error), errors.push(error));
  const declared = metadata.deletionTimestamp ? undefined : await declaredAt(context).catch(defer);
  // Its runs stay.
  if (metadata.deletionTimestamp || declared === 'withdrawn') {
    await removeTimer(context);
    if (declared) context.record('Withdrawn', "the stack's schedules file no longer has it");
    return { forget: true };
  }

  const runner = new Runner(context);
  const { status } = runner;
  if (!status.timing) status.nextRunTime = await firstTime(context, runner, declared);
  const hasEnded = await runner.follow();
  const { due, status: timing } = dueTimes(spec, status, now);
  Object.assign(status, timing);
  runner.enqueue([...requests.map((request) => turnOf(context, request)), ...due]);

  const isPaused = Boolean(metadata.paused) || Boolean(cluster.spec.paused);
  const report = (hindrance?: Health): Report<typeof schedule> => ({
    ...verdictOf(runner, isPaused),
    ...(hindrance && { health: hindrance }),
    status: { ...status, waiting: status.queue.length },
    handled: requests.at(-1)?.number,
  });
  const untilNext = status.nextRunTime ? -secondsSince(status.nextRunTime, now) : Infinity;
  const idle = Math.min(untilNext, cluster.spec.resyncSeconds ?? IDLE_SECONDS);
  if (isPaused) return { ...report(), next: idle };

  const isIdle = status.active.length === 0 && status.queue.length === 0;
  if (hasEnded || context.wasAsked || status.hasSurplus) status.hasSurplus = await runner.removeSurplus();
  const hindrance = await runner.startDue(() => context.save(report()));
  if (isIdle || context.wasAsked || due.length > 0) await keepTimer(context, status.nextRunTime).catch(defer);
  if (errors.length > 0) return { ...report(hindrance), error: errors[0] };

  // Young runs are looked at often, and old ones less.
  const age = status.lastRun && due.length + requests.length === 0 ? secondsSince(status.lastRun.time, now) : 0;
  const isBusy = status.active.length > 0 || (status.queue.length > 0 && !hindrance) || status.hasSurplus;
  const poll = Math.min(MAX_POLL_SECONDS, Math.max(2, age / 4));
  return { ...report(hindrance), next: Math.min(idle, isBusy ? poll : Infinity) };
});

/** A rate is due at once, unless earlier runs give it a rhythm. */
async function firstTime({ resource }: Context, runner: Runner, declared: number | undefined) {
  const { metadata, spec } = resource;
  const created = Date.parse(metadata.creationTimestamp);
  const since = Math.min(created, Math.max(declared ?? created, created - MAX_HANDOVER_MS));
  const expression = parseExpression(spec.expression);
  const earlier = 'everyMs' in expression ? (await runner.labelled()).map((run) => Date.parse(timeOf(run))) : [];
  const anchor = earlier.length > 0 ? Math.max(...earlier) : undefined;
  if ('everyMs' in expression && anchor === undefined) return timeText(created);
  const first = nextTime(expression, Math.max(since, anchor ?? since), { timezone: spec.timezone, anchor });
  return first === undefined ? undefined : timeText(first);
}

function turnOf({ resource }: Context, { number, time: accepted, input }: Context['requests'][number]): Turn {
  const { time, again } = RunRequest.parse(input);
  return time === undefined
    ? { time: timeText(Date.parse(accepted)), request: number, again: true }
    : { time: requestedTime(resource, time), request: number, again };
}

function verdictOf(
  { status }: Runner,
  isPaused: boolean,
): Pick<Report<typeof schedule>, 'phase' | 'health' | 'conditions'> {
  const { active, queue, nextRunTime, lastRun } = status;
  const isBusy = active.length + queue.length > 0;
  const phase = isPaused ? 'Paused' : isBusy ? 'Running' : nextRunTime ? 'Scheduled' : 'Finished';
  const message = [
    ...(active.length > 0 ? [`${plural(active.length, 'run')} under way`] : []),
    ...(queue.length > 0 ? [`${plural(queue.length, 'run')} waiting`] : []),
    nextRunTime ? `next due at ${nextRunTime}` : 'the expression names no more times',
  ].join('; ');
  const failed = { type: 'LastRunFailed', status: 'True' as const, reason: 'RunFailed' };
  return {
    phase,
    health: ready(phase, message),
    conditions: lastRun?.state === 'Failed' ? [{ ...failed, message: `see ${lastRun.kind} ${lastRun.name}` }] : [],
  };
}
