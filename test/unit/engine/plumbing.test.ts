import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { parseDuration } from '../../../lib/cli/options.ts';
import { ProgressView } from '../../../lib/cli/progress.ts';
import { age } from '../../../lib/client/presentation.ts';
import { matchesAny } from '../../../lib/kit/patterns.ts';

test.each([
  [['arn:aws:iam::*/shop-*'], 'arn:aws:iam::1:role/team/shop-a', true],
  [['shop'], 'Shop', false],
  [['!shop'], 'other', false],
  [['!shop'], '!shop', true],
  [['*', '!shop'], 'shop', true],
  [['a\\*'], 'a\\b', true],
  [['a?[b].'], 'axb.', false],
  [[], 'shop', false],
  [[`${'*a'.repeat(30)}b`], 'a'.repeat(200), false],
])('only * is special in a pattern: %j', (patterns, value, wanted) => {
  expect(matchesAny(patterns, value)).toBe(wanted);
});

test('an age is in its largest unit, and never negative', () => {
  const ages = [-5, 0.2, 59.9, 150, 7300, 300_000].map((seconds) => age(new Date(0).toISOString(), seconds * 1000));
  expect(ages).toEqual(['0s', '0s', '59s', '2m', '2h', '3d']);
});

test('a duration needs its unit', () => {
  expect(['0', '250ms', '1.5s', '1h30m', '2d'].map(parseDuration)).toEqual([0, 250, 1500, 5_400_000, 172_800_000]);
  for (const text of ['90', '-5s', '5 parsecs', '1h30', '']) expect(() => parseDuration(text)).toThrow('with its unit');
});

test.each([
  [
    'a terminal has its bar erased before a lasting line, and at the end',
    true,
    ['bar', 'erase', 'note', 'bar', 'erase'],
  ],
  ['a pipe gets plain lines', false, ['bar', 'note']],
])('%s', (_reason, isTTY, wanted) => {
  const written: string[] = [];
  const stream = Object.assign(new PassThrough(), { isTTY, write: (text) => written.push(text) });
  const view = new ProgressView(stream as any);
  view.update({ kind: 'Thing', metadata: { uid: 'u', name: 'a' }, status: { phase: 'Busy', conditions: [] } } as any);
  view.print('note');
  view.finish('u');
  const parts = { bar: 'thing/a', erase: '\u001B[2K', note: 'note' };
  expect(written.flatMap((text) => Object.keys(parts).filter((name) => text.includes(parts[name])))).toEqual(wanted);
  expect(written.join('').includes('\u001B')).toBe(isTTY);
});
