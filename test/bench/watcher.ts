// The built watcher in a process of its own, on a full shard: its memory, and its processor time at rest and under change.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { ROOT } from '../../infra/root.ts';
import { wipe } from '../../infra/testing/wipe.ts';
import * as builtin from '../../lib/kube/builtin.ts';
import { OWNER_ANNOTATION, OWNER_LABEL } from '../../lib/kube/marks.ts';
import { CLUSTERS_PER_SHARD as CLUSTERS, scopeId, watchKeys } from '../../lib/store/watch.ts';
import { MB_PER_CORE } from './prices.ts';
import { cpuSeconds, startStack } from './rig.ts';

const { ConfigMaps } = builtin;
/** Every Cluster leads to the one API server, so each of these is an object of all fifty. */
const OBJECTS = 200;
const REST_SECONDS = 60;
const TYPES = [
  'Namespaces',
  'Secrets',
  'ConfigMaps',
  'Services',
  'PersistentVolumeClaims',
  'ServiceAccounts',
  'Deployments',
  'DaemonSets',
  'StatefulSets',
  'Ingresses',
  'Jobs',
  'CronJobs',
  'PodDisruptionBudgets',
];

export async function measureWatcher(processes, plane, baseline: number) {
  const marks = (index) => ({
    labels: { [OWNER_LABEL]: 'uid' },
    annotations: { [OWNER_ANNOTATION]: `ServiceGroup default/group-${index % 50}` },
  });
  const names = Array.from({ length: OBJECTS }, (_, index) => ({ namespace: 'default', name: `object-${index}` }));
  await pMap(names, (name, index) => plane.kube.apply(ConfigMaps, { metadata: { ...name, ...marks(index) } }), {
    concurrency: 8,
  });
  const stack = await startStack(processes, plane, 'fast', { without: 'watch-clusters' });
  const clusters = ['bench', ...Array.from({ length: CLUSTERS - 1 }, (_, index) => `cluster-${index}`)];
  await pMap(clusters.slice(1), (name) => stack.register(name), { concurrency: 4 });
  const value = JSON.stringify(
    Object.entries<any>(builtin).flatMap(([name, type]) => (TYPES.includes(name) ? scopeId(type) : [])),
  );
  await stack.table.writeAll(
    clusters.map((name) => ({ ...watchKeys.needs(name, `${name}/ServiceGroup/default/group-0`), value })),
  );

  const bundle = join(ROOT, 'dist/bundles/watch-clusters/index.mjs');
  const child = fork(join(import.meta.dirname, '../harness/apart-function.ts'), ['watch-clusters', bundle], {
    execArgv: ['--max-old-space-size=218', '--max-semi-space-size=6'],
    env: stack.environment,
  });
  // It keeps 30 seconds back.
  child.send({ event: { Records: [{ messageId: 'start', body: '{"shard":0}' }] }, timeoutSeconds: REST_SECONDS + 55 });
  const ended = once(child, 'message');
  const spentBy = async (work) => {
    const before = cpuSeconds(bundle);
    await work();
    return cpuSeconds(bundle) - before;
  };
  const start = await spentBy(() => sleep(10_000));
  const states = await stack.table.getAll(clusters.map(watchKeys.state));
  const watches = states.reduce<number>((sum, state: any) => sum + JSON.parse(state.value).covered.length, 0);
  if (watches !== CLUSTERS * TYPES.length) throw new Error(`only ${watches} watches are sound`);
  const rest = await spentBy(() => sleep(REST_SECONDS * 1000));
  const busy = await spentBy(async () => {
    for (const name of names) await plane.kube.patch(ConfigMaps, name, { data: { changed: 'yes' } });
    await sleep(8000);
  });
  const [{ peakMiB }] = await ended;
  child.kill();
  await stack.stop();
  await wipe(plane, baseline, 'default');
  const share = (100 * rest) / REST_SECONDS / (256 / MB_PER_CORE);
  console.log(
    `\nOne watcher of ${CLUSTERS} clusters, ${watches} watches and ${CLUSTERS * OBJECTS} objects: ${peakMiB.toFixed(0)} MiB at its peak.`,
  );
  console.log(
    `Processor: ${start.toFixed(1)} s to start; at rest ${share.toFixed(1)}% of what 256 MB are given; ${((1000 * busy) / CLUSTERS / OBJECTS).toFixed(2)} ms for each change.`,
  );
}
