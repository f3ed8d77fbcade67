import { expect } from 'vitest';
import { Services } from '../../../lib/kube/builtin.ts';
import { crashTested } from '../../harness/scenario.ts';
import { group, namesOf, ports, service } from './fixtures.ts';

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
