import { expect } from 'vitest';
import { Deployments, Jobs, Services } from '../../../lib/kube/builtin.ts';
import { crashTested } from '../../harness/scenario.ts';
import { addProd, application, change, group, namesOf, podsOf, ports, service } from './fixtures.ts';

crashTested('groups in their own and in a shared namespace are created, changed and deleted', {}, async (world) => {
  const shared = { projectNamespace: 'project' };
  const own = await world.apply(group([service('db', { ports })], { mode: 'Stateful' }, { name: 'own' }));
  const shop = await world.apply(group([service('web', { ports, meshEnable: true })], shared));
  await world.untilReady(own);
  await world.untilReady(shop);
  await world.tell('delete', own);
  await world.untilReady(await world.apply(group([service('api', { ports })], shared)));
  await world.untilGone(own);
  expect(await namesOf(world, Services, 'project')).toEqual(['api', 'api-shop']);
});

/** The digest is salted with a Secret's UID, which differs in each run. */
function withoutDigests(state) {
  for (const object of Object.values<any>(state.cluster)) {
    delete (object.spec?.template?.metadata ?? object).annotations?.['lullplane.io/inputs'];
    delete object.labels?.['controller-revision-hash'];
  }
}

crashTested(
  'an application is created, migrated, grown and autoscaled',
  { normalise: withoutDigests },
  async (world) => {
    await addProd(world);
    const manifest = application();
    manifest.spec.services = manifest.spec.services.filter(({ name }) => name !== 'worker');
    const store = await world.apply(manifest);
    const migrations = new Set();
    world.watchers.push(async () => {
      for (const { metadata } of await world.cluster.list(Jobs)) migrations.add(metadata.uid);
      const [api] = await world.cluster.list(Deployments);
      const migrated = (await world.cluster.list(Jobs)).some(
        ({ spec, status }) => status?.succeeded && spec?.template.spec?.containers[0].image === 'api:2',
      );
      if (api?.spec?.template.spec?.containers[0].image === 'api:2' && !migrated) throw new Error('api came first');
    });
    await world.untilReady(store);
    const released = [
      { name: 'db', volumes: [{ name: 'data', size: '200Gi' }] },
      { name: 'migrate', image: 'api:2' },
      { name: 'api', image: 'api:2', files: { '/new': 'x' } },
    ];
    await world.untilReady(await change(world, store, ...released));
    expect([migrations.size, (await podsOf(world, 'api')).length]).toEqual([2, 2]);
  },
);
