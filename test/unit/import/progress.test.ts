import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { podHealth } from '../../../lib/kinds/import/pod-health.ts';
import {
  advanced,
  progressOf,
  spoilsCheckpoint,
  tableStatuses,
  verdictOf,
} from '../../../lib/kinds/import/progress.ts';
import { Lightning } from '../../../lib/kinds/import/steps/lightning.ts';
import { PodUnreachable } from '../../../lib/kube/errors.ts';
import { hasSamples, sampleText } from '../../harness/samples.ts';

const answering = (body: string, status = 200) =>
  new Lightning({ request: async () => ({ status, headers: {}, body }) }, { name: 'pod', port: 8289 });
const lookAt = (reply, checkpoints = new Map()) => ({
  reply,
  checkpoints,
  ledger: advanced([], reply, checkpoints, 'local'),
});

describe.skipIf(!hasSamples)("with Lightning's own replies", () => {
  const serving = (name, status?) => answering(sampleText(`lightning/${name}.json`), status);

  test('task ids survive whole', async () => {
    expect(await serving('post-task').submit('')).toEqual({ id: '1767225600123456789' });
    expect((await serving('tasks-busy').tasks()).all).toEqual(['1767225600123456789', '1767225600123456790']);
    expect(await serving('tasks-idle').tasks()).toEqual({ all: [] });
  });

  test('only a 400 is a final refusal, and a task that is over needs no cancel', async () => {
    expect(await serving('post-task-400', 400).submit('')).toMatchObject({
      isFinal: true,
      error: expect.stringContaining('conflict'),
    });
    expect(await serving('post-task-501', 501).submit('')).toMatchObject({ isFinal: false });
    await expect(serving('task-404', 404).cancel('1')).resolves.toBeUndefined();
  });

  test.each([
    ['table-writing-old', 200, 30],
    ['table-checksum-failed-old', 200, 18],
    ['table-404', 404, undefined],
  ])('%s', async (name, status, checkpoint) => {
    expect((await serving(name, status).checkpoints(['t'], 1000)).found.get('t')).toBe(checkpoint);
  });

  test.each([
    ['success', 'Completed', false],
    ['success-parquet', 'Completed', false],
    ['nothing-matched', 'NothingToImport', false],
    ['failed-early', 'TaskFailed', false],
    ['failed-table', 'TableFailed', true],
    ['failed-checksum', 'ChecksumFailed', true],
    ['cancelled-old', 'TaskInterrupted', false],
    ['cancelled-new', 'TaskInterrupted', false],
  ])('%s ends as %s, unless we cancelled it', async (name, reason, isSpoilt) => {
    const reply = await serving(`progress-${name}`).progress();
    expect([verdictOf(reply, false).reason, verdictOf(reply, true).phase]).toEqual([reason, 'Cancelled']);
    expect(spoilsCheckpoint(lookAt(reply))).toBe(isSpoilt);
  });

  test.each([
    ['not-started', 0],
    ['listing', 0],
    ['running', 50],
    ['checksumming', 99],
  ])('%s is %i percent', async (name, percent) => {
    expect(progressOf(lookAt(await serving(`progress-${name}`).progress()), undefined, 0).percent).toBe(percent);
  });
});

test.each([
  ['<html>', 200],
  ['"progress is not enabled"', 500],
])('the reply %s counts as silence', async (body, status) => {
  await expect(answering(body, status).progress()).rejects.toThrow(PodUnreachable);
});

test('progress stays between 0 and 100 and never goes back, whatever Lightning says', async () => {
  const table = fc.record({ w: fc.integer(), z: fc.integer(), s: fc.constantFrom(0, 1, 2) });
  const reply = fc.record({ s: fc.constant(1), t: fc.record({ a: table, b: table }) });
  await fc.assert(
    fc.property(reply, reply, (first, second) => {
      const before = progressOf(lookAt(first), undefined, 0);
      const look = { ...lookAt(second), ledger: advanced(lookAt(first).ledger, second, new Map(), 'local') };
      const after = progressOf(look, before, 1000);
      for (const { percent } of [before, after, ...tableStatuses(look, String)])
        expect(percent >= 0 && percent <= 100).toBe(true);
      expect(after.writtenBytes).toBeGreaterThanOrEqual(before.writtenBytes);
    }),
  );
});

test('rate and time left follow from two looks, and a look that shows nothing new changes nothing', () => {
  const at = (w) => lookAt({ s: 1, t: { a: { w, z: 1000, s: 1 } } });
  const second = progressOf(at(300), progressOf(at(100), undefined, 0), 10_000);
  expect(second).toMatchObject({ percent: 30, bytesPerSecond: 20, secondsLeft: 35 });
  expect(progressOf(at(300), second, 99_000)).toBe(second);
});

test('a table is done only once its checksum has passed', () => {
  const written = { w: 1, z: 1, s: 2 };
  const { ledger } = lookAt(
    { s: 1, t: { a: written, b: written, c: written, d: { ...written, s: 0 } } },
    new Map([
      ['a', 180],
      ['b', 18],
    ]),
  );
  expect(ledger.map(({ state }) => state)).toEqual(['done', 'partial', 'partial', 'pending']);
});

const running = { name: 'tidb-lightning', state: { running: {} } };
test.each([
  ['an evicted pod', 'a', { phase: 'Failed', reason: 'Evicted', message: 'low on disk' }, 'PodEvicted'],
  ['a successor of the pod that had the task', 'b', { containerStatuses: [running] }, 'PodReplaced'],
  [
    'a restarted container',
    'a',
    { containerStatuses: [{ ...running, lastState: { terminated: { exitCode: 1 } } }] },
    'LightningExited',
  ],
  [
    'a failed init container',
    'a',
    { phase: 'Failed', initContainerStatuses: [{ state: { terminated: { exitCode: 2 } } }] },
    'PodFailed',
  ],
])('%s is dead', (_what, uid, status, reason) => {
  expect(podHealth({ metadata: {} } as any, [{ metadata: { uid }, status } as any], 'a')).toMatchObject({
    state: 'dead',
    reason,
  });
});
