import { expect, test } from 'vitest';
import { z } from 'zod';
import { check } from '../../../lib/api/problems.ts';

test.each([1, true])('the fixed value %s in quotes is not suggested in place of itself', (value) => {
  expect(check(z.object({ version: z.literal(value) }), { version: String(value) }).problems).toEqual([
    { path: 'version', message: 'must not be in quotes' },
  ]);
});
