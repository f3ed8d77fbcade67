import { expect, test } from 'vitest';
import { editPatch } from '../../../lib/kit/edits.ts';

const parts = { list: 'apps', key: 'id', noun: 'app', restartOnlyByName: { type: ['once'] } };
const suite = { kind: 'Suite', edits: { parts, scale: 'size', restart: 'nonce' } };
const spec = { apps: [{ id: 'web' }, { id: 'seed', type: 'once' }] };
const whole = { kind: 'Site', edits: { image: 'image' } };

test.each([
  ['one part', suite, 'scale', 'web', { apps: [{ id: 'web', size: 2 }] }],
  ['every part that keeps running', suite, 'restart', undefined, { apps: [{ id: 'web', nonce: 2 }] }],
  ['a part that runs once, by name', suite, 'restart', 'seed', { apps: [{ id: 'seed', nonce: 2 }] }],
  ['a kind without parts', whole, 'image', undefined, { image: 2 }],
] as const)('an edit patches %s', (_case, kind, edit, part, patch) => {
  expect(editPatch(kind, edit, spec, [{ part, value: 2 }])).toEqual({ value: { spec: patch } });
});

test.each([
  ['Suite does not support "set image"', suite, 'image', 'web'],
  ['unknown app "wep"; did you mean "web"?', suite, 'scale', 'wep'],
  ['name the app: one of web, seed', suite, 'scale', undefined],
  ['a Site has no parts to name', whole, 'image', 'web'],
] as const)('an edit is refused: %s', (message, kind, edit, part) => {
  expect(editPatch(kind, edit, spec, [{ part, value: 2 }]).problems).toEqual([{ path: '', message }]);
});
