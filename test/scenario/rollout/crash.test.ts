import { addFleet, appOf, ask, crashTested, release, running, SHOP, shop, stagesOf, writes } from './fixtures.ts';

crashTested(
  'a release is baked and approved, the next is rolled back, and all is deleted',
  { messageFaults: true },
  async (world) => {
    await addFleet(world, 1);
    const spec = { onFailure: 'Rollback', stages: stagesOf({ bakeSeconds: 20 }, { approval: true }) };
    await release(world, shop('web:1', spec), 'AwaitingApproval');
    await ask(world, 'approve');
    await world.untilPhase(SHOP, 'Completed');
    await release(world, shop('', { ...spec, resources: [appOf('db:1', 'db'), appOf('web:bad')] }), 'RolledBack');
    const afterRollback = await running(world);
    const revisions = (await world.client.revisions(SHOP)).map(({ generation, wasReady }) => [generation, wasReady]);
    await world.untilGone(await world.tell('delete', SHOP));
    return { afterRollback, revisions, onProd: new Set(writes(world).filter((write) => write.includes('.p1'))) };
  },
);
