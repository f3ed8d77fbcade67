// EventBridge Scheduler's six cron fields. The cron libraries on npm lack its years, wrapping ranges or L and W.
import { DAY_MS, MINUTE_MS } from '../../kit/index.ts';

export class InvalidExpression extends Error {}

export interface Cron {
  /** Minutes since midnight, in order. */
  times: number[];
  months: number[];
  years: number[];
  isOn(day: Day): boolean;
}

interface Day {
  date: number;
  /** 1 is Sunday. */
  weekday: number;
  daysInMonth: number;
}

interface Field {
  name: string;
  min: number;
  max: number;
  words?: string[];
}

const MINUTES: Field = { name: 'minutes', min: 0, max: 59 };
const HOURS: Field = { name: 'hours', min: 0, max: 23 };
const DATES: Field = { name: 'day-of-month', min: 1, max: 31 };
const MONTHS: Field = {
  name: 'month',
  min: 1,
  max: 12,
  words: 'JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC'.split(' '),
};
const WEEKDAYS: Field = { name: 'day-of-week', min: 1, max: 7, words: 'SUN MON TUE WED THU FRI SAT'.split(' ') };
const YEARS: Field = { name: 'year', min: 1970, max: 2199 };
const [SUNDAY, SATURDAY] = [1, 7];

export function parseCron(text: string): Cron {
  const fields = text.trim().toUpperCase().split(/\s+/);
  if (fields.length !== 6)
    throw new InvalidExpression(
      `cron takes six fields (minutes hours day-of-month month day-of-week year), as in cron(30 2 * * ? *), and this has ${fields.length}`,
    );
  const [minutes = '', hours = '', dates = '', months = '', weekdays = '', years = ''] = fields;
  if ((dates === '?') === (weekdays === '?'))
    throw new InvalidExpression('exactly one of day-of-month and day-of-week must be "?"');
  const inHour = valuesOf(minutes, MINUTES);
  return {
    times: valuesOf(hours, HOURS).flatMap((hour) => inHour.map((minute) => hour * 60 + minute)),
    months: valuesOf(months, MONTHS),
    years: valuesOf(years, YEARS),
    isOn: dates === '?' ? byWeekday(weekdays) : byDate(dates),
  };
}

/** The wall-clock times after this one that the fields name, in order. */
export function* wallClocksAfter(cron: Cron, after: number): Generator<number> {
  for (const year of cron.years.filter((each) => Date.UTC(each + 1, 0) > after)) {
    for (const month of cron.months) {
      const daysInMonth = new Date(Date.UTC(year, month, 0)).getUTCDate();
      for (let date = 1; date <= daysInMonth; date += 1) {
        const midnight = Date.UTC(year, month - 1, date);
        if (midnight + DAY_MS <= after) continue;
        if (!cron.isOn({ date, daysInMonth, weekday: new Date(midnight).getUTCDay() + 1 })) continue;
        yield* cron.times.map((minute) => midnight + minute * MINUTE_MS).filter((time) => time > after);
      }
    }
  }
}

function byDate(text: string): Cron['isOn'] {
  const [isLast, before = '0', lastWeekday] = /^L(?:-([12]?\d|30))?(W)?$/.exec(text) ?? [];
  const [, near] = /^(\d+)W$/.exec(text) ?? [];
  if (!isLast && !near) {
    const dates = valuesOf(text, DATES);
    return ({ date }) => dates.includes(date);
  }
  const fixed = near === undefined ? undefined : valueOf(near, DATES);
  return (day) => {
    const meant = fixed ?? day.daysInMonth - Number(before);
    if (meant < 1 || meant > day.daysInMonth) return false;
    return day.date === (near || lastWeekday ? nearestWeekday(meant, day) : meant);
  };
}

/** It never leaves the month. `known` is any day of that month. */
function nearestWeekday(date: number, known: Day): number {
  const weekday = ((known.weekday - 1 + date - known.date + 35) % 7) + 1;
  if (weekday === SATURDAY) return date === 1 ? 3 : date - 1;
  if (weekday === SUNDAY) return date === known.daysInMonth ? date - 2 : date + 1;
  return date;
}

function byWeekday(text: string): Cron['isOn'] {
  const [, named, week] = /^(\d|[A-Z]{3})(?:L|#([1-5]))$/.exec(text) ?? [];
  const weekdays = text === 'L' ? [SATURDAY] : valuesOf(named ?? text, WEEKDAYS);
  return ({ date, weekday, daysInMonth }) =>
    weekdays.includes(weekday) && (!named || (week ? Math.ceil(date / 7) === Number(week) : date + 7 > daysInMonth));
}

function valuesOf(text: string, field: Field): number[] {
  const { name, min, max } = field;
  const size = max - min + 1;
  const values = text.split(',').flatMap((part) => {
    const [isValid, from, to, step] = /^(?:\*|(\w+)(?:-(\w+))?)(?:\/([1-9]\d{0,3}|0[1-9]))?$/.exec(part) ?? [];
    if (!isValid) throw new InvalidExpression(`"${part}" is no value, range or step of the ${name} field`);
    const first = from ? valueOf(from, field) : min;
    const last = to ? valueOf(to, field) : from && !step ? first : max;
    if (field === YEARS && last < first) throw new InvalidExpression(`the years ${part} run backwards`);
    // A range such as 20-2 goes round.
    const length = Math.floor(((last - first + size) % size) / Number(step ?? 1)) + 1;
    return Array.from({ length }, (_, index) => min + ((first - min + index * Number(step ?? 1)) % size));
  });
  return [...new Set(values)].toSorted((a, b) => a - b);
}

function valueOf(text: string, { name, min, max, words = [] }: Field): number {
  const value = /^\d+$/.test(text) ? Number(text) : words.includes(text) ? words.indexOf(text) + 1 : NaN;
  if (value >= min && value <= max) return value;
  const named = words.length > 0 ? ` or ${words[0]} to ${words.at(-1)}` : '';
  throw new InvalidExpression(`the ${name} field takes ${min} to ${max}${named}, and not "${text}"`);
}
