// What a watch wakes, how soon, and how often.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { kubeError } from '../../../infra/testing/gateway.ts';
import { conditionOf } from '../../../lib/api/resource.ts';
import { ConfigMaps, Secrets } from '../../../lib/kit/index.ts';
import { scenario as withBuiltInKinds } from '../../harness/scenario.ts';
import { addPassword, example } from '../service-group/fixtures.ts';
import { noteOf } from './own-kinds.ts';
import {
  edit,
  MAP,
  NOTE,
  repaired,
  settled,
  steps,
  TEST,
  textOf,
  untilHourly,
  watchedScenarios,
} from './watch-fixtures.ts';

export function driftScenarios(hasCache: boolean) {
  const watched = watchedScenarios(hasCache);

  watched('drift is repaired at once, and an hour without changes costs one step', {}, async (world) => {
    await settled(world);
    await world.kube.delete(ConfigMaps, (await world.kube.get(ConfigMaps, MAP)).metadata);
    await sleep(40);
    await repaired(world, 1);
    await world.advance(5);
    world.lambdas.invocations.length = 0;
    await world.advance(3600);
    expect(steps(world)).toBe(1);
    expect((await world.get(NOTE)).metadata.stale).toBe(false);
    expect(world.transitions(TEST).filter(({ reason }) => reason === 'WatcherDown')).toEqual([]);
  });

  watched(
    "a user's Secret is watched by name, and polling is back once watching is turned off",
    {},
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
    withBuiltInKinds,
  );

  watched('our own write echoes once, a burst is folded, and its last event leads to a step', {}, async (world) => {
    await settled(world);
    world.lambdas.invocations.length = 0;
    await world.apply(noteOf({ text: 'changed' }));
    await world.advance(10);
    expect(steps(world)).toBeLessThanOrEqual(2);

    await world.untilReady(await world.apply(noteOf()));
    await world.advance(10);
    world.lambdas.invocations.length = 0;
    for (let count = 0; count < 100; count += 1) {
      await world.kube.patch(ConfigMaps, MAP, { metadata: { annotations: { count: String(count) } } });
      await world.drain();
      world.jump(0.01);
    }
    await edit(world, 'last');
    await repaired(world, 1);
    expect(steps(world)).toBeLessThanOrEqual(6);
  });

  watched('a change does not override the back-off of a failing step', {}, async (world) => {
    await settled(world);
    world.lambdas.interceptors.push(({ service, method }) =>
      service === 'kube' && method === 'PATCH' ? kubeError(400, 'no') : undefined,
    );
    world.lambdas.invocations.length = 0;
    for (let count = 0; count < 12; count += 1) {
      await edit(world, `flap ${count}`);
      await world.advance(0.5);
    }
    expect(steps(world)).toBeLessThanOrEqual(3);
  });

  watched(
    'a controller that keeps changing a field back is named, and fought only at the ordinary period',
    {},
    async (world) => {
      await settled(world);
      let rounds = 0;
      world.watchers.push(
        async () => (await textOf(world)) === 'hello' && (rounds += 1) && edit(world, 'mine', MAP, 'rival'),
      );
      await world.advance(290);
      expect(rounds).toBe(5);
      expect(conditionOf((await world.get(NOTE)).status, 'Contested').message).toContain(
        'rival changes .data.text of ConfigMap default/team',
      );
      await world.advance(300);
      expect(rounds).toBe(6);

      world.watchers.pop();
      await world.untilResource(NOTE, ({ status }) => !conditionOf(status, 'Contested'), { seconds: 1000 });
    },
  );

  watched('a controller that keeps removing a field is fought no harder', {}, async (world) => {
    await settled(world);
    let rounds = 0;
    world.watchers.push(async () => (await textOf(world)) === 'hello' && (rounds += 1) && edit(world, null));
    await world.advance(290);
    expect(rounds).toBe(5);
    expect(conditionOf((await world.get(NOTE)).status, 'Contested').message).toContain('removes .data of ConfigMap');
  });

  watched('the last change to an object that has lost its annotation is not lost', {}, async (world) => {
    await settled(world);
    const annotations = { 'lullplane.io/resource': null };
    for (const seconds of [100, 420]) {
      await world.kube.patch(ConfigMaps, MAP, { metadata: { annotations }, data: { text: 'drift' } });
      await sleep(40);
      await repaired(world, seconds);
      await world.advance(5);
    }
  });
}
