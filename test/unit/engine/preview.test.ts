import { expect, test } from 'vitest';
import { limits } from '../../../lib/api/limits.ts';
import { jsonBytes } from '../../../lib/api/values.ts';
import { fitPreview } from '../../../lib/engine/actions/preview.ts';
import { fieldChanges } from '../../../lib/kit/field-changes.ts';

const env = (...names) => ({ containers: [{ name: 'web', env: names.map((name) => ({ name, value: name })) }] });

test('a variable that is added before others is one change', () => {
  expect(fieldChanges(env('B', 'C'), env('A', 'B', 'C'))).toEqual([
    { path: 'containers[0].env.A', to: { name: 'A', value: 'A' } },
  ]);
});

test('variables that only change places still show as changed', () => {
  expect(fieldChanges(env('A', 'B'), env('B', 'A'))).toHaveLength(4);
});

test('a preview over the limit names every object, and says how many fields it leaves out', () => {
  const fields = Array.from({ length: 200 }, (_, index) => ({ path: `env[${index}]`, to: 'x'.repeat(100) }));
  const objects = Array.from({ length: 100 }, (_, at) => ({ action: 'change', kind: 'Pod', name: `${at}`, fields }));
  const fitted = fitPreview({ objects } as any);
  expect(jsonBytes(fitted)).toBeLessThan(limits.resultBytes);
  expect(fitted.objects.map(({ note }) => note)).toEqual(objects.map(() => '190 more fields not shown'));
});
