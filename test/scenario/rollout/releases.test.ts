import { expect } from 'vitest';
import { conditionOf } from '../../../lib/api/resource.ts';
import { sectionsOf } from '../../../lib/client/presentation.ts';
import {
  addCluster,
  addFleet,
  appOf,
  ask,
  crashing,
  everywhere,
  messageOf,
  problemsOf,
  relabel,
  release,
  running,
  scenario,
  SHOP,
  shop,
  stagesOf,
  webOn,
  writes,
} from './fixtures.ts';

scenario(
  'a release goes stage by stage and resource by resource, with overrides and labels filled in',
  async (world) => {
    await addFleet(world, 3);
    await relabel(world, 'p2', { size: 'large', region: 'eu' });
    const overrides = [
      {
        clusterSelector: { matchLabels: { size: 'large' } },
        kind: 'App',
        name: 'web',
        patch: { spec: { replicas: 5, region: '{{cluster.labels.region}} \\{{cluster.name}}' } },
      },
    ];
    const spec = {
      resources: [appOf('db:{{cluster.name}}', 'db'), appOf('web:1')],
      stages: stagesOf({}, { maxConcurrent: '34%' }),
      overrides,
    };
    const done = await release(world, shop('', spec));
    expect(writes(world)).toEqual(
      ['c1', 'p1', 'p2', 'p3'].flatMap((name) => [`db.${name} db:${name}`, `web.${name} web:1`]),
    );
    expect(done.status.stages).toMatchObject([
      { name: 'canary', phase: 'Completed', total: 1, updated: 1, ready: 1, failed: 0 },
      { name: 'prod', phase: 'Completed', total: 3, updated: 3, ready: 3, failed: 0 },
    ]);
    const large = await world.get(webOn('p2'));
    expect(large.spec).toEqual({ image: 'web:1', replicas: 5, region: 'eu {{cluster.name}}' });
    expect(large.metadata.labels).toEqual({
      'lullplane.io/rollout': 'shop',
      'lullplane.io/rollout-namespace': 'default',
    });
    expect(sectionsOf(done, await world.client.details(done))[1].rows.map((row) => row.slice(0, 3).join(' '))).toEqual([
      'c1 canary Ready',
      'p1 prod Ready',
      'p2 prod Ready',
      'p3 prod Ready',
    ]);

    const preview = await world.command({ action: 'apply', preview: true, manifest: shop('web:2', { overrides }) });
    expect(preview.answer.objects).toEqual([
      {
        action: 'change',
        kind: 'App',
        namespace: 'default',
        name: 'web',
        clusters: ['c1', 'p1', 'p2', 'p3'],
        fields: [{ path: 'spec.image', from: 'web:1', to: 'web:2' }],
      },
      { action: 'delete', kind: 'App', namespace: 'default', name: 'db', clusters: ['c1', 'p1', 'p2', 'p3'] },
    ]);
    await release(world, shop('web:2'));
    expect(await running(world)).toEqual(everywhere('web:2', ['c1', 'p1', 'p2', 'p3']));

    const records = world.lambdas.database.stream.length;
    await world.advance(900);
    expect(
      world.lambdas.database.stream.slice(records).filter(({ dynamodb }) => dynamodb.Keys.pk.S.includes('Rollout')),
    ).toEqual([]);
  },
);

scenario('health from before the release counts for nothing', async (world) => {
  await addFleet(world);
  await release(world, shop('web:1'));
  // The canary's step does not run, so its status still says Ready, of the last release.
  const { queues } = world.lambdas;
  world.lambdas.interceptors.push(({ service, body }) =>
    service === 'sqs' && body.includes('c1/App')
      ? queues.answer({ operation: 'SendMessage', body: JSON.stringify({ ...JSON.parse(body), DelaySeconds: 15 }) })
      : undefined,
  );
  await release(world, shop('web:bad'), 'Halted');
  expect(await running(world)).toEqual({ ...everywhere('web:1'), 'web.c1': 'web:bad' });
  expect((await world.get(SHOP)).status.heldUpBy).toEqual([
    {
      cluster: 'c1',
      stage: 'canary',
      state: 'Failed',
      resource: 'App default/web',
      reason: 'Crashing',
      message: 'web:bad crashes',
    },
  ]);
});

