import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scheduleResources } from '../../../infra/stack/schedules.ts';
import { formatProblem } from '../../../lib/api/problems.ts';
import { validateManifest } from '../../../lib/client/validate.ts';
import { kinds } from '../../../lib/kinds/index.ts';
import { atMost, dueTimes } from '../../../lib/kinds/schedule/queue.ts';
import { RunRequest } from '../../../lib/kinds/schedule/schema.ts';
import { requestedTime } from '../../../lib/kinds/schedule/times.ts';
import { checkRequest } from '../../../lib/kit/request.ts';
import { scratchDirectory } from '../../harness/shell.ts';
import { PULL, scheduleOf } from '../../scenario/schedule/fixtures.ts';

const pulling = (spec, metadata = {}) => ({ manifest: { ...PULL, metadata: { name: 'warm', ...metadata }, spec } });

test.each([
  [{ expression: 'cron(30 2 * * *)' }, 'spec.expression: cron takes six fields'],
  [{ expression: 'cron(0 0 30 2 ? *)' }, 'spec.expression: names no time in the future'],
  [{ timezone: 'Berlin' }, 'spec.timezone: must be a time zone'],
  [pulling({ images: ['app:{{today}}'] }), 'spec.manifest.spec.images[0]: {{today}}: unknown placeholder'],
  [pulling({ image: 'app' }), 'spec.manifest.spec.image: unknown field'],
  [pulling({ images: ['app'] }, { namespace: 'other' }), "spec.manifest.metadata.namespace: must be the Schedule's"],
  [pulling({ images: ['app'] }, { annotations: { at: '<aws.scheduler.scheduled-time>' } }), 'use {{date}}'],
  [{ manifest: { kind: 'Imprt' } }, 'spec.manifest.kind: unknown kind "Imprt"; did you mean "Import"?'],
  [{ manifest: { kind: 'MachineLink', spec: { clusterName: 'prod' } } }, 'a MachineLink cannot be scheduled'],
  [{ manifest: scheduleOf() }, 'a Schedule cannot be scheduled'],
])('a Schedule with %j is refused', (spec, cause) => {
  expect(validateManifest(scheduleOf(spec)).problems?.map(formatProblem).join()).toContain(cause);
});

test("a mistake in the stack's file fails the deployment, at its line", () => {
  const file = join(scratchDirectory(), 'schedules.yaml');
  const entry = (expression, image) =>
    `name: warm\ncluster: prod\nexpression: ${expression}\nmanifest:\n  kind: ImageListPullJob\n  spec:\n    images: ['${image}']\n`;
  const deploy = (text) => () => (writeFileSync(file, text), scheduleResources(kinds, file));
  expect(deploy(entry('cron(0 2 * * *)', 'app'))).toThrow('schedules.yaml:3: expression: cron takes six');
  expect(deploy(entry('rate(1 day)', 'app:{{day}}'))).toThrow(/schedules.yaml:7: .*unknown placeholder "day"/);
  expect(deploy([1, 2].map(() => entry('rate(1 day)', 'app')).join('---\n'))).toThrow(
    ':9: name: is used by an earlier',
  );
});

test("under a user's own EventBridge schedule, a fixed name is replaced only where a run would do nothing", () => {
  const nameOf = (day, manifest) => {
    const schedule = { name: 'own', time: `2030-03-0${day}T02:00:00Z`, timezone: 'UTC', maxActive: 1, maxKept: 9 };
    return checkRequest(kinds, { id: schedule.time, action: 'apply', cluster: 'prod', schedule, manifest }, false)
      .value!.ref.name;
  };
  const { manifest: unchanging } = pulling({ images: ['app:latest'] });
  expect(nameOf(1, unchanging)).toMatch(/^warm-[0-9a-f]{8}$/);
  expect(nameOf(1, unchanging)).not.toBe(nameOf(2, unchanging));
  expect(nameOf(1, PULL)).toBe('warm');
  expect(nameOf(1, pulling(PULL.spec, { name: 'warm-{{date:MMdd}}' }).manifest)).toBe('warm-0301');
  expect(nameOf(1, pulling({ ...PULL.spec, completionPolicy: { type: 'Never' } }).manifest)).toBe('warm');
});

const BERLIN: any = { expression: 'cron(30 2 * * ? *)', timezone: 'Europe/Berlin' };

test.each([
  ['2030-03-01', '2030-03-01T01:30:00Z'],
  ['2030-03-31', '2030-03-31T01:00:00Z'],
  ['2030-07-01T02:30', '2030-07-01T00:30:00Z'],
  ['2030-07-01T02:30:00.5', '2030-07-01T00:30:00Z'],
  ['2030-07-01T02:30Z', '2030-07-01T02:30:00Z'],
  ['2030-07-01T02:30:00Z', '2030-07-01T02:30:00Z'],
  ['2030-07-01T02:30:00-04:00', '2030-07-01T06:30:00Z'],
])('a run for %s is for %s', (text, time) => {
  expect(RunRequest.parse({ time: text })).toEqual({ time: text });
  expect(requestedTime({ spec: BERLIN, status: {} } as any, text)).toBe(time);
});

test('what was due under the old expression stays due, and the new one holds from now on', () => {
  const status = { timing: BERLIN, nextRunTime: '2030-03-01T01:30:00Z' };
  expect(dueTimes({ ...BERLIN, expression: 'rate(2 hours)' }, status, Date.parse('2030-03-02T12:00Z'))).toMatchObject({
    due: [{ time: '2030-03-01T01:30:00Z' }, { time: '2030-03-02T01:30:00Z' }],
    status: { nextRunTime: '2030-03-02T14:00:00Z' },
  });
});

test('the oldest waiting runs are dropped first, and never one that was asked for', () => {
  expect(atMost(2, [{ time: 'a', request: 2 }, { time: 'b' }, { time: 'c' }]).dropped).toEqual([{ time: 'b' }]);
});
