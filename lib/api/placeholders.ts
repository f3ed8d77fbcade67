// {{date}}, {{yesterday}} and {{time}} in the manifest of a schedule's run.
import { toDotPath } from 'zod/v4/core';
import { type Checked, type Problem, unknownName } from './problems.ts';
import { isRecord, timestamp, truncate } from './values.ts';
import { DAY_MS, wallClockOf } from './wall-clock.ts';

const PLACEHOLDERS = new Map([
  ['date', { shiftMs: 0, format: 'yyyy-MM-dd' }],
  ['yesterday', { shiftMs: -DAY_MS, format: 'yyyy-MM-dd' }],
  ['time', { shiftMs: 0, format: 'HHmm' }],
]);
/** Other templates' `{{ .Name }}` and `{{- end }}` do not start with a letter, and so are left alone. */
const MARK = /\\\{\{|\{\{ {0,9}([a-z][^{}]{0,200})\}\}/gi;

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

/** Fills them in as text wherever they stand, keys included, by the clock of `timeZone`. `\{{` is a literal `{{`. */
export function fillPlaceholders<T>(template: T, instant: number, timeZone: string): Checked<T> {
  const wallClock = wallClockOf(instant, timeZone);
  const problems: Problem[] = [];

  const fillText = (text: string, path: PropertyKey[]) =>
    text.replaceAll(MARK, (mark, content?: string) => {
      if (content === undefined) return '{{';
      const refuse = (why: string) => {
        problems.push({ path: toDotPath(path), message: `${truncate(mark, 60)}: ${why}` });
        return mark;
      };
      const [name = '', ...rest] = content.trim().split(':');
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

  const fill = (value: unknown, path: PropertyKey[]): unknown => {
    if (typeof value === 'string') return fillText(value, path);
    if (Array.isArray(value)) return value.map((item, index) => fill(item, [...path, index]));
    if (!isRecord(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, inner]) => [fillText(key, path), fill(inner, [...path, key])]),
    );
  };
  const value = fill(template, []) as T;
  return problems.length > 0 ? { problems } : { value };
}