scenario('a bake ends with a fresh look, and a stall during it is a failure even if it passes', async (world) => {
  await addFleet(world);
  const baking = (image) => shop(image, { stages: stagesOf({ bakeSeconds: 100 }) });
  await release(world, baking('web:1'), 'Baking');
  await world.advance(90);
  // Nobody would look again for minutes.
  crashing.add('web:1 on c1');
  await world.untilPhase(SHOP, 'Halted', { seconds: 30 });
  expect(await running(world)).toEqual({ 'web.c1': 'web:1' });

  crashing.clear();
  await world.tell('retry', SHOP);
  await world.untilPhase(SHOP, 'Baking');
  world.lambdas.streamIsStopped = true;
  for (const phase of ['Broken', 'Running']) {
    if (!crashing.delete('web:1 on c1')) crashing.add('web:1 on c1');
    await world.advance(1);
    await world.tell('reconcile', webOn('c1'));
    await world.untilPhase(webOn('c1'), phase);
  }
  world.lambdas.streamIsStopped = false;
  expect(messageOf(await world.untilPhase(SHOP, 'Halted', { seconds: 30 }))).toContain('c1: App default/web: Crashing');

  await world.advance(1);
  await world.tell('retry', SHOP);
  const started = Date.now();
  await world.untilPhase(SHOP, 'Completed');
  expect((Date.now() - started) / 1000).toBeCloseTo(102, -1);
});

scenario('a new release starts again at the first stage, and an approval holds for one release', async (world) => {
  await addFleet(world);
  const gated = (image, canary = {}) => shop(image, { stages: stagesOf(canary, { approval: true, maxConcurrent: 1 }) });
  await release(world, gated('web:1'), 'AwaitingApproval');
  expect(problemsOf(await ask(world, 'approve', { stage: 'prd' }))).toContain('did you mean "prod"');
  await world.tell('pause', SHOP);
  await ask(world, 'approve', {}, 'TESTER:oncall');
  await world.untilPhase(SHOP, 'Paused');
  expect(await running(world)).toEqual({ 'web.c1': 'web:1' });
  await world.apply(gated('web:1', { bakeSeconds: 5 }));
  await world.tell('resume', SHOP);
  await world.untilPhase(SHOP, 'Completed');
  expect(world.transitions(SHOP).find(({ reason }) => reason === 'Requested').command.sender).toBe('TESTER:oncall');

  crashing.add('web:2 on p1');
  await release(world, gated('web:2'), 'AwaitingApproval');
  await ask(world, 'approve');
  await world.untilPhase(SHOP, 'Halted');
  // This approval is for web:2, and the next release overtakes it before a step has seen it.
  await world.client.send([
    { action: 'request', ...world.client.resolve(SHOP), request: 'approve', input: { stage: 'prod' } },
    { action: 'apply', manifest: gated('web:3') },
  ]);
  await world.drain();
  await world.untilPhase(SHOP, 'AwaitingApproval');
  expect(await running(world)).toEqual({ 'web.c1': 'web:3', 'web.p1': 'web:2', 'web.p2': 'web:1' });
  await ask(world, 'approve');
  await world.untilPhase(SHOP, 'Completed');
  expect(writes(world).filter((write) => write.startsWith('web.p2'))).toEqual(['web.p2 web:1', 'web.p2 web:3']);
});

