import { expect } from 'vitest';
import { PASSWORDS } from '../../../infra/sandbox/stand-ins/dm-task/seed.ts';
import { Pods } from '../../../lib/kube/builtin.ts';
import { scenario } from '../../harness/scenario.ts';
import {
  duringNextStep,
  everythingKept,
  isStalled,
  problemsOf,
  readiness,
  reasons,
  setPassword,
  SOURCE,
  sourceOf,
  syncing,
  TASK,
  taskOf,
  withSource,
} from './fixtures.ts';

const threadsOf = (subtask) => subtask().task.source_config.incr_migrate_conf.repl_threads;

scenario('a pause keeps the checkpoint, and an edit reaches a worker that restarted meanwhile', async (world) => {
  const { mysql, tidb, subtask, migrations, sent } = await syncing(world, { safeModeFor: '10m' });
  await world.until(() => [...tidb.checkpoints.values()][0] === 5200);
  await world.patch(TASK, { spec: { paused: true } });
  await world.untilPhase(TASK, 'Paused');
  Object.assign(mysql, { transactions: 6000, hasPurged: true });
  await world.kube.delete(
    Pods,
    (await world.kube.get(Pods, { namespace: 'default', name: 'dm-dm-worker-0' }))!.metadata,
  );
  await world.untilResource(TASK, ({ status }) => status.sources?.[0].stage === 'Stopped');
  expect((await world.command({ action: 'retry', ...world.client.resolve(TASK) })).problems![0].message).toContain(
    'paused',
  );

  await world.patch(TASK, {
    spec: { threads: 4, tables: [{ schema: 'billing', table: 'invoices', ignoreEvents: ['drop table'] }] },
  });
  await world.untilReason(TASK, 'TaskPaused');
  expect([...tidb.checkpoints.values()]).toEqual([5200]);
  await world.patch(TASK, { spec: { paused: false } });
  await world.untilReady(TASK);
  expect(threadsOf(subtask)).toBe(4);
  expect(sent('/start').map(({ body }) => body)).toEqual([{ safe_mode_time_duration: '10m' }, {}]);
  expect(migrations.unrepeatable).toEqual(['created the source billing-mysql', 'created the task billing']);
});

scenario('an edit that DM cannot take is refused, and the task runs on', async (world) => {
  const { mysql, subtask, requests } = await syncing(world);
  await world.untilResource(await world.tell('reconcile', SOURCE), ({ status }) => status.tasks?.length);
  requests.length = 0;
  expect(await problemsOf(world, taskOf({ target: { host: 'other' } }))).toEqual([
    expect.stringMatching(/^spec.target.host: cannot change/),
  ]);
  expect(await problemsOf(world, taskOf({ tables: [{ schema: 'billing' }, { schema: 'crm' }] }))).toEqual([
    expect.stringMatching(/^spec.tables\[1\]: adds crm/),
  ]);
  expect(await problemsOf(world, sourceOf({ host: 'other' }))).toEqual([
    expect.stringMatching(/^spec.host: cannot change/),
  ]);
  expect(requests.filter(({ method }) => method !== 'GET')).toEqual([]);

  mysql.binlogFormat = 'MIXED';
  await world.patch(TASK, { spec: { threads: 4 } });
  expect(readiness(await world.untilReason(TASK, 'EditRefused')).message).toContain('binlog_format is MIXED');
  await world.advance(60);
  expect([subtask().stage, threadsOf(subtask), requests.filter(({ method }) => method === 'PUT').length]).toEqual([
    'Running',
    16,
    1,
  ]);
  mysql.binlogFormat = 'ROW';
  await world.untilReady(await world.tell('retry', TASK));
  expect(threadsOf(subtask)).toBe(4);
});

