import { expect } from 'vitest';
import { dmTask } from '../../../lib/kinds/index.ts';
import { scenario } from '../../harness/scenario.ts';
import { crash, createCertificates, uids } from '../dm-cluster/fixtures.ts';
import {
  clusterOf,
  cutover,
  DM,
  isStalled,
  prepare,
  readiness,
  reasons,
  SOURCE,
  sourceOf,
  syncing,
  TASK,
  taskOf,
  untilCutover,
  withSource,
} from './fixtures.ts';

scenario('a task outlives a change of leader, and an offline worker is no failure', async (world) => {
  const { migrations, mysql, tidb, sent } = await syncing(world, {}, { master: { replicas: 3 } });
  const former = (await world.get(DM))!.status.master!.leader!.name;
  const mendMaster = await crash(world, former);
  await world.untilReason(TASK, 'DMUnavailable');
  await world.untilReady(TASK);
  await world.untilResource(DM, ({ status }) => status.master?.leader?.name !== former);
  expect(world.transitions(DM).filter(({ reason }) => reason === 'LeaderChanged')).toMatchObject([
    { type: 'Action', message: expect.stringContaining(`leads, in place of ${former}`) },
  ]);
  mendMaster();

  await world.patch(TASK, { spec: { writesStopped: true } });
  await untilCutover(world, 'CaughtUp');
  const mendWorker = await crash(world, 'dm-dm-worker-0');
  const offline = await world.untilReason(TASK, 'WorkerOffline');
  expect([offline.status.phase, isStalled(offline), cutover(offline).status]).toEqual(['Sync', false, 'Unknown']);
  await world.advance(120);
  mysql.transactions += 100;
  mendWorker();
  await world.untilReady(TASK);
  await world.until(() => [...tidb.checkpoints.values()][0] === 5300);
  expect(reasons(world, TASK).filter((reason) => /Degraded|TaskLost/.test(reason))).toEqual([]);
  expect([sent('/start').length, migrations.unrepeatable]).toEqual([
    1,
    ['created the source billing-mysql', 'created the task billing'],
  ]);
});

scenario('mode all dumps, loads and then takes an edit that had to wait; mode full finishes', async (world) => {
  const { migrations, subtask, scheduler } = await withSource(world);
  migrations.pace.copySeconds = 30;
  const sources = [{ name: 'billing-mysql' }];
  await world.apply(taskOf({ mode: 'all', sources }));
  const dumping = await world.untilResource(
    TASK,
    ({ status }) => status.phase === 'Dump' && status.sources![0].percent! > 0,
  );
  expect(dmTask.progress!(dumping)!.text).toMatch(/^Dump: \d of 4 tables, \d+ of about 210000 rows$/);
  await world.patch(TASK, { spec: { threads: 4 } });
  const loading = await world.untilReason(TASK, 'Loading');
  expect(loading.status.conditions).toContainEqual(
    expect.objectContaining({ type: 'SpecApplied', reason: 'EditPending' }),
  );
  subtask().stage = 'Finished';
  await world.advance(40);
  expect((await world.get(TASK)).status).toMatchObject({ phase: 'Load', sources: [{ stage: 'Finished' }] });
  subtask().stage = 'Running';
  await world.untilReady(TASK);
  expect(subtask().task.source_config.incr_migrate_conf.repl_threads).toBe(4);

  const copy = await world.apply(taskOf({ mode: 'full', sources }, { name: 'copy' }));
  const { status }: any = await world.untilReady(copy);
  expect([status.phase, scheduler().tasks.get(status.taskName).wanted]).toEqual(['Finished', 'Stopped']);
});

scenario(
  'a source waits for its task, which goes without its target after five minutes, or at once without DM',
  async (world) => {
    const { tidb, scheduler } = await syncing(world);
    await world.untilReason(await world.tell('delete', SOURCE), 'InUse');
    await world.until(() => tidb.checkpoints.size);
    tidb.isUp = false;
    const since = Date.now();
    await world.untilGone(await world.tell('delete', TASK));
    expect(Math.floor((Date.now() - since) / 60_000)).toBe(5);
    await world.untilGone(SOURCE);
    expect([reasons(world, TASK).includes('CheckpointLeft'), tidb.checkpoints.size, scheduler().sources.size]).toEqual([
      true,
      1,
      0,
    ]);

    tidb.isUp = true;
    await world.apply(sourceOf());
    await world.untilReady(await world.apply(taskOf()));
    await world.untilGone(await world.tell('delete', DM), { seconds: 120 });
    for (const target of [TASK, SOURCE]) {
      await world.untilGone(await world.tell('delete', target), { seconds: 1 });
      expect(reasons(world, target)).toContain('LeftInDM');
    }
  },
);

scenario('the OpenAPI is asked for by name, and switching it on restarts only the masters', async (world) => {
  await prepare(world);
  await createCertificates(world, 'default', 'dm');
  await world.untilReady(await world.apply(clusterOf({ openAPI: null, tlsCluster: { enabled: true } })));
  const refused = await world.untilReason(await world.apply(sourceOf()), 'OpenApiDisabled');
  expect([isStalled(refused), readiness(refused).message]).toEqual([true, expect.stringContaining('spec.openAPI')]);

  const before = await uids(world);
  await world.patch(DM, { spec: { openAPI: false } });
  await world.untilReady(DM);
  expect(await uids(world)).toEqual(before);
  await world.patch(DM, { spec: { openAPI: true } });
  await world.untilReady(SOURCE);
  const after = await uids(world);
  expect(Object.keys(before).filter((pod) => before[pod] !== after[pod])).toEqual(['dm-dm-master-0']);

  const second = await world.apply(sourceOf({}, { name: 'second' }));
  expect((await world.untilReason(second, 'NoFreeWorker')).status.phase).toBe('Unbound');
});

scenario(
  "a task of dmctl's holds a source's change up, and the source's own task only for five minutes",
  async (world) => {
    const { scheduler } = await syncing(world);
    const [{ config }] = scheduler().tasks.values();
    scheduler().createTask({ ...config, name: 'by-hand' });
    scheduler().want('by-hand', 'Running');
    await world.patch(SOURCE, { spec: { user: 'replica' } });
    await world.untilReason(TASK, 'SourceUpdating');
    expect(readiness(await world.untilReason(SOURCE, 'TasksRunning')).message).toContain('by-hand');
    await world.untilReady(TASK, { seconds: 60 });

    scheduler().want('by-hand', 'Stopped');
    await world.untilReady(await world.tell('retry', SOURCE), { seconds: 120 });
    expect([...scheduler().sources.values()].map((source) => source.config.user)).toEqual(['replica']);
  },
);
