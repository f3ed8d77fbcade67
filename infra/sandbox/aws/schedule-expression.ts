import { nextTime, parseExpression } from '../../../lib/kinds/schedule/expression.ts';

export interface Timing {
  ScheduleExpression?: string;
  ScheduleExpressionTimezone?: string;
  StartDate?: Date;
}

/** When an EventBridge Scheduler schedule fires next. A rate fires at its start, or at once, and then at its interval. */
export function nextFiring(
  { ScheduleExpression = '', ScheduleExpressionTimezone: timezone = 'UTC', StartDate }: Timing,
  previous: number | undefined,
  now: number,
): number | undefined {
  const expression = parseExpression(ScheduleExpression);
  const start = StartDate?.getTime();
  if (previous === undefined && 'everyMs' in expression) return start ?? now - (now % 1000);
  return nextTime(expression, previous ?? Math.max(now, (start ?? 0) - 1), { timezone, skipsGap: true });
}
