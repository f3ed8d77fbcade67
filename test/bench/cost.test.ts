// The monthly bill, from the requests that the real handlers make in the scenario harness.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { functionPlans } from '../../infra/stack/functions.ts';
import { ALARMS } from '../../infra/stack/monitoring.ts';
import { formatTable } from '../../lib/cli/print.ts';
import { readDocuments } from '../../lib/client/index.ts';
import { STACK_OPTIONS } from '../harness/plane.ts';
import { inWorld } from '../harness/scenario.ts';
import { pullJob } from '../scenario/image-list-pull-job/fixtures.ts';
import {
  type Cost,
  costOfReading,
  measured,
  meter,
  PRICE_OF_A_SECOND,
  priceOf,
  sizeOf,
  times,
  total,
} from './meter.ts';
import { ASSUMED, MONTH_SECONDS, PRICES } from './prices.ts';
import { cpuSecondsPerByte, fillCluster, LARGE } from './transfer.ts';
import { WATCH_FUNCTION } from '../../lib/api/stack.ts';
import { CLUSTERS_PER_SHARD } from '../../lib/store/watch.ts';
import { untilHourly } from '../scenario/engine/watch-fixtures.ts';

const example = (name): any => readDocuments(readFileSync(`examples/manifests/${name}.yaml`), name)[0].value;

const isWork = (caller) => caller !== 'sweep' && caller !== 'sync-cluster';
const perMonth = async (world, counts) =>
  times(MONTH_SECONDS / 900, await meter(world, counts, () => world.advance(900)));
const settled = (manifest) =>
  inWorld({}, async (world) => {
    await world.standIns.operators.seed();
    await world.untilReady(await world.apply(manifest));
    await world.advance(310);
    return perMonth(world, isWork);
  });

/** The bytes that a month of a large cluster's inventory reads, from one look that reads its pods and the six that follow. */
const largeInventory = () =>
  inWorld({ nodes: [] }, async (world) => {
    await fillCluster(world.plane);
    measured.cpuPerByte = await cpuSecondsPerByte(world.plane);
    const look = async (afterSeconds) => {
      const read = { wire: 0, json: 0, podJson: 0 };
      world.lambdas.interceptors.push(async (call, forward) => {
        if (call.service !== 'kube') return undefined;
        const reply: any = await forward();
        const { wire, json } = await sizeOf(world, call, reply);
        const scale = call.path.startsWith('/api/v1/pods') ? LARGE.pods / LARGE.podsMade : 1;
        read.wire += wire * scale;
        read.json += json * scale;
        if (scale > 1) read.podJson += json * scale;
        return reply;
      });
      world.jump(afterSeconds);
      await world.drain();
      world.lambdas.interceptors.pop();
      return read;
    };
    const full = await look(6 * 3600);
    const later: (typeof full)[] = [];
    while (later.length < 6) later.push(await look(330));
    expect(full.podJson).toBeGreaterThan(0);
    expect(later.filter(({ podJson, wire }) => podJson > 0 || wire === 0)).toEqual([]);
    const mean = (part) => later.reduce((sum, each) => sum + each[part], 0) / later.length;
    const plain = { wire: mean('wire'), json: mean('json') };
    const month = (part) => MONTH_SECONDS * (plain[part] / 300 + (full[part] - plain[part]) / (6 * 3600));
    const megabytes = (look) => `${(look.json / 1e6).toFixed(1)} MB of JSON in ${(look.wire / 1e6).toFixed(3)} MB`;
    process.stdout.write(
      [
        `\n${LARGE.pods} pods of ${Math.round(full.podJson / LARGE.pods)} bytes on ${LARGE.nodes} nodes`,
        `a look with pods: ${megabytes(full)}, ${(full.json * measured.cpuPerByte).toFixed(2)} CPU-seconds`,
        `the mean look without: ${megabytes(plain)}`,
        `a month: ${(month('wire') / 1e9).toFixed(2)} GB\n`,
      ].join('\n'),
    );
    return { wire: month('wire'), json: month('json') };
  });

