import { expect, test } from 'vitest';
import { limits } from '../../../lib/api/limits.ts';
import { parseQuantity } from '../../../lib/api/kubernetes.ts';
import { jsonBytes } from '../../../lib/api/values.ts';
import { actionDrafts, fitDrafts } from '../../../lib/engine/status.ts';

test('the largest resource item fits DynamoDB', () => {
  const appliedEntry = jsonBytes({ '12345678': '123456789012' });
  const everythingElse = 4_000;
  const largest =
    2 * limits.manifestBytes +
    limits.statusBytes +
    limits.objectsPerResource * appliedEntry +
    limits.transitionBytes +
    everythingElse;
  expect(largest).toBeLessThan(400 * 1024);
});

test('a flood of actions is folded to fit one write, and the change of phase survives', () => {
  const phase = {
    type: 'Phase' as const,
    from: 'Running',
    to: 'Failed',
    reason: 'Broken',
    message: 'it broke',
    result: { bytes: 7 },
  };
  const actions = Array.from({ length: 500 }, (_, index) => ({ reason: 'Linked', message: `instance ${index}` }));
  const kept = fitDrafts([...actionDrafts(actions, 'Running'), phase], limits.labelBytes);
  expect(jsonBytes(kept) + kept.length * limits.labelBytes).toBeLessThanOrEqual(limits.transitionBytes);
  expect([kept[0].reason, kept.at(-1)]).toEqual(['SeveralActions', phase]);
});

test.each([
  ['2010m', 2.01],
  ['1.5Gi', 1_610_612_736],
  ['2E', 2e18],
  ['2E3', 2000],
  ['ten', Number.NaN],
])('the quantity %s is %d', (text, value) => {
  expect(parseQuantity(text)).toBe(value);
});
