import { Cron } from 'croner';

const UNIT_MS: Record<string, number> = { minute: 60_000, hour: 3_600_000, day: 86_400_000 };

/** When an EventBridge Scheduler expression fires next. A rate fires at once, and then at its interval. */
export function nextFiring(
  expression: string,
  timezone: string | undefined,
  previous: number | undefined,
  now: number,
): number | undefined {
  const [, amount, unit = ''] = /^rate\((\d+) (minute|hour|day)s?\)$/.exec(expression) ?? [];
  if (amount) return previous === undefined ? now - (now % 1000) : previous + Number(amount) * (UNIT_MS[unit] ?? 0);
  // AWS has a year but no seconds, and counts weekdays from 1.
  const fields = expression.slice('cron('.length, -1).replaceAll('?', '*');
  return new Cron(`0 ${fields}`, { timezone: timezone ?? 'UTC', alternativeWeekdays: true })
    .nextRun(new Date(previous ?? now))
    ?.getTime();
}
