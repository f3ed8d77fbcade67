import { expect } from 'vitest';
import { conditionOf } from '../../../lib/api/resource.ts';
import { Secrets } from '../../../lib/kube/builtin.ts';
import { scenario } from '../../harness/scenario.ts';
import { halfWay, prepare, untilReleased } from './fixtures.ts';

scenario(
  'a completed import whose objects do not go is stalled with the cause, until they have gone',
  async (world) => {
    const lightning = await prepare(world);
    const target = await halfWay(world);
    const setFinalizers = (finalizers) =>
      world.kube.patch(Secrets, { name: 'orders', namespace: 'default' }, { metadata: { finalizers } });
    await setFinalizers(['example.com/keep']);
    lightning.faults = {};
    await world.untilResource(target, ({ status }) => status.phase === 'Completed');
    await world.advance(10);
    const stallOf = ({ status }) => conditionOf(status, 'Stalled')?.message;
    expect(stallOf(await world.get(target))).toBeUndefined();

    const stuck = await world.untilResource(target, (it) => stallOf(it)?.includes('example.com/keep'), {
      seconds: 2100,
    });
    expect(stuck.status).toMatchObject({ phase: 'Completed', resourcesReleased: false });
    await setFinalizers([]);
    expect(await untilReleased(world, target)).toMatchObject({ phase: 'Completed', reason: 'Completed' });
  },
);
