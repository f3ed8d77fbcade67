import { expect, test } from 'vitest';
import { progressAfter } from '../../../lib/engine/progress.ts';
import { reconciling } from '../../../lib/kit/health.ts';

test.each([
  ['a new figure is progress', [{ done: 1 }, { done: 2 }, { done: 3 }], 2],
  ['going round the same states is none', [{ pod: 'up' }, { pod: 'down' }, { pod: 'up' }, { pod: 'down' }], 1],
  ['trying again at a later time is none', [{ at: '2030-01-01T00:00:00.000Z' }, { at: '2030-01-01T00:05:00Z' }], 0],
])('%s', (_reason, statuses, lastProgress) => {
  let progress;
  for (const [now, status] of statuses.entries())
    progress = progressAfter({ phase: 'Running', health: reconciling('Waiting', ''), status }, 1, progress, now);
  expect(progress.at).toBe(lastProgress);
});
