// {{date}}, {{yesterday}} and {{time}} in the manifest of a schedule's run.
import { fillMarks } from './marks.ts';
import { type Checked, unknownName } from './problems.ts';
import { timestamp } from './values.ts';
import { DAY_MS, wallClockOf } from './wall-clock.ts';

const PLACEHOLDERS = new Map([
  ['date', { shiftMs: 0, format: 'yyyy-MM-dd' }],
  ['yesterday', { shiftMs: -DAY_MS, format: 'yyyy-MM-dd' }],
  ['time', { shiftMs: 0, format: 'HHmm' }],
]);

/** Where each field stands in an ISO 8601 time. */
const FIELDS = new Map<string, [start: number, end: number]>([
  ['yyyy', [0, 4]],
  ['yy', [2, 4]],
  ['MM', [5, 7]],
  ['dd', [8, 10]],
  ['HH', [11, 13]],
  ['mm', [14, 16]],
  ['ss', [17, 19]],
]);
const UNPADDED = ['M', 'd', 'H'];
/** A run of one letter. T is text, as in ISO 8601. */
const FIELD = /([a-zA-SU-Z])\1*/g;

/** By the clock of `timeZone`. */
export function fillPlaceholders<T>(template: T, instant: number, timeZone: string): Checked<T> {
  const wallClock = wallClockOf(instant, timeZone);
  return fillMarks(template, (content, refuse) => {
    const [name = '', ...rest] = content.split(':');
    const placeholder = PLACEHOLDERS.get(name);
    if (!placeholder)
      return refuse(`${unknownName('placeholder', name, [...PLACEHOLDERS.keys()])} (\\{{ stands for a literal {{)`);
    const format = rest.length > 0 ? rest.join(':') : placeholder.format;
    const fields: string[] = format.match(FIELD) ?? [];
    if (fields.length === 0 || fields.some((field) => !FIELDS.has(field) && !UNPADDED.includes(field)))
      return refuse(`a format is made of ${[...FIELDS.keys(), ...UNPADDED].join(', ')}, T and punctuation`);
    if (fields.includes('mm') && !format.includes('H') && name !== 'time')
      return refuse('mm is the minute; the month is MM');
    const iso = timestamp(wallClock + placeholder.shiftMs);
    const digits = (field: string) => iso.slice(...(FIELDS.get(field) ?? []));
    return format.replaceAll(FIELD, (field) =>
      FIELDS.has(field) ? digits(field) : String(Number(digits(field + field))),
    );
  });
}
