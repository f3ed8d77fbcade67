// Which times are due, and which of them wait. Pure: an outage or a lost message changes only when this is worked out.
import { plural } from '../../kit/index.ts';
import { nextTime, parseExpression } from './expression.ts';
import type { Spec, Status, Turn } from './schema.ts';
import { timeText } from './times.ts';

/** Over a year of nights. */
export const MAX_WAITING = 400;
const MAX_TIMES_PER_STEP = 10_000;

/** The times that have come since `nextRunTime`, and what that is afterwards. */
export function dueTimes(
  { expression, timezone }: Spec,
  { timing = { expression, timezone }, nextRunTime }: Status,
  now: number,
): { due: Turn[]; status: Pick<Status, 'timing' | 'nextRunTime'> } {
  const known = parseExpression(timing.expression);
  const due: Turn[] = [];
  let next = nextRunTime === undefined ? undefined : Date.parse(nextRunTime);
  while (next !== undefined && next <= now && due.length < MAX_TIMES_PER_STEP) {
    due.push({ time: timeText(next) });
    next = nextTime(known, next, timing);
  }
  // A new expression holds from now on. What was due under the old one stays due.
  const isChanged = (next ?? Infinity) > now && (timing.expression !== expression || timing.timezone !== timezone);
  const anchor = timing.expression === expression ? next : now;
  if (isChanged) next = nextTime(parseExpression(expression), now, { timezone, anchor });
  return {
    due,
    status: {
      timing: isChanged ? { expression, timezone } : timing,
      nextRunTime: next === undefined ? undefined : timeText(next),
    },
  };
}

/** In the order of their times, but behind one that may have been applied. */
export const inOrder = (turns: Turn[]): Turn[] =>
  turns.toSorted((a, b) => Number(!a.intended) - Number(!b.intended) || Date.parse(a.time) - Date.parse(b.time));

/** Drops the oldest turns until `most` are left. One that was asked for, or may have been applied, always stays. */
export function atMost(most: number, queue: Turn[]): { kept: Turn[]; dropped: Turn[] } {
  const droppable = queue.filter(({ request, intended }) => request === undefined && !intended);
  const dropped = new Set(droppable.slice(0, Math.max(0, queue.length - most)));
  return { kept: queue.filter((turn) => !dropped.has(turn)), dropped: [...dropped] };
}

export const turnsText = (turns: Turn[]): string =>
  turns.length === 1
    ? `the run for ${turns[0]?.time}`
    : `${plural(turns.length, 'run')}, for ${turns[0]?.time} to ${turns.at(-1)?.time}`;
