import { expect } from 'vitest';
import { PASSWORDS } from '../../../infra/sandbox/stand-ins/dm-task/seed.ts';
import { dmTask } from '../../../lib/kinds/index.ts';
import { Pods } from '../../../lib/kube/builtin.ts';
import { scenario } from '../../harness/scenario.ts';
import {
  cutover,
  everythingKept,
  EXAMPLE,
  FROM,
  prepare,
  sourceOf,
  TASK,
  taskOf,
  untilCutover,
  withSource,
} from './fixtures.ts';

const GTID = '7d1e0c52-5a10-11f0-9b7e-0242ac110002';

scenario(
  "the example, applied backwards, follows from the dump's position, cuts over and deletes cleanly",
  async (world) => {
    const { migrations, mysql, tidb, scheduler, sent } = await prepare(world);
    migrations.pace.transactionsPerSecond = 40;
    const targets: any[] = [];
    for (const manifest of EXAMPLE.toReversed()) targets.unshift(await world.apply(manifest));

    const task = await world.untilReady(TASK);
    expect(task.status).toMatchObject({
      phase: 'Sync',
      sources: [{ name: 'billing-mysql', unit: 'Sync', worker: 'dm-dm-worker-0' }],
    });
    expect(task.status.lagSeconds).toBeGreaterThan(1000);
    expect(sent('/tasks').map(({ body }) => body.task.source_config.source_conf)).toMatchObject([
      [{ binlog_name: 'binlog.000042', binlog_pos: 1570, binlog_gtid: `${GTID}:1-900` }],
    ]);
    const imported: any = await world.get(targets[2]);
    expect(task.status.startTime! >= imported.status.completionTime).toBe(true);
    expect(cutover(task)).toMatchObject({ status: 'False', reason: 'WritesNotStopped' });

    mysql.transactions = 6000;
    await world.patch(TASK, { spec: { writesStopped: true } });
    await untilCutover(world, 'CatchingUp');
    const caughtUp = await untilCutover(world, 'CaughtUp');
    expect([...tidb.checkpoints.values()]).toEqual([6000]);
    expect(dmTask.describe!(caughtUp, new Map())[1].rows).toEqual([
      ['billing-mysql', 'start', 'binlog.000042:1570', `${GTID}:1-900`],
      ['billing-mysql', 'cutover', 'binlog.000068:170', `${GTID}:1-6000`],
    ]);
    await world.advance(40);
    const { unit, points }: any = (await world.client.details(caughtUp)).get('samples');
    expect([unit, points[0][1] > 1000, points.at(-1)[1]]).toEqual(['seconds', true, 0]);

    // In the file's order, so the DMCluster is told first.
    for (const target of targets) await world.tell('delete', target);
    for (const target of targets) await world.untilGone(target);
    expect([scheduler().tasks.size, scheduler().sources.size, tidb.checkpoints.size]).toEqual([0, 0, 0]);
    expect(await world.kube.list(Pods, { namespace: 'default' })).toEqual([]);
    expect(
      targets
        .flatMap((target) => world.transitions(target))
        .flatMap(({ conditions = [] }) => conditions)
        .filter(({ type }) => type === 'Stalled'),
    ).toEqual([]);
    for (const password of Object.values(PASSWORDS)) expect(everythingKept(world)).not.toContain(password);
  },
);

scenario('cutover waits for every source, also with no lag and with a schema change pending', async (world) => {
  const { migrations } = await withSource(world, { worker: { replicas: 2 } });
  const second = Object.assign(migrations.databases.at('second.example'), { blocksAt: 5200 });
  await world.apply(sourceOf({ host: 'second.example', gtid: false }, { name: 'second' }));
  const sources = ['billing-mysql', 'second'].map((name) => ({ name, from: FROM }));
  migrations.pace.checkpointSeconds = 90;
  await world.apply(taskOf({ sources, shardMode: 'pessimistic', writesStopped: true }));
  const noLag = await world.untilResource(
    TASK,
    ({ status }) => status.sources?.[1].blockedBy && status.lagSeconds === 0,
  );
  expect(cutover(noLag).reason).toBe('CatchingUp');
  expect(cutover(await untilCutover(world, 'SchemaChangePending')).message).toContain(
    'second waits for other shards: ALTER TABLE',
  );
  second.blocksAt = undefined;
  await untilCutover(world, 'CaughtUp');

  // Writes went on after all, and the field is cleared and set again before any step has looked.
  second.transactions += 50;
  await world.client.send(
    [false, true].map((writesStopped) => ({
      action: 'patch',
      ...world.client.resolve(TASK),
      patch: { spec: { writesStopped } },
    })),
  );
  const again = await world.untilResource(TASK, ({ metadata }) => metadata.generation === 3);
  expect(cutover(again)).toMatchObject({
    status: 'False',
    message: expect.stringContaining('must reach binlog.000064:870'),
  });
});
