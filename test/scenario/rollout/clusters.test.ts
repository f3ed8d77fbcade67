import { expect } from 'vitest';
import { conditionOf } from '../../../lib/api/resource.ts';
import { json } from '../../../infra/testing/gateway.ts';
import { importOf, prepare } from '../import/fixtures.ts';
import {
  addCluster,
  addFleet,
  appOf,
  ask,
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

const access = [
  { senders: ['ALICE', 'ADMIN'], namespaces: ['default'] },
  { senders: ['BOB', 'ADMIN'], namespaces: ['bob'] },
];

scenario("a Rollout has its author's rights, and strangers cannot steer it", { namespaces: ['bob'] }, async (world) => {
  await addFleet(world, 1, { access });
  const as = (sender, manifest) => world.command({ action: 'apply', manifest }, sender);
  const trespass = { resources: [appOf('web:1'), { ...appOf('spy:1'), metadata: { name: 'spy', namespace: 'bob' } }] };
  await as('ALICE', shop('', trespass));
  expect(messageOf(await world.untilReason(SHOP, 'InvalidChild'))).toMatch(/on cluster c1, spec\.resources\[1\].*bob/);
  expect(writes(world)).toEqual([]);
  expect(problemsOf(await as('ADMIN', shop('web:1')))).toContain('only the author');

  await as('ALICE', shop('web:1', { stages: stagesOf({}, { approval: true }) }));
  await world.untilPhase(SHOP, 'AwaitingApproval');
  const ref = world.client.resolve(SHOP);
  for (const command of [
    { action: 'request', request: 'approve' },
    { action: 'delete' },
    { action: 'rollback' },
    { action: 'patch', patch: {} },
  ])
    expect(problemsOf(await world.command({ ...command, ...ref }, 'BOB'))).toContain('only the author');
  expect((await ask(world, 'approve', {}, 'ADMIN')).result).toBe('Accepted');
  await world.untilPhase(SHOP, 'Completed');
  expect(new Set(world.transitions(webOn('p1')).map(({ command }) => command.sender))).toEqual(new Set(['ALICE']));

  // A rejection makes no transition, and must be seen all the same.
  await addCluster(world, 'p2', { ring: 'prod' }, { access: access.slice(1) });
  const { status } = await world.untilResource(SHOP, (it) => it.status.heldUpBy.length > 0, { seconds: 310 });
  expect(status.heldUpBy).toMatchObject([{ cluster: 'p2', state: 'Failed', reason: 'Rejected' }]);
});

scenario('a child has one owner, until its cluster is skipped or the Rollout is orphaned', async (world) => {
  await addFleet(world);
  const direct = (cluster, image) => world.command({ action: 'apply', cluster, manifest: appOf(image) });
  await direct('p1', 'web:0');
  expect(messageOf(await release(world, shop('web:1'), 'Halted'))).toContain('lullplane.io/adopt');
  const gated = (image) =>
    shop(image, { stages: stagesOf({}, { approval: true }) }, { annotations: { 'lullplane.io/adopt': 'true' } });
  await release(world, gated('web:1'), 'AwaitingApproval');
  await ask(world, 'approve');
  await world.untilPhase(SHOP, 'Completed');

  expect(problemsOf(await direct('p1', 'web:fix'))).toContain('belongs to Rollout default/shop');
  expect(problemsOf(await world.command({ action: 'delete', ...webOn('p1') }))).toContain('belongs to Rollout');
  await ask(world, 'skip', { cluster: 'p1' });
  await world.drain();
  expect((await direct('p1', 'web:fix')).result).toBe('Accepted');
  await release(world, gated('web:2'), 'AwaitingApproval');
  await world.advance(3700);
  expect(await running(world)).toEqual({ 'web.c1': 'web:2', 'web.p1': 'web:fix', 'web.p2': 'web:1' });

  await world.tell('delete', SHOP, { orphan: true });
  await world.untilGone(SHOP);
  expect((await direct('p2', 'web:own')).result).toBe('Accepted');
});

scenario('deletion goes in reverse order, and leaves nothing in the table', async (world) => {
  await addFleet(world, 1);
  await release(world, shop('', { resources: [appOf('db:1', 'db'), appOf('web:1')] }));
  world.lambdas.calls.length = 0;
  await world.tell('delete', SHOP);
  await world.untilGone(SHOP);
  await world.advance(400);
  expect(writes(world)).toEqual(['web.p1 deleted', 'db.p1 deleted', 'web.c1 deleted', 'db.c1 deleted']);
  expect(
    (await world.lambdas.database.items()).filter(
      ({ pk, ttl }) => pk.includes('/Rollout/') && !(ttl < Date.now() / 1000 + 91 * 86_400),
    ),
  ).toEqual([]);
});

scenario('a cluster that is down is not failed before its deadline, can be skipped, and catches up', async (world) => {
  const down = await addFleet(world);
  const both = (tag) =>
    shop('', { resources: [appOf(`db:${tag}`, 'db'), appOf(`web:${tag}`)], progressDeadlineSeconds: 600 });
  await release(world, both(1));
  down.add('p2');
  await world.apply(both(2));
  await world.advance(500);
  const { status } = await world.get(SHOP);
  expect([status.phase, status.heldUpBy]).toMatchObject([
    'Progressing',
    [{ cluster: 'p2', state: 'Updating', reason: 'ClusterUnreachable' }],
  ]);
  await world.untilPhase(SHOP, 'Halted', { seconds: 200 });

  await ask(world, 'skip', { cluster: 'p2' });
  expect((await world.untilPhase(SHOP, 'Completed')).status.skipped).toEqual(['p2']);
  down.clear();
  await world.untilResource(SHOP, (it) => it.status.stages[1].ready === 2);
  expect(await running(world)).toMatchObject({ ...everywhere('web:2'), 'db.p2': 'db:2' });
});

scenario(
  "a new cluster gets its stage's last completed release, and a deselected one keeps what it has",
  async (world) => {
    await addFleet(world, 1);
    await release(world, shop('web:1'));
    await release(world, shop('web:2', { stages: stagesOf({}, { approval: true }) }), 'AwaitingApproval');
    await addCluster(world, 'c2', { ring: 'canary' });
    await addCluster(world, 'p2', { ring: 'prod' });
    await relabel(world, 'p1', { ring: 'prdo' });
    await world.advance(310);
    expect(await running(world)).toEqual({
      'web.c1': 'web:2',
      'web.c2': 'web:2',
      'web.p1': 'web:1',
      'web.p2': 'web:1',
    });
    expect((await world.get(SHOP)).status.deselected).toEqual({ count: 1, clusters: ['p1'] });
  },
);

scenario('emptying many clusters needs an approval, and a short listing empties none', async (world) => {
  await addFleet(world, 4);
  await release(world, shop('web:1', { onDeselect: 'Delete' }));
  const all = ['c1', 'p1', 'p2', 'p3', 'p4'];
  world.lambdas.interceptors.push(({ caller, operation, body }) =>
    caller === 'sync-rollout' && operation === 'Query' && body.includes('#clusters') ? json({ Items: [] }) : undefined,
  );
  await world.advance(310);
  expect((await world.get(SHOP)).status.stages.map(({ total }) => total)).toEqual([1, 4]);
  world.lambdas.interceptors.pop();

  await relabel(world, 'p4', { ring: 'none' });
  await world.advance(310);
  expect(await running(world)).toEqual(everywhere('web:1', all.slice(0, 4)));
  for (const name of ['p2', 'p3']) await relabel(world, name, { ring: 'none' });
  await world.advance(620);
  expect(conditionOf((await world.get(SHOP)).status, 'Deselected').reason).toBe('AwaitingApproval');
  expect(await running(world)).toEqual(everywhere('web:1', all.slice(0, 4)));
  await ask(world, 'approve');
  await world.advance(10);
  expect(await running(world)).toEqual(everywhere('web:1', all.slice(0, 2)));
});

scenario(
  'an Import that has completed is not repeated or undone by a release, a rollback or a retry',
  async (world) => {
    const lightning = await prepare(world);
    const seed = importOf();
    const withSeed = (image, first = [seed]) =>
      shop('', { resources: [...first, appOf(image)], stages: [{ name: 'all', clusterSelector: {} }] });
    await release(world, withSeed('web:1'));
    await release(world, withSeed('web:2', []));
    expect((await world.get({ kind: 'Import', name: 'orders' })).status.phase).toBe('Completed');

    // With the Import gone, only the Rollout knows that it has run.
    await ask(world, 'skip', { cluster: 'test' });
    await world.drain();
    await world.untilGone(await world.tell('delete', { kind: 'Import', name: 'orders' }));
    await world.tell('rollback', SHOP);
    await world.untilReady(SHOP);
    await world.tell('retry', SHOP);
    await release(world, withSeed('web:3'));
    // A release without it also takes it off the cluster's list of resources.
    await release(world, withSeed('web:4', []));
    await release(world, withSeed('web:5'));
    expect([lightning.tasks.length, await world.get({ kind: 'Import', name: 'orders' })]).toEqual([1, undefined]);
  },
);

scenario('a step that dies after sending a resource has not lost track of it', async (world) => {
  await addFleet(world, 1);
  const isChildWrite = ({ caller, writes: isWrite, body }) =>
    caller === 'sync-rollout' && isWrite && body.includes('c1/App/default/db"},"sk":{"S":"schedule');
  world.lambdas.killer = { at: (call) => (world.lambdas.kills === 0 && isChildWrite(call) ? 'after' : undefined) };
  await world.apply(shop('', { resources: [appOf('db:1', 'db')] }));
  await world.until(() => world.lambdas.kills > 0, { seconds: 5 });
  await release(world, shop('web:1'));
  expect(await running(world)).toEqual(everywhere('web:1', ['c1', 'p1']));
});
