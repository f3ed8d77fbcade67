import { expect, test } from 'vitest';
import { nextFiring } from '../../../infra/sandbox/aws/schedule-expression.ts';
import { nextTime, parseExpression } from '../../../lib/kinds/schedule/expression.ts';

function timesOf(text, from, count, options = {}) {
  const times: string[] = [];
  let at: number | undefined = Date.parse(from);
  while (times.length < count && (at = nextTime(parseExpression(text), at, { timezone: 'UTC', ...options })))
    times.push(new Date(at).toISOString().slice(0, 16));
  return times.join(' ');
}

// 1 March 2030 is a Friday.
test.each([
  ['cron(0/15 * * * ? *)', '2030-03-01T00:15 2030-03-01T00:30 2030-03-01T00:45'],
  ['cron(1/25 * * * ? *)', '2030-03-01T00:01 2030-03-01T00:26 2030-03-01T00:51'],
  ['cron(*/40 5 * * ? *)', '2030-03-01T05:00 2030-03-01T05:40 2030-03-02T05:00'],
  ['cron(0 20-2 * * ? *)', '2030-03-01T01:00 2030-03-01T02:00 2030-03-01T20:00'],
  ['cron(0 21-4/3 * * ? *)', '2030-03-01T03:00 2030-03-01T21:00 2030-03-02T00:00'],
  ['cron(0 9 L * ? *)', '2030-03-31T09:00 2030-04-30T09:00 2030-05-31T09:00'],
  ['cron(0 9 L FEB ? *)', '2031-02-28T09:00 2032-02-29T09:00 2033-02-28T09:00'],
  ['cron(0 9 L-2 * ? *)', '2030-03-29T09:00 2030-04-28T09:00 2030-05-29T09:00'],
  ['cron(0 9 LW * ? *)', '2030-03-29T09:00 2030-04-30T09:00 2030-05-31T09:00'],
  ['cron(0 9 3W * ? *)', '2030-03-04T09:00 2030-04-03T09:00 2030-05-03T09:00'],
  ['cron(0 9 1W 6,9 ? *)', '2030-06-03T09:00 2030-09-02T09:00 2031-06-02T09:00'],
  ['cron(0 9 ? * L *)', '2030-03-02T09:00 2030-03-09T09:00 2030-03-16T09:00'],
  ['cron(15 10 ? * 6L 2030-2031)', '2030-03-29T10:15 2030-04-26T10:15 2030-05-31T10:15'],
  ['cron(0 9 ? * 3#2 *)', '2030-03-12T09:00 2030-04-09T09:00 2030-05-14T09:00'],
  ['cron(0 9 ? * sat-mon *)', '2030-03-02T09:00 2030-03-03T09:00 2030-03-04T09:00'],
  ['cron(0 0 1 DEC-JAN ? *)', '2030-12-01T00:00 2031-01-01T00:00 2031-12-01T00:00'],
  ['cron(0 0 1 1 ? 2031/100)', '2031-01-01T00:00 2131-01-01T00:00'],
  ['cron(0 0 30 2 ? *)', ''],
  ['rate(90 minutes)', '2030-03-01T01:30 2030-03-01T03:00 2030-03-01T04:30'],
  ['rate(1 days)', '2030-03-02T00:00 2030-03-03T00:00 2030-03-04T00:00'],
  ['at(2030-04-01T12:00:00)', '2030-04-01T12:00'],
])('%s is due at the times that AWS describes', (text, times) => {
  expect(timesOf(text, '2030-03-01T00:00Z', 3)).toBe(times);
});

test.each([
  ['cron(30 2 * * *)', 'six fields'],
  ['cron(0 30 2 * * ? *)', 'has 7'],
  ['30 2 * * *', 'must be cron(…), rate(…) or at(…)'],
  ['cron(30 2 * * * *)', 'exactly one'],
  ['cron(30 2 ? * ? *)', 'exactly one'],
  ['cron(60 2 * * ? *)', 'minutes field takes 0 to 59'],
  ['cron(0 2 ? * 0 *)', 'day-of-week field takes 1 to 7 or SUN to SAT'],
  ['cron(0 2 ? * 3#1,6#3 *)', '"3#1"'],
  ['cron(0 2 ? * 3#6 *)', '"3#6"'],
  ['cron(0 2 1,L * ? *)', 'not "L"'],
  ['cron(0/0 2 * * ? *)', '"0/0"'],
  ['cron(0 ? * * ? *)', 'hours field'],
  ['cron(0 2 * * ? 2031-2030)', 'backwards'],
  ['rate(0 minutes)', 'whole number'],
  ['rate(1 week)', 'whole number'],
  ['at(2030-02-30T00:00:00)', 'without a zone'],
  ['at(2030-02-03T00:00:00Z)', 'without a zone'],
])('%s is refused with its cause', (text, cause) => {
  expect(() => parseExpression(text)).toThrow(cause);
});

test('a night whose time the clocks jump over still runs, which at AWS it would not', () => {
  const [night, berlin] = ['cron(30 2 * * ? *)', { timezone: 'Europe/Berlin' }];
  expect(timesOf(night, '2030-03-30T00:00Z', 3, berlin)).toBe('2030-03-30T01:30 2030-03-31T01:00 2030-04-01T00:30');
  const timing = { ScheduleExpression: night, ScheduleExpressionTimezone: 'Europe/Berlin' };
  expect(nextFiring(timing, Date.parse('2030-03-30T01:30Z'), 0)).toBe(Date.parse('2030-04-01T00:30Z'));
  expect(timesOf('cron(0/30 * * * ? *)', '2030-03-31T00:00Z', 3, berlin)).toBe(
    '2030-03-31T00:30 2030-03-31T01:00 2030-03-31T01:30',
  );
});

test('a jump that ends on the next day leaves the run on its own day', () => {
  expect(timesOf('cron(30 23 * * ? *)', '2030-03-30T12:00Z', 2, { timezone: 'America/Nuuk' })).toBe(
    '2030-03-31T00:59 2030-04-01T00:30',
  );
});

test('a time that the clocks show twice is due the first time', () => {
  const due = (from) => timesOf('cron(30 2 * * ? *)', from, 2, { timezone: 'Europe/Berlin' });
  expect(due('2030-10-26T12:00Z')).toBe('2030-10-27T00:30 2030-10-28T01:30');
  expect(due('2030-10-27T01:10Z')).toBe('2030-10-28T01:30 2030-10-29T01:30');
});
