import { DAY_MS, nearestInstantOf, timestamp, wallClockOf } from '../../kit/index.ts';
import { nextTime, parseExpression } from './expression.ts';
import type { Schedule } from './schema.ts';

/** To the second, as EventBridge Scheduler writes a scheduled time. */
export const timeText = (instant: number): string => `${timestamp(instant).slice(0, 19)}Z`;

export const localText = (time: string, timezone: string): string =>
  timestamp(wallClockOf(Date.parse(time), timezone))
    .slice(0, 16)
    .replace('T', ' ');

/** What `run --time` means. Without an offset, it is by the Schedule's clock. */
export function requestedTime({ spec: { expression, timezone }, status }: Schedule, text: string): string {
  if (/T.{5,40}(Z|[+-]\d\d:\d\d)$/.test(text)) return timeText(Date.parse(text));
  if (text.includes('T')) return timeText(nearestInstantOf(Date.parse(`${text.slice(0, 19)}Z`), timezone));
  const [start = 0, end = 0] = [0, DAY_MS].map((shift) => nearestInstantOf(Date.parse(text) + shift, timezone));
  const anchor = status.nextRunTime === undefined ? undefined : Date.parse(status.nextRunTime);
  const first = nextTime(parseExpression(expression), start - 1000, { timezone, anchor });
  return timeText(first !== undefined && first < end ? first : start);
}
