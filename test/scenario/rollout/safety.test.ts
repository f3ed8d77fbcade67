import { expect } from 'vitest';
import { applySet } from '../../../lib/client/index.ts';
import { driven } from '../../harness/driven.ts';
import { scenario as withBuiltInKinds } from '../../harness/scenario.ts';
import { pullJob } from '../image-list-pull-job/fixtures.ts';
import { addCluster, appOf, ask, problemsOf, release, running, scenario, SHOP, shop, stagesOf } from './fixtures.ts';

const everywhere = { stages: [{ name: 'all', clusterSelector: {} }] };

scenario('a sender with rights only on the canary cannot approve production', async (world) => {
  await addCluster(world, 'c1', { ring: 'canary' });
  await addCluster(world, 'p1', { ring: 'prod' }, { access: [{ senders: ['TESTER', 'ADMIN'] }] });
  await release(world, shop('web:1', { stages: stagesOf({}, { approval: true }) }), 'AwaitingApproval');
  expect(problemsOf(await ask(world, 'approve', {}, 'CANARY'))).toContain('only the author');
  expect((await ask(world, 'approve', {}, 'ADMIN')).result).toBe('Accepted');
});

scenario('a rollback deletes what the release created, and keeps what it adopted', async (world) => {
  await world.untilReady(await world.apply(appOf('db:1', 'db')));
  await release(world, shop('web:1', everywhere));
  const resources = [appOf('db:1', 'db'), appOf('cache:1', 'cache'), appOf('web:bad')];
  const adopting = { annotations: { 'lullplane.io/adopt': 'true' } };
  await release(world, shop('', { ...everywhere, resources, onFailure: 'Rollback' }, adopting), 'RolledBack');
  await world.advance(310);
  expect(await running(world)).toEqual({ 'db.test': 'db:1', 'web.test': 'web:1' });
});

scenario("pruning one cluster's files does not delete a Rollout of another's", async (world) => {
  const apply = (name) => {
    const rollout = shop('', { ...everywhere, resources: [appOf('web:1', name)] }, { name });
    return driven(world, applySet(world.client, 'app', [rollout, appOf('db:1', 'db')], { prune: true }));
  };
  await apply('shop');
  await expect(apply('other')).rejects.toThrow('nothing is pruned: set app has Rollout default/shop');
  expect((await world.get(SHOP)).metadata.deletionTimestamp).toBeUndefined();
});

for (const backend of ['kruise', 'pods'])
  withBuiltInKinds(
    `a pre-pull that failed and expired is pulled again on retry, and still halts (${backend})`,
    async (world) => {
      const pull = pullJob({
        backend,
        images: ['app:missing'],
        selector: { names: ['worker-a'] },
        pullPolicy: { backoffLimit: 0 },
        completionPolicy: { ttlSecondsAfterFinished: 5 },
      });
      await release(world, shop('', { ...everywhere, resources: [pull] }), 'Halted');
      const child = { kind: pull.kind, name: pull.metadata.name };
      await world.untilGone(child);
      await world.tell('retry', SHOP);
      await world.until(() => world.get(child), { seconds: 60 });
      await world.untilGone(child);
      expect((await world.get(SHOP)).status.phase).toBe('Halted');
    },
  );