/** A month of one watched group, of its Cluster, and of its shard's watcher, whose time is paid for whole. */
const watched = (manifest) =>
  inWorld({ cluster: { watch: true } }, async (world) => {
    await world.standIns.operators.seed();
    await untilHourly(world, await world.apply(manifest));
    await world.advance(60);
    const group = times(
      MONTH_SECONDS / 3600,
      await meter(
        world,
        (caller) => isWork(caller) && caller !== WATCH_FUNCTION,
        () => world.advance(3600),
      ),
    );
    const cluster = await perMonth(world, (caller) => caller === 'sync-cluster');
    world.lambdas.watchers.tickEveryMs = 3000;
    const prices = { shard: 0, cluster: 0 };
    world.lambdas.interceptors.push(async (call, forward) => {
      if (call.caller !== WATCH_FUNCTION) return undefined;
      const reply = await forward();
      const isShards = call.body.includes('{"S":"#watch"}');
      // A full shard's members take two read units; a cluster's needs, with fifty groups', three.
      prices[isShards ? 'shard' : 'cluster'] +=
        priceOf(call, reply, undefined) * (call.operation === 'Query' ? (isShards ? 2 : 3) : 1);
      return reply;
    });
    const bytesBefore = world.plane.gateway.watchedBytes;
    await world.advance(1800);
    const watches = (await world.stored({ kind: 'Cluster', name: 'test' })).status.watch.covered.length;
    // This server sends no bookmarks; one that does sends each watch one a minute, and moves the checkpoint each time.
    const bytes = world.plane.gateway.watchedBytes - bytesBefore + 30 * watches * ASSUMED.bookmarkBytes;
    const perHalfHour = MONTH_SECONDS / 1800;
    return {
      group,
      cluster: total(cluster, times(perHalfHour, [prices.cluster + 30 * PRICES.writeUnit, bytes])),
      watcher: [MONTH_SECONDS * PRICE_OF_A_SECOND * ASSUMED.watcherOverlap + perHalfHour * prices.shard, 0] as Cost,
    };
  });

test('the monthly bill', async () => {
  const large = await largeInventory();
  const [sweep, cluster] = await inWorld({}, async (world) => [
    await perMonth(world, (caller) => caller === 'sweep'),
    await perMonth(world, (caller) => caller === 'sync-cluster'),
  ]);
  const polls = functionPlans(STACK_OPTIONS)
    .flatMap(({ queues }) => queues)
    .reduce(
      (sum, name) =>
        sum +
        ASSUMED.idlePollsPerMonth * (name.endsWith('.fifo') ? PRICES.fifoQueueRequest : PRICES.standardQueueRequest),
      0,
    );
  const idle =
    sweep[0] +
    (MONTH_SECONDS / 60) * PRICES.scheduleFiring +
    polls +
    ALARMS.length * PRICES.alarmMonth +
    PRICES.metricMonth;
  const pull = await settled(pullJob({ completionPolicy: { type: 'Never' } }));
  const group = await settled(example('service-group'));
  const onWatch = await watched(example('service-group'));
  const dm = await settled(example('dm-cluster'));
  const hourLongImport = await inWorld({}, async (world) => {
    await world.standIns.lightning.seed();
    world.standIns.lightning.secondsPerTask = 3600;
    const started = Date.now();
    const cost = await meter(world, isWork, async () =>
      world.untilReady(await world.apply(example('import')), { seconds: 7200 }).then(() => world.advance(60)),
    );
    expect((Date.now() - started) / 3_600_000).toBeCloseTo(1, 0);
    return cost;
  });
  const everyMetric = (STACK_OPTIONS.kinds.flatMap(({ steps }) => Object.keys(steps)).length + 6) * PRICES.metricMonth;

  const rows: [string, Cost][] = [
    ['idle stack', [idle, 0]],
    ['  of which polling idle queues', [polls, 0]],
    ['one Cluster', cluster],
    [`one Cluster of ${LARGE.pods} pods`, total([cluster[0], 0], costOfReading(large))],
    ['one settled pull job', pull],
    ['one settled ServiceGroup', group],
    ['one settled DMCluster', dm],
    ['one hour-long import (once)', hourLongImport],
    ['every other metric, if in constant use', [everyMetric, 0]],
    ['100 clusters of 50 ServiceGroups', total([idle + everyMetric, 0], times(100, total(cluster, times(50, group))))],
    ['one watched Cluster', onWatch.cluster],
    ['one settled ServiceGroup on it', onWatch.group],
    ['one watcher', onWatch.watcher],
    [
      '100 watched clusters of 50 ServiceGroups',
      total(
        [idle + everyMetric, 0],
        times(Math.ceil(100 / CLUSTERS_PER_SHARD), onWatch.watcher),
        times(100, total(onWatch.cluster, times(50, onWatch.group))),
      ),
    ],
  ];
  const cells = rows.map(([what, [dollars, bytes]]) => [
    what,
    ...[dollars, bytes / 1e9, dollars + bytes * PRICES.transferByte].map((figure) => figure.toPrecision(3)),
  ]);
  process.stdout.write(`\n${formatTable(['WHAT', 'USD A MONTH', 'GB', 'USD WITH TRANSFER'], cells)}\n`);
  expect(rows.filter(([, [dollars]]) => !(dollars > 0))).toEqual([]);
  expect(large.wire).toBeLessThan(3e9);
});
