import * as fc from 'fast-check';
import { expect } from 'vitest';
import { sequenceTested } from '../../harness/sequences.ts';
import { BY_PROXY, clusterOf, prepare, readiness, SOURCE, sourceOf, TASK, taskOf, withSource } from './fixtures.ts';

const inDm = (world, what: 'tasks' | 'sources'): any[] =>
  [...world.standIns.migrations.schedulers.values()].flatMap((scheduler) => [...scheduler[what].values()]);

sequenceTested('DMTask', {
  ...BY_PROXY,
  manifests: fc
    .record({
      threads: fc.constantFrom(4, 16),
      paused: fc.constantFrom(false, false, true),
      writesStopped: fc.boolean(),
      tables: fc.constantFrom<object[]>(
        [{ schema: 'billing' }],
        [{ schema: 'billing', ignoreEvents: ['drop table'] }],
        [],
      ),
    })
    .map((spec) => taskOf(spec)),
  prepare: withSource,
  quickRuns: 1,
  isSettled: (task) => ['Syncing', 'TaskPaused'].includes(readiness(task).reason),
  async check(world) {
    const spec = (await world.get(TASK as any))?.spec as any;
    const loaded = inDm(world, 'sources').flatMap(({ subtasks }) => [...subtasks.values()]);
    expect(inDm(world, 'tasks').map(({ wanted }) => wanted)).toEqual(spec ? [spec.paused ? 'Stopped' : 'Running'] : []);
    // A paused worker reads its settings when it resumes.
    const configs = spec?.paused ? inDm(world, 'tasks').map(({ config }) => config) : loaded.map(({ task }) => task);
    expect(
      configs.map((task) => [task.source_config.incr_migrate_conf.repl_threads, 'binlog_filter_rule' in task]),
    ).toEqual(spec ? [[spec.threads, 'ignoreEvents' in spec.tables[0]]] : []);
  },
});

sequenceTested('DMSource', {
  ...BY_PROXY,
  manifests: fc
    .record({ user: fc.constantFrom('dm', 'replica'), port: fc.constantFrom(3306, 3307, 0), gtid: fc.boolean() })
    .map((spec) => sourceOf(spec)),
  async prepare(world) {
    await prepare(world);
    await world.untilReady(await world.apply(clusterOf()));
  },
  quickRuns: 1,
  async check(world) {
    const spec = (await world.get(SOURCE as any))?.spec as any;
    expect(inDm(world, 'sources').map(({ config }) => [config.user, config.port, config.enable_gtid])).toEqual(
      spec ? [[spec.user, spec.port, spec.gtid]] : [],
    );
  },
});
