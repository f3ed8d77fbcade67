// When an EventBridge Scheduler expression is due.
import { DAY_MS, instantOf, MINUTE_MS, nearestInstantOf, wallClockOf, z } from '../../kit/index.ts';
import { type Cron, InvalidExpression, parseCron, wallClocksAfter } from './cron.ts';

export type Expression = { everyMs: number } | { cron: Cron } | { at: number };

const UNIT_MS: Record<string, number> = { minute: MINUTE_MS, hour: 60 * MINUTE_MS, day: DAY_MS };
const LocalTime = z.iso.datetime({ local: true, precision: 0 }).length(19);

/** Throws `InvalidExpression` for what AWS would refuse. */
export function parseExpression(text: string): Expression {
  const [, form, body = ''] = /^(cron|rate|at)\((.*)\)$/.exec(text) ?? [];
  if (form === 'cron') return { cron: parseCron(body) };
  if (form === 'rate') {
    const [, amount, unit = ''] = /^(\d{1,6}) +(minute|hour|day)s?$/.exec(body) ?? [];
    if (Number(amount) > 0) return { everyMs: Number(amount) * (UNIT_MS[unit] ?? 0) };
    throw new InvalidExpression('a rate is a whole number of minutes, hours or days, as in rate(15 minutes)');
  }
  if (form !== 'at') throw new InvalidExpression('must be cron(…), rate(…) or at(…), as in cron(30 2 * * ? *)');
  if (LocalTime.safeParse(body).success) return { at: Date.parse(`${body}Z`) };
  throw new InvalidExpression('at takes a time without a zone, as in at(2030-03-01T02:30:00)');
}

interface Reckoning {
  timezone: string;
  /** Any time at which a rate is due; `after` by default. */
  anchor?: number;
  /** Leave out a time that the clocks jump over, as AWS does. Its day's run would then be lost. */
  skipsGap?: boolean;
}

/** The first time after `after`. A time that the clocks show twice is due once. */
export function nextTime(
  expression: Expression,
  after: number,
  { timezone, anchor = after, skipsGap }: Reckoning,
): number | undefined {
  if ('everyMs' in expression)
    return anchor + (Math.floor((after - anchor) / expression.everyMs) + 1) * expression.everyMs;
  const wallClocks =
    'at' in expression ? [expression.at] : wallClocksAfter(expression.cron, wallClockOf(after, timezone));
  for (const wallClock of wallClocks) {
    const instant = (skipsGap ? instantOf : nearestInstantOf)(wallClock, timezone);
    if (instant !== undefined && instant > after) return instant;
  }
  return undefined;
}