scenario(
  'a mistyped canary label sends nothing, and neither does a resource that is invalid in one cluster',
  async (world) => {
    await addFleet(world);
    const mistyped = { clusterSelector: { matchLabels: { ring: 'canery' } } };
    expect(messageOf(await release(world, shop('web:1', { stages: stagesOf(mistyped) }), 'Halted'))).toContain(
      'stage canary selects no cluster',
    );

    await relabel(world, 'p2', { size: 'large' });
    const overrides = [
      {
        clusterSelector: { matchLabels: { size: 'large' } },
        kind: 'App',
        name: 'web',
        patch: { spec: { replicas: 50 } },
      },
    ];
    expect(messageOf(await release(world, shop('web:1', { overrides }), 'Halted'))).toMatch(
      /^on cluster p2, spec\.resources\[0\]\.spec\.replicas: /,
    );

    const regional = shop('web:{{cluster.labels.size}}');
    expect(messageOf(await release(world, regional, 'Halted'))).toContain('Cluster c1 has no label "size"');
    expect(writes(world)).toEqual([]);

    for (const name of ['c1', 'p1']) await relabel(world, name, { size: 'small' });
    await world.untilPhase(SHOP, 'Completed', { seconds: 310 });
    await release(world, shop('web:2', { stages: stagesOf({ ...mistyped, optional: true }) }));
    expect(await running(world)).toEqual({ ...everywhere('web:2'), 'web.c1': 'web:small' });
  },
);

scenario('a failed release is rolled back at once, by itself or on command', async (world) => {
  await addFleet(world);
  const spec = { onFailure: 'Rollback', stages: stagesOf({ bakeSeconds: 60 }, { maxConcurrent: 1 }) };
  expect(messageOf(await release(world, shop('web:bad', spec), 'Halted'))).toContain('no earlier release');
  await release(world, shop('web:1', spec));

  crashing.add('web:2 on p2');
  const back = await release(world, shop('web:2', spec), 'RolledBack');
  expect(conditionOf(back.status, 'Stalled').message).toContain('p2: App default/web: Crashing');
  expect(await running(world)).toEqual(everywhere('web:1'));
  await addCluster(world, 'c2', { ring: 'canary' });
  await world.until(async () => (await running(world))['web.c2'] === 'web:1', { seconds: 310 });

  crashing.clear();
  await world.tell('retry', SHOP);
  await world.untilPhase(SHOP, 'Completed');
  await world.untilReady(await world.patch(SHOP, { spec: { progressDeadlineSeconds: 900 } }));
  const started = Date.now();
  await world.tell('rollback', SHOP);
  expect((await world.untilReady(SHOP)).status.phase).toBe('RolledBack');
  expect(Date.now() - started).toBeLessThan(10_000);
  expect(await running(world)).toEqual(everywhere('web:1', ['c1', 'c2', 'p1', 'p2']));

  // That one never passed a bake, so it does not skip them now.
  await world.tell('rollback', SHOP, { toGeneration: 1 });
  await world.untilReason(SHOP, 'RolledBack');
  expect(writes(world).filter((write) => write.includes(':bad'))).not.toContain('web.p1 web:bad');
  expect(await running(world)).toEqual(everywhere('web:1', ['c1', 'c2', 'p1', 'p2']));
});

scenario('each cluster has a deadline, and a stage goes on within its allowance of failures', async (world) => {
  await addFleet(world, 3);
  await relabel(world, 'p1', { disk: 'slow' });
  const overrides = [
    {
      clusterSelector: { matchLabels: { disk: 'slow' } },
      kind: 'App',
      name: 'web',
      patch: { spec: { image: 'web:slow' } },
    },
  ];
  const started = Date.now();
  const { status } = await release(
    world,
    shop('web:1', {
      overrides,
      progressDeadlineSeconds: 120,
      stages: stagesOf({}, { maxConcurrent: 1, maxFailed: 1 }),
    }),
  );
  expect((Date.now() - started) / 1000).toBeGreaterThanOrEqual(120);
  expect(status.stages[1]).toMatchObject({ ready: 2, failed: 1 });
  expect(conditionOf(status, 'Degraded').message).toBe(
    'p1: App default/web: Starting: not Ready within 120 seconds: no pod yet',
  );
});

scenario("it is woken by its children's transitions, and polls if those are lost", async (world) => {
  await addFleet(world);
  const started = Date.now();
  await release(world, shop('web:1'));
  expect(Date.now() - started).toBeLessThan(2_000);
  world.lambdas.streamIsStopped = true;
  await release(world, shop('web:2'));
  expect(await running(world)).toEqual(everywhere('web:2'));
});
