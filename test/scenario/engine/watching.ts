// What must hold of watching. Each scenario runs against an API server without its watch cache, and against one with it.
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
import { ConfigMaps, MANAGE, Secrets } from '../../../lib/kit/index.ts';
import { scenario as withBuiltInKinds } from '../../harness/scenario.ts';
import { addPassword, example } from '../service-group/fixtures.ts';
import { noteOf, scenario } from './own-kinds.ts';

const TEST = { kind: 'Cluster', name: 'test' };
const NOTE = { kind: 'Note', name: 'team' };
const MAP = { namespace: 'default', name: 'team' };

export const steps = (world, name = 'sync-note') =>
  world.lambdas.invocations.filter((each) => each.name === name).length;
export const watching = (world, reason = 'Watching', target = TEST) =>
  world.untilResource(target, ({ status }) => conditionOf(status, 'Watching')?.reason === reason, {
    seconds: 400,
    what: reason,
  });
const secondsToNextLook = async (world, target = NOTE) =>
  (Date.parse((await world.get(target)).metadata.nextReconcileTime) - Date.now()) / 1000;
export const untilHourly = (world, target = NOTE) =>
  world.until(async () => (await secondsToNextLook(world, target)) > 3000, { seconds: 400 });

const textOf = async (world, name = MAP) => (await world.kube.get(ConfigMaps, name))?.data?.text;
/** Returns once the event has had real time to travel. */
async function edit(world, text, name = MAP, fieldManager = 'kubectl-edit') {
  const path = `/api/v1/namespaces/${name.namespace}/configmaps/${name.name}`;
  await world.kube.json({
    method: 'PATCH',
    path,
    query: { fieldManager },
    contentType: 'application/merge-patch+json',
    body: { data: { text } },
  });
  await sleep(40);
}
const repaired = (world, seconds, name = MAP) =>
  world.until(async () => (await textOf(world, name)) === 'hello', { seconds, what: 'the repair' });

export function watchScenarios(hasCache: boolean) {
  const watched = (name, options, play, harness = scenario) =>
    harness(
      `${name}${hasCache ? ', with the watch cache' : ''}`,
      { ...options, cluster: { watch: true, ...options.cluster } },
      async (world) => {
        const server = hasCache ? await world.plane.cachingServer() : undefined;
        /** Tried in order on each of a watcher's requests. */
        const faults = [];
        world.plane.gateway.routeWatch = (request) =>
          faults.map((fault) => fault(request)).find(Boolean) ?? {
            user: world.lambdas.kubeUser ?? WATCH_FUNCTION,
            server,
          };
        await play(world, faults);
      },
    );
  const settled = async (world) => {
    await world.untilReady(await world.apply(noteOf()));
    await untilHourly(world);
    await world.advance(2);
  };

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
