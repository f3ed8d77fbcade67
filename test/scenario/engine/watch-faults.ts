// What must hold when a watcher or its watches fail.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { kubeconfigFor } from '../../../infra/sandbox/cluster/control-plane.ts';
import { grant } from '../../../infra/sandbox/clusters.ts';
import { STACK } from '../../../infra/sandbox/sandbox.ts';
import { kubeError } from '../../../infra/testing/gateway.ts';
import { afterEveryNewWrite } from '../../../infra/testing/kills.ts';
import { conditionOf } from '../../../lib/api/resource.ts';
import { clusterSecretName, WATCH_FUNCTION } from '../../../lib/api/stack.ts';
import { rbacObjects } from '../../../lib/cluster/rbac.ts';
import { ConfigMaps, MANAGE } from '../../../lib/kit/index.ts';
import { noteOf } from './own-kinds.ts';
import {
  edit,
  MAP,
  repaired,
  secondsToNextLook,
  settled,
  TEST,
  untilHourly,
  watchedScenarios,
  watching,
} from './watch-fixtures.ts';

export function faultScenarios(hasCache: boolean) {
  const watched = watchedScenarios(hasCache);

  watched(
    'the ordinary period is back within two minutes of the watcher dying, or of its cluster refusing it',
    {},
    async (world, faults) => {
      await settled(world);
      const { watchers } = world.lambdas;
      watchers.areBroken = true;
      watchers.kill();
      await world.advance(120);
      expect(await secondsToNextLook(world)).toBeLessThanOrEqual(300);
      await watching(world, 'WatcherDown');

      watchers.areBroken = false;
      await untilHourly(world);
      faults.push(() => kubeError(503, 'overloaded'));
      world.plane.gateway.breakWatches();
      await sleep(40);
      await world.advance(120);
      expect(await secondsToNextLook(world)).toBeLessThanOrEqual(300);
      expect(conditionOf((await watching(world, 'WatchFailing')).status, 'Watching').message).toContain('overloaded');
    },
  );

  watched('a cluster that floods its watcher is polled for a while', {}, async (world, faults) => {
    await settled(world);
    const { metadata } = await world.kube.get(ConfigMaps, MAP);
    const event = JSON.stringify({
      type: 'BOOKMARK',
      object: { metadata: { resourceVersion: metadata.resourceVersion } },
    });
    faults.push(
      ({ path }) => path.includes('watch=true') && { status: 200, headers: {}, body: `${event}\n`.repeat(10_001) },
    );
    world.plane.gateway.breakWatches();
    await watching(world, 'TooManyEvents');
    faults.pop();
    await world.advance(100);
    expect(await secondsToNextLook(world)).toBeLessThanOrEqual(300);
    await watching(world);
  });

  watched('a cluster that hangs holds up no other, and a refused credential is renewed', {}, async (world, faults) => {
    const { gateway, tls } = world.plane;
    const signIn = (name, token) =>
      world.lambdas.secrets.set(clusterSecretName(STACK, name), kubeconfigFor(gateway.kubeUrl, tls.cert, token));
    signIn('hanging', 'hanging');
    faults.push(({ headers }) => headers.authorization === 'Bearer hanging' && 'hang');
    await world.untilReady(
      await world.apply({
        kind: 'Cluster',
        metadata: { name: 'hanging' },
        spec: { connection: { kubeconfigSecret: 'hanging' }, watch: true },
      }),
    );
    await world.command({ action: 'apply', cluster: 'hanging', manifest: noteOf({}, { name: 'other' }) });
    await settled(world);
    await edit(world, 'drift');
    await repaired(world, 1);
    expect(await secondsToNextLook(world, { kind: 'Note', name: 'other', cluster: 'hanging' })).toBeLessThanOrEqual(
      300,
    );

    signIn('test', 'rotated');
    faults.push(({ headers }) => headers.authorization === 'Bearer the-cluster-token' && kubeError(401, 'expired'));
    gateway.breakWatches(({ headers }) => headers.authorization !== 'Bearer hanging');
    await edit(world, 'drift');
    await repaired(world, 10);
  });

  watched(
    'without the right to watch it is polled, and with that right in one namespace it is watched there',
    { namespaces: ['other'] },
    async (world) => {
      const give = (name, verbs, namespaces?) =>
        grant(
          world.kube,
          rbacObjects(
            [
              {
                apiGroups: ['', 'ours.example.com', 'theirs.example.com'],
                resources: ['configmaps', 'widgets'],
                verbs,
              },
            ],
            { name, namespaces, subject: { kind: 'User', name: 'confined' } },
          ),
        );
      await give('manages', MANAGE);
      await give('watches', ['watch'], ['default']);
      await sleep(200);
      world.lambdas.kubeUser = 'confined';
      const other = await world.apply(noteOf({}, { namespace: 'other' }));
      await settled(world);
      expect(conditionOf((await watching(world, 'Forbidden')).status, 'Watching').message).toBe(
        'may not watch configmaps in other',
      );
      expect(await secondsToNextLook(world, other)).toBeLessThanOrEqual(300);
      const { answer } = await world.command({ action: 'diagnose', ...TEST });
      expect(answer.findings.find(({ check }) => check === 'permissions for Note').message).toContain(
        'cannot watch configmaps',
      );

      const there = { ...MAP, namespace: 'other' };
      await Promise.all([edit(world, 'drift'), edit(world, 'drift', there)]);
      await repaired(world, 1);
      await repaired(world, 300, there);
    },
  );

  watched(
    'a successor resumes where a killed watcher stopped, and wakes everything if that is too long ago',
    {},
    async (world, faults) => {
      await settled(world);
      const { watchers } = world.lambdas;
      // Soon enough that the Cluster never hears of it.
      const replace = async (change) => {
        watchers.kill();
        await change();
        const { owner } = await world.lambdas.database.table.get({ pk: '#watch', sk: 'shard#0' });
        world.lambdas.queues.send(WATCH_FUNCTION, JSON.stringify({ shard: 0, replaces: owner }));
        await world.drain();
        await sleep(100);
        await repaired(world, 5);
        await world.advance(10);
      };
      await replace(() => edit(world, 'drift'));
      let refusals = 0;
      faults.push(
        ({ path }) =>
          path.includes('watch=true') &&
          (refusals += 1) === 1 && {
            status: 200,
            headers: {},
            body: '{"type":"ERROR","object":{"code":410,"message":"too old"}}\n',
          },
      );
      await replace(async () => world.kube.delete(ConfigMaps, (await world.kube.get(ConfigMaps, MAP)).metadata));
    },
  );

  watched('nothing is missed with two watchers at once, or with each killed after its writes', {}, async (world) => {
    await settled(world);
    const { watchers, queues, database } = world.lambdas;
    const { owner } = await database.table.get({ pk: '#watch', sk: 'shard#0' });
    for (const _repeat of [1, 2]) queues.send(WATCH_FUNCTION, JSON.stringify({ shard: 0, replaces: owner }));
    await world.drain();
    expect(watchers.running.size).toBe(2);
    await edit(world, 'drift');
    await repaired(world, 1);
    await world.advance(25);
    expect(watchers.running.size).toBe(1);

    const killer = afterEveryNewWrite();
    world.lambdas.killer = {
      at: (call, index) => (call.caller === WATCH_FUNCTION ? killer.at(call, index) : undefined),
    };
    for (let round = 0; round < 6; round += 1) {
      await edit(world, 'drift', MAP, `editor-${round}`);
      await repaired(world, 125);
      await world.advance(70);
    }
    expect(world.lambdas.kills).toBeGreaterThan(2);
  });
}