scenario(
  'an error is Degraded, then Stalled, and only a retry starts the task again; a lost task stays lost',
  async (world) => {
    const { mysql, tidb, sent, scheduler } = await syncing(world);
    Object.assign(mysql, { transactions: 6000 });
    tidb.rejects = 5500;
    const degraded = await world.untilReason(TASK, 'Degraded');
    expect([isStalled(degraded), degraded.status.sources![0].error]).toEqual([
      false,
      expect.stringContaining("Duplicate entry '5500'"),
    ]);
    const since = Date.now();
    await world.untilResource(TASK, isStalled);
    expect(Math.floor((Date.now() - since) / 60_000)).toBe(10);
    expect(sent('/start')).toHaveLength(1);
    tidb.rejects = undefined;
    const { status } = await world.untilReady(await world.tell('retry', TASK));

    scheduler().abandonTask(status.taskName);
    expect(readiness(await world.untilPhase(TASK, 'Failed')).reason).toBe('TaskLost');
    expect((await world.command({ action: 'retry', ...world.client.resolve(TASK) })).result).toBe('Rejected');
    await world.untilReason(await world.patch(TASK, { spec: { threads: 2 } }), 'TaskLost');
    expect(sent('/tasks')).toHaveLength(1);
  },
);

scenario('new passwords reach the worker, a wrong one stops nothing, and none is stored or logged', async (world) => {
  const { mysql, tidb, subtask, sent } = await syncing(world);
  await setPassword(world, 'mysql', 'mistyped-secret\n');
  const refused = await world.untilReason(SOURCE, 'ConnectionFailed');
  expect(readiness(refused).message).toMatch(/Access denied for user 'dm' with \[redacted\].*ends with a line break/);
  expect(sent('/stop')).toEqual([]);

  await setPassword(world, 'mysql', (mysql.password = 'second-mysql-secret'));
  await world.tell('reconcile', SOURCE);
  await world.until(() => subtask()?.source.password === mysql.password && subtask().stage === 'Running');
  await world.untilReady(TASK);

  tidb.password = 'second-tidb-secret';
  await world.untilReason(TASK, 'Degraded');
  await setPassword(world, 'tidb', tidb.password);
  await world.until(() => subtask()?.task.target_config.password === tidb.password);
  await world.untilReady(TASK);
  expect(
    [SOURCE, TASK].map((target) => reasons(world, target).filter((reason) => reason === 'WorkerRestarted').length),
  ).toEqual([1, 1]);
  for (const password of [...Object.values(PASSWORDS), 'mistyped-secret', mysql.password, tidb.password])
    expect(everythingKept(world).includes(password), password).toBe(false);
});

scenario(
  'a task that has never run takes any edit, and is not started once its deletion is accepted',
  async (world) => {
    const { mysql, scheduler, sent } = await withSource(world);
    Object.assign(mysql, { binlogFormat: 'MIXED', version: '9.1.0' });
    const failed = await world.untilReason(await world.apply(taskOf({ paused: true })), 'PrecheckFailed');
    expect([readiness(failed).message, scheduler().tasks.size]).toEqual([
      'mysql_binlog_format: binlog_format is MIXED, and should be ROW',
      0,
    ]);
    const { length } = world.transitions(TASK);
    await world.advance(250);
    expect([world.transitions(TASK).length, sent('/tasks').length]).toEqual([length, 3]);

    await world.patch(TASK, { spec: { ignoreChecks: ['binlog_format'] } });
    expect((await world.untilPhase(TASK, 'Paused')).status.warnings).toEqual([
      'mysql_version: version 9.1.0 is untested',
    ]);
    await world.patch(TASK, { spec: { target: { host: 'other' } } });
    const { status } = await world.untilPhase(TASK, 'Paused');
    expect(scheduler().tasks.get(status.taskName).config.target_config.host).toBe('other');

    await world.patch(TASK, { spec: { paused: false } });
    duringNextStep(world, { action: 'delete', ...world.client.resolve(TASK) });
    await world.untilGone(TASK);
    expect([sent('/start'), scheduler().tasks.size]).toEqual([[], 0]);
  },
);
