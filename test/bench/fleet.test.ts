// One release of three resources to many clusters. The Rollout's bundle, intake, the engine and the table are real.
// Two cores cannot hold the clusters: each is a copy of one Cluster's item, and each child's step reports Ready unseen.
import { expect, test } from 'vitest';
import { clusterRef, keyOf } from '../../lib/api/resource.ts';
import { formatTable } from '../../lib/cli/print.ts';
import { rollout, serviceGroup } from '../../lib/kinds/index.ts';
import { defineStack, defineStep, ready } from '../../lib/kit/index.ts';
import { itemKeys } from '../../lib/store/items.ts';
import { runApart } from '../harness/apart.ts';
import { harnessOf } from '../harness/scenario.ts';
import { group, service } from '../scenario/service-group/fixtures.ts';
import { meter } from './meter.ts';

const STEP = 'sync-service-group';
const reportReady = async () => ({ phase: 'Healthy', health: ready('Healthy', ''), status: {}, next: 'done' as const });
const unseen: any = {
  ...serviceGroup,
  steps: { [STEP]: { ...serviceGroup.steps[STEP], load: async () => [defineStep(unseen, STEP, reportReady)] } },
};
const { inWorld } = harnessOf(defineStack({ kinds: [unseen, rollout] }), { roleAllows: undefined });

const manifest = {
  kind: 'Rollout',
  metadata: { name: 'shop' },
  spec: {
    resources: ['store', 'api', 'web'].map((name) => group([service(name)], {}, { name })),
    stages: ['canary', 'prod'].map((name) => ({
      name,
      clusterSelector: { matchLabels: { ring: name } },
      maxConcurrent: '25%',
    })),
  },
};

const release = (clusters: number) =>
  inWorld({}, async (world) => {
    const { table } = world.lambdas.database;
    const original: any = await table.get(itemKeys.resource(keyOf(clusterRef('test'))));
    const copies = Array.from({ length: clusters }, (_, index) => {
      const ring = index < clusters / 25 ? 'canary' : 'prod';
      const metadata = { name: `${ring}-${index}`, labels: { ring } };
      const stored = JSON.stringify({ ...JSON.parse(original.manifest), metadata });
      return { ...original, ...itemKeys.resource(keyOf(clusterRef(metadata.name))), manifest: stored };
    });
    await table.writeAll(copies);
    const checkMemory = runApart(world, ['sync-rollout']);
    const moments = { lastReady: 0, firstWrite: 0 };
    world.lambdas.interceptors.push(({ caller, operation, body }) => {
      if (operation !== 'UpdateItem' || !body.includes('"sk":{"S":"resource"}')) return;
      if (caller === STEP && body.includes('{"S":"canary-')) moments.lastReady = performance.now();
      if (body.includes('{"S":"prod-')) moments.firstWrite ||= performance.now();
    });
    const [dollars] = await meter(
      world,
      (caller) => caller !== 'sweep',
      async () => world.untilPhase(await world.apply(manifest), 'Completed'),
    );
    const { calls } = world.lambdas;
    expect((await world.get({ kind: 'Rollout', name: 'shop' })).status.stages.map((stage) => stage.ready)).toEqual([
      0.04 * clusters,
      0.96 * clusters,
    ]);
    checkMemory();
    return {
      clusters,
      own: calls.filter(({ caller }) => caller === 'sync-rollout').length / clusters,
      all: calls.length / clusters,
      gapMs: moments.firstWrite - moments.lastReady,
      dollars,
    };
  });

test('a release to 100 and to 1,000 clusters', async () => {
  const runs = [await release(100), await release(1000)];
  const rows = runs.map(({ clusters, own, all, gapMs, dollars }) => [
    clusters,
    own.toFixed(1),
    all.toFixed(1),
    `${gapMs.toFixed(0)} ms`,
    dollars.toPrecision(2),
  ]);
  process.stdout.write(
    `\n${formatTable(['CLUSTERS', "THE ROLLOUT'S REQUESTS PER CLUSTER", 'ALL REQUESTS PER CLUSTER', 'BETWEEN STAGES', 'USD'], rows)}\n`,
  );
  expect(Math.max(runs[0].all / runs[1].all, runs[1].all / runs[0].all)).toBeLessThanOrEqual(1.2);
});
