import { expect } from 'vitest';
import {
  addCluster,
  addFleet,
  appOf,
  ask,
  crashing,
  everywhere,
  messageOf,
  relabel,
  release,
  running,
  scenario,
  SHOP,
  shop,
  stagesOf,
  writes,
} from './fixtures.ts';

for (const onFailure of ['Rollback', 'Halt'])
  scenario(`a rollback spares a hot fix and an outage where the release never came (${onFailure})`, async (world) => {
    const down = await addFleet(world);
    await release(world, shop('web:1'));
    await ask(world, 'skip', { cluster: 'p1' });
    await world.drain();
    await world.command({ action: 'apply', cluster: 'p1', manifest: appOf('web:fix') });
    down.add('p2');
    await world.advance(400);

    await release(world, shop('web:bad', { onFailure }), onFailure === 'Halt' ? 'Halted' : 'RolledBack');
    if (onFailure === 'Halt') await world.tell('rollback', SHOP);
    const { status } = await world.untilPhase(SHOP, 'RolledBack', { seconds: 10 });
    expect(status.skipped).toEqual(['p1', 'p2']);
    down.clear();
    await world.advance(3700);
    expect(await running(world)).toEqual({ ...everywhere('web:1'), 'web.p1': 'web:fix' });
    expect((await world.get(SHOP)).status.skipped).toEqual(['p1']);
  });

scenario('a retry of a rollback that failed goes on with the rollback', async (world) => {
  await addFleet(world, 1);
  await release(world, shop('web:1'));
  for (const image of ['web:1', 'web:2']) crashing.add(`${image} on p1`);
  await world.apply(shop('web:2', { onFailure: 'Rollback' }));
  await world.untilReason(SHOP, 'RollbackFailed');
  crashing.clear();
  await world.advance(1);
  await world.tell('retry', SHOP);
  await world.untilPhase(SHOP, 'RolledBack');
  expect(writes(world).filter((write) => write === 'web.c1 web:2')).toHaveLength(1);
  expect(await running(world)).toEqual(everywhere('web:1', ['c1', 'p1']));
});

scenario('a rollback reaches the clusters that only the bad release selected', async (world) => {
  await addFleet(world, 1);
  await release(world, shop('web:1', { stages: stagesOf().slice(0, 1) }));
  crashing.add('web:2 on p1');
  await release(world, shop('web:2'), 'Halted');
  await world.tell('rollback', SHOP);
  await world.untilReady(SHOP);
  expect(await running(world)).toEqual(everywhere('web:1', ['c1', 'p1']));
});

scenario('a cluster that a mended label selects is checked before anything is sent, at once', async (world) => {
  await addFleet(world, 0);
  await addCluster(world, 'p1', { ring: 'prdo' }, { access: [{ senders: ['ADMIN'] }] });
  await world.untilReason(await world.apply(shop('web:1')), 'NoClusters');
  await relabel(world, 'p1', { ring: 'prod' });
  await world.tell('reconcile', SHOP);
  expect(messageOf(await world.untilReason(SHOP, 'InvalidChild', { seconds: 5 }))).toContain('on cluster p1');
  expect(writes(world)).toEqual([]);
});

scenario('a child whose change was once rejected is still deleted when it leaves the release', async (world) => {
  await addFleet(world, 1);
  const allow = (access) => world.patch({ kind: 'Cluster', name: 'p1' }, { spec: { access } });
  await release(world, shop('web:1'));
  await release(world, shop('web:2', { stages: stagesOf({}, { approval: true }) }), 'AwaitingApproval');
  await allow([{ senders: ['ADMIN'] }]);
  await ask(world, 'approve', {}, 'TESTER');
  await world.untilPhase(SHOP, 'Halted');
  await allow([{}]);
  await world.tell('retry', SHOP);
  await world.untilPhase(SHOP, 'Completed');
  await release(world, shop('', { resources: [appOf('db:1', 'db')] }));
  expect(await running(world)).toEqual({ 'db.c1': 'db:1', 'db.p1': 'db:1' });
});

scenario('a deletion can skip a cluster that is down', async (world) => {
  const down = await addFleet(world);
  await release(world, shop('web:1'));
  down.add('p2');
  await world.advance(400);
  await world.tell('delete', SHOP);
  await world.advance(60);
  expect((await ask(world, 'skip', { cluster: 'p2' })).result).toBe('Accepted');
  await world.untilGone(SHOP);
  expect(await running(world)).toEqual({ 'web.p2': 'web:1' });
});
