import { writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { SCHEDULED_TIME } from '../../../infra/stack/names.ts';
import { SCHEDULE_ARN, scheduleResources } from '../../../infra/stack/schedules.ts';
import { kinds } from '../../../lib/kinds/index.ts';
import { awsError, kubeError } from '../../harness/gateway.ts';
import { scenario } from '../../harness/scenario.ts';
import { scratchDirectory } from '../../harness/shell.ts';
import { pullJob } from '../image-list-pull-job/fixtures.ts';
import { jumpTo, messagesOf, PULL, run, runsOf, scheduleOf, timesOf, untilSuccess } from './fixtures.ts';

const night = (day) => `2030-03-${String(day).padStart(2, '0')}T02:30:00Z`;

/** Keeps runs from finishing until the returned function is called. */
function holdRuns(world) {
  world.lambdas.interceptors.push(({ service, writes }) =>
    service === 'kube' && writes ? kubeError(403, 'forbidden') : undefined,
  );
  return () => world.lambdas.interceptors.pop();
}

scenario(
  'each run under a fixed name does its work, the oldest go, and the timer is kept and removed',
  async (world) => {
    jumpTo(world, '2030-03-01T02:20:00Z');
    const target = await world.apply(scheduleOf({ maxKept: 2 }));
    expect((await world.untilReady(target)).status).toMatchObject({ phase: 'Scheduled', nextRunTime: night(1) });
    const { schedules } = world.lambdas.scheduler;
    expect([...schedules.values()]).toMatchObject([
      { ScheduleExpression: 'cron(30 2 * * ? *)', Target: { Input: '{"wake":"test/Schedule/default/nightly"}' } },
    ]);
    await untilSuccess(world, target, night(1));

    // With every other message lost, EventBridge alone starts the run.
    world.lambdas.queues.purgeStepQueues();
    jumpTo(world, night(2));
    await world.drain();
    expect(timesOf(await runsOf(world))).toEqual([night(1), night(2)]);
    await untilSuccess(world, target, night(2));

    schedules.clear();
    jumpTo(world, night(3));
    const { status } = await untilSuccess(world, target, night(3));
    await world.until(async () => (await runsOf(world)).length === 2);
    const runs = await runsOf(world);
    expect(runs.map(({ spec, status: { phase } }) => [spec.images, phase])).toEqual([
      [['app:2030-03-02'], 'Succeeded'],
      [['app:2030-03-03'], 'Succeeded'],
    ]);
    expect(status.lastRun).toMatchObject({ name: runs[1].metadata.name, state: 'Completed' });
    expect([Object.keys(status).includes('queue'), schedules.size]).toEqual([false, 1]);

    // The first night's run is gone, and is still known.
    expect((await run(world, target, { time: '2030-03-01' })).problems[0].message).toContain('has completed');
    await run(world, target, { time: '2030-02-27' });
    await run(world, target, { time: '2030-03-03T02:30', again: true });
    await world.until(() => messagesOf(world, target, 'RunCompleted').length === 5);
    await world.until(async () => (await runsOf(world)).length === 2);
    expect(timesOf(await runsOf(world))).toEqual(['2030-02-27T02:30:00Z', night(3)]);

    await world.untilGone(await world.tell('delete', target));
    expect([schedules.size, (await runsOf(world)).length]).toEqual([0, 2]);
  },
);

scenario('an overlapping run waits or is skipped, and a pause loses nothing', async (world) => {
  jumpTo(world, '2030-03-01T02:29:00Z');
  const release = holdRuns(world);
  const waits = await world.apply(scheduleOf());
  const skips = await world.apply(scheduleOf({ onOverlap: 'Skip' }, { name: 'skips' }));
  await world.advance(70);
  jumpTo(world, night(2));
  expect((await world.untilResource(waits, ({ status }) => status.waiting === 1)).status.active).toHaveLength(1);
  await world.drain();
  expect(messagesOf(world, skips, 'RunSkipped')).toEqual([expect.stringContaining(night(2))]);
  release();
  await untilSuccess(world, waits, night(2));
  await untilSuccess(world, skips, night(1));

  for (const target of [waits, skips]) await world.untilPhase(await world.tell('pause', target), 'Paused');
  jumpTo(world, night(4));
  await world.untilResource(waits, ({ status }) => status.waiting === 2);
  expect(await runsOf(world)).toHaveLength(2);
  for (const target of [waits, skips]) await untilSuccess(world, await world.tell('resume', target), night(4));
  expect(timesOf(await runsOf(world))).toEqual([1, 2, 3, 4].map(night));
  expect(timesOf(await runsOf(world, 'skips'))).toEqual([1, 4].map(night));
});

const SHOP = { senders: ['AROASHOP'], namespaces: ['default'], kinds: ['ImageListPullJob'] };
const ADMIN = { senders: ['TESTER'] };

scenario("runs have the rights of the Schedule's author", { cluster: { access: [SHOP, ADMIN] } }, async (world) => {
  jumpTo(world, '2030-03-01T02:29:00Z');
  const apply = (manifest) => world.command({ action: 'apply', manifest }, 'AROASHOP');
  const group = { kind: 'Import', spec: { clusterName: 'shop', source: { uri: 's3://dumps/' } } };
  expect((await apply(scheduleOf({ manifest: group }))).problems[0].message).toContain('kind "Import" is not allowed');
  const { resource: target } = await apply(scheduleOf());
  expect((await run(world, target, {}, 'AROAOTHER')).result).toBe('Rejected');

  const cluster = { kind: 'Cluster', name: 'test' };
  await world.patch(cluster, { spec: { access: [ADMIN] } });
  await world.tell('reconcile', target);
  const { status } = await world.untilReason(target, 'RunRejected');
  expect(status.conditions[0].message).toContain('sender AROASHOP has no access');
  await world.patch(cluster, { spec: { access: [SHOP, ADMIN] } });
  await untilSuccess(world, target, night(1));
  const [first] = await runsOf(world);
  expect(world.transitions({ kind: first.kind, name: first.metadata.name })[0].command.sender).toBe('AROASHOP');
});

scenario('a run that expires before it is looked at has still completed, or failed', async (world) => {
  jumpTo(world, '2030-03-01T02:29:00Z');
  const brief = (image) => ({
    ...PULL,
    spec: {
      ...PULL.spec,
      images: [image],
      pullPolicy: { backoffLimit: 0 },
      completionPolicy: { ttlSecondsAfterFinished: 0 },
    },
  });
  const target = await world.apply(scheduleOf({ manifest: brief('app:1') }));
  await untilSuccess(world, target, night(1));
  await world.apply(scheduleOf({ manifest: brief('app:missing') }));
  await world.drain();
  jumpTo(world, night(2));
  await world.until(() => messagesOf(world, target, 'RunFailed').length > 0);
  expect(messagesOf(world, target, 'RunDeleted')).toEqual([]);
});

scenario('with Skip, a standing resource gets only the latest of the times that were missed', async (world) => {
  jumpTo(world, '2030-03-01T02:29:00Z');
  const manifest = { ...PULL, spec: { ...PULL.spec, completionPolicy: { type: 'Never' } } };
  const target = await world.apply(scheduleOf({ manifest, onOverlap: 'Skip' }));
  await untilSuccess(world, target, night(1));
  jumpTo(world, night(4));
  await untilSuccess(world, target, night(4));
  expect(messagesOf(world, target, 'RunStarted')).toHaveLength(2);
});

scenario('a resource that keeps running is changed in place, also while EventBridge is down', async (world) => {
  jumpTo(world, '2030-03-01T02:29:00Z');
  world.lambdas.interceptors.push(({ service }) =>
    service === 'scheduler' ? awsError('AccessDenied', 403) : undefined,
  );
  const manifest = { ...PULL, spec: { ...PULL.spec, completionPolicy: { type: 'Never' } } };
  const target = await world.apply(scheduleOf({ manifest, maxKept: 1 }));
  await untilSuccess(world, target, night(1));
  jumpTo(world, night(2));
  const { status } = await untilSuccess(world, target, night(2));
  expect(await runsOf(world)).toMatchObject([{ metadata: { name: 'warm' }, spec: { images: ['app:2030-03-02'] } }]);
  expect(status.conditions[0]).toMatchObject({ type: 'Ready', status: 'False', reason: 'StepFailed' });
});

scenario(
  "the stack's file takes over from the last release's schedules, with no time lost or run twice",
  async (world) => {
    const { schedules } = world.lambdas.scheduler;
    const manifest = (name) => pullJob({ parallelism: 3 }, { name: undefined, generateName: `${name}-` });
    const fireOld = (name, time) =>
      world.command({ id: `${name}-${time}`, action: 'apply', schedule: { name, time }, manifest: manifest(name) });
    const file = `${scratchDirectory()}/schedules.yaml`;
    const entries = { both: 'cron(30 2 * * ? *)', neither: 'cron(30 2 * * ? *)', daily: 'rate(1 day)' };
    writeFileSync(
      file,
      Object.entries(entries)
        .map(([name, expression]) => JSON.stringify({ name, expression, cluster: 'test', manifest: manifest(name) }))
        .join('\n---\n'),
    );
    jumpTo(world, '2030-02-28T14:00:00Z');
    await world.untilReady((await fireOld('daily', '2030-02-28T14:00:00Z')).resource);

    // Deployed just before 02:30, and first applied just after.
    const deployedAt = Date.parse('2030-03-01T02:29:50Z');
    jumpTo(world, '2030-03-01T02:30:20Z');
    await fireOld('both', night(1));
    for (const { Properties } of Object.values<any>(scheduleResources(kinds, file))) {
      const key = `lullplane-sandbox-file/${Properties.Name}`;
      schedules.set(key, { ...Properties, CreationDate: deployedAt / 1000 });
      const arn = `arn:aws:scheduler:us-east-1:123456789012:schedule/${key}`;
      await world.command(
        JSON.parse(Properties.Target.Input.replace(SCHEDULE_ARN, arn).replace(SCHEDULED_TIME, 'now')),
      );
    }
    for (const name of ['both', 'neither']) await untilSuccess(world, { kind: 'Schedule', name }, night(1));
    for (const name of Object.keys(entries)) expect([name, (await runsOf(world, name)).length]).toEqual([name, 1]);
    expect((await world.get({ kind: 'Schedule', name: 'daily' })).status.nextRunTime).toBe('2030-03-01T14:00:00Z');

    for (const key of schedules.keys()) if (key.includes('-file/both')) schedules.delete(key);
    await world.untilGone({ kind: 'Schedule', name: 'both' });
    expect([schedules.size, (await runsOf(world, 'both')).length]).toEqual([4, 1]);
  },
);
