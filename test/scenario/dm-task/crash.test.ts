import { expect } from 'vitest';
import { crashTested } from '../../harness/scenario.ts';
import {
  BY_PROXY,
  clusterOf,
  importingTaskOf,
  importOf,
  prepare,
  setPassword,
  SOURCE,
  sourceOf,
  TASK,
  untilCutover,
} from './fixtures.ts';

crashTested('a migration is started, edited, given new passwords, cut over and deleted', BY_PROXY, async (world) => {
  // DMCluster and Import have crash tests of their own.
  const { killer } = world.lambdas;
  const isOurs = ({ caller }: any) => caller === 'sync-dm-task' || caller === 'sync-dm-source';
  world.lambdas.killer = undefined;
  const { migrations, mysql, tidb, subtask, sent } = await prepare(world);
  for (const target of [await world.apply(clusterOf()), await world.apply(importOf())]) await world.untilReady(target);
  world.lambdas.killer = killer && {
    ...killer,
    at: (call: any, index) => (isOurs(call) ? killer.at(call, index) : undefined),
  };
  // The soak takes the places to kill at from this list.
  const { calls, interceptors } = world.lambdas;
  calls.length = 0;
  interceptors.push((call) => {
    if (!isOurs(call) && calls.includes(call)) calls.splice(calls.indexOf(call), 1);
    return undefined;
  });

  let reached = 0;
  const checkpointNeverFalls = () => {
    const [checkpoint = 0] = tidb.checkpoints.values();
    expect(checkpoint).toBeGreaterThanOrEqual(reached);
    reached = checkpoint;
  };
  world.watchers.push(checkpointNeverFalls);
  await world.apply(importingTaskOf());
  await world.apply(sourceOf());
  await world.untilReady(TASK);

  await setPassword(world, 'tidb', (tidb.password = 'second-tidb-secret'));
  await world.untilReady(await world.patch(TASK, { spec: { threads: 4 } }));
  await setPassword(world, 'mysql', (mysql.password = 'second-mysql-secret'));
  await world.tell('reconcile', SOURCE);
  await world.until(() => subtask()?.source.password === mysql.password && subtask().stage === 'Running');
  mysql.transactions = 6000;
  await world.patch(TASK, { spec: { writesStopped: true } });
  await untilCutover(world, 'CaughtUp');
  const { target_config, source_config } = subtask().task;
  const checkpoints = [...tidb.checkpoints.values()];

  world.watchers.length = 0;
  await world.tell('delete', SOURCE);
  await world.tell('delete', TASK);
  const starts = sent('/start').length;
  for (const target of [TASK, SOURCE]) await world.untilGone(target);
  expect(sent('/start')).toHaveLength(starts);
  expect(migrations.unrepeatable).toEqual([
    'created the source billing-mysql',
    'created the task billing',
    'deleted the source billing-mysql',
    'deleted the task billing',
    'dropped the checkpoint of billing',
  ]);
  expect([checkpoints, target_config.password, source_config.incr_migrate_conf.repl_threads]).toEqual([
    [6000],
    tidb.password,
    4,
  ]);

  for (const target of [
    { kind: 'Import', name: 'billing' },
    { kind: 'DMCluster', name: 'dm' },
  ])
    await world.untilGone(await world.tell('delete', target));
});
