import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { Secrets } from '../../../lib/kube/builtin.ts';
import { scenario } from '../../harness/scenario.ts';
import { addPassword, example } from '../service-group/fixtures.ts';
import { steps, untilHourly, watchScenarios } from './watching.ts';

watchScenarios(false);

scenario(
  "a user's Secret is watched by name, and polling is back once watching is turned off",
  { cluster: { watch: true } },
  async (world) => {
    await addPassword(world);
    const group = await world.apply(example().find((manifest) => JSON.stringify(manifest).includes('shop-store')));
    await untilHourly(world, group);
    await world.advance(10);
    const name = { namespace: 'default', name: 'shop-store' };
    await world.kube.patch(Secrets, name, { stringData: { password: 'rotated' } });
    await sleep(40);
    const { namespace } = (await world.get(group)).status;
    await world.until(
      async () => (await world.kube.get(Secrets, { ...name, namespace })).data.password === btoa('rotated'),
      { seconds: 1 },
    );

    await untilHourly(world, group);
    await world.patch({ kind: 'Cluster', name: 'test' }, { spec: { watch: false } });
    await world.advance(60);
    world.lambdas.invocations.length = 0;
    await world.advance(600);
    expect(steps(world, 'sync-service-group')).toBeGreaterThanOrEqual(2);
    expect(steps(world, 'watch-clusters')).toBe(0);
  },
);
