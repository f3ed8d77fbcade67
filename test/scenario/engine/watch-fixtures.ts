import { setTimeout as sleep } from 'node:timers/promises';
import { conditionOf } from '../../../lib/api/resource.ts';
import { WATCH_FUNCTION } from '../../../lib/api/stack.ts';
import { ConfigMaps } from '../../../lib/kit/index.ts';
import { noteOf, scenario } from './own-kinds.ts';
import { patchAs } from '../../harness/patch-as.ts';

export const TEST = { kind: 'Cluster', name: 'test' };
export const NOTE = { kind: 'Note', name: 'team' };
export const MAP = { namespace: 'default', name: 'team' };

export const steps = (world, name = 'sync-note') =>
  world.lambdas.invocations.filter((each) => each.name === name).length;
export const watching = (world, reason = 'Watching', target = TEST) =>
  world.untilResource(target, ({ status }) => conditionOf(status, 'Watching')?.reason === reason, {
    seconds: 400,
    what: reason,
  });
export const secondsToNextLook = async (world, target = NOTE) =>
  (Date.parse((await world.get(target)).metadata.nextReconcileTime) - Date.now()) / 1000;
export const untilHourly = (world, target = NOTE) =>
  world.until(async () => (await secondsToNextLook(world, target)) > 3000, { seconds: 400 });

export const textOf = async (world, name = MAP) => (await world.kube.get(ConfigMaps, name))?.data?.text;
/** Returns once the event has had real time to travel. */
export async function edit(world, text, name = MAP, fieldManager = 'kubectl-edit') {
  const path = `/api/v1/namespaces/${name.namespace}/configmaps/${name.name}`;
  await patchAs(world, fieldManager, path, { data: { text } });
  await sleep(40);
}
export const repaired = (world, seconds, name = MAP) =>
  world.until(async () => (await textOf(world, name)) === 'hello', { seconds, what: 'the repair' });

export const settled = async (world) => {
  await world.untilReady(await world.apply(noteOf()));
  await untilHourly(world);
  await world.advance(2);
};

/** Declares scenarios on a watched cluster, against an API server with its watch cache or one without. */
export const watchedScenarios =
  (hasCache: boolean) =>
  (name, options, play, harness = scenario) =>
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
