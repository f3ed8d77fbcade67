import { expect } from 'vitest';
import { exportCluster, restoreCluster } from '../../../lib/client/index.ts';
import { Pods } from '../../../lib/kube/builtin.ts';
import { driven } from '../../harness/driven.ts';
import { scenario } from '../../harness/scenario.ts';
import { halfWay, importOf, prepare, withSettings } from '../import/fixtures.ts';

const group = {
  kind: 'ServiceGroup',
  metadata: { name: 'web' },
  spec: { services: [{ name: 'api', image: 'api:1', scale: 1, resources: { cpu: 0.1, mem: 64 } }] },
};

/** As a new stack has it: the Cluster, only just added. */
async function emptyTheStack(world) {
  const { database, queues } = world.lambdas;
  await database.table.writeAll(
    [],
    (await database.items()).map(({ pk, sk }) => ({ pk, sk })),
  );
  queues.messages = [];
  await world.untilReady(
    await world.apply({
      kind: 'Cluster',
      metadata: { name: 'test' },
      spec: { connection: { kubeconfigSecret: 'test' } },
    }),
  );
  await world.drain();
}

scenario(
  'a restored cluster keeps its pods, its running import goes on, and no finished one runs again',
  withSettings({ storageClassName: 'standard' }),
  async (world) => {
    const lightning = Object.assign(await prepare(world), { refusesFilledTables: false });
    const only = (table, name, spec = {}) => importOf({ filter: [`shop.${table}`], ...spec }, { name });
    const expiring = only('products', 'expired', { ttlSecondsAfterFinished: 1 });
    await world.untilGone(await world.apply(expiring));
    const finished = await world.apply(only('customers', 'finished'));
    await world.untilResource(finished, ({ status }) => status.phase === 'Completed' && status.resourcesReleased);
    const web = await world.apply(group);
    await world.untilReady(web);
    const running = await halfWay(world, only('orders', 'running'));
    const pods = async () => (await world.kube.list(Pods)).map(({ metadata }) => metadata.uid);
    const before = await pods();

    await expect(exportCluster(world.client, 'test')).rejects.toThrow('is not paused');
    await world.patch({ kind: 'Cluster', name: 'test' }, { spec: { paused: true } });
    await world.drain();
    const exported = JSON.parse(JSON.stringify(await exportCluster(world.client, 'test')));
    await emptyTheStack(world);

    const stored = async () =>
      (await world.lambdas.database.items())
        .filter(({ pk }) => !pk.startsWith('#command/') && !pk.startsWith('#feed'))
        .filter(({ sk }) => sk !== 'unchanged');
    await expect(restoreCluster(world.client, { ...exported, items: exported.items.slice(1) })).rejects.toThrow(
      'is damaged',
    );
    const namesake = await world.apply(only('orders', 'finished', { dryRun: true }));
    await world.untilPhase(namesake, 'Completed');
    await world.drain();
    const untouched = await stored();
    await expect(driven(world, restoreCluster(world.client, exported))).rejects.toThrow(
      /nothing was restored:\nImport default\/finished: name: another/,
    );
    expect(await stored()).toEqual(untouched);
    await world.untilGone(await world.tell('delete', namesake));

    // A stack that the resource comes back to may still hold its details as they were then.
    const { table } = world.lambdas.database;
    const detail = exported.items.find(({ pk, sk }) => pk.endsWith('/finished') && sk.startsWith('detail#'));
    await table.put({ ...detail, value: '"outdated"' });

    world.lambdas.calls.length = 0;
    for (const _again of [1, 2]) expect(await driven(world, restoreCluster(world.client, exported))).toHaveLength(4);
    expect((await table.get({ pk: detail.pk, sk: detail.sk })).value).toBe(detail.value);
    await world.untilReady(web);
    await world.untilPhase(running, 'Running');
    expect([await pods(), world.kubeWrites()]).toEqual([before, []]);
    expect((await world.get({ kind: 'Cluster', name: 'test' })).spec).toMatchObject({
      paused: false,
      settings: { Import: { storageClassName: 'standard' } },
    });

    lightning.faults.hangAt = undefined;
    await world.untilPhase(running, 'Completed');
    await world.untilPhase(finished, 'Completed');
    expect((await world.command({ action: 'apply', manifest: expiring })).result).toBe('Unchanged');
    expect(lightning.tasks).toHaveLength(3);
    await world.drain();
    const history = await world.client.history(web);
    expect(history.map(({ sequence }) => sequence)).toEqual(history.map((_, index) => index + 1));
    expect(history.at(-1)).toMatchObject({ reason: 'Restored', command: { sender: 'TESTER' } });
  },
);
