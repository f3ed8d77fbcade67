// What a release stored must open in every later one. Each fixture is one format's table, caught in mid-flight, with
// its queued commands, its events and the cluster's objects. Never change one: a new format gets a new fixture, from
//   RECORD_FORMAT=1 npm test -- formats
import { globSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, vi } from 'vitest';
import { parseBusEvent, parseStreamRecord, readDocuments } from '../../../lib/client/index.ts';
import * as builtin from '../../../lib/kube/builtin.ts';
import { OWNER_LABEL } from '../../../lib/kube/marks.ts';
import { FORMAT } from '../../../lib/store/items.ts';
import { scenario } from '../../harness/scenario.ts';
import { Children, pullJob } from '../image-list-pull-job/fixtures.ts';

const { Namespaces, Deployments, DaemonSets, StatefulSets } = builtin;
const WORKLOADS: any[] = [Deployments, DaemonSets, StatefulSets];
const TYPES: any[] = [...new Set([Namespaces, ...Object.values(builtin), Children])].filter(
  ({ kind }) => kind !== 'Pod' && kind !== 'EndpointSlice',
);

const seed = (world) => Promise.all(world.cluster.standIns.map((standIn) => standIn.seed?.()));
const templates = async (world) =>
  (await Promise.all(WORKLOADS.map((type) => world.kube.list(type))))
    .flat()
    .map(({ metadata, spec }) => [metadata.uid, spec.template]);

scenario(
  'recording the current format',
  { skip: !process.env.RECORD_FORMAT, cluster: { provider: { type: 'aws-free-tier', region: 'us-east-1' } } },
  async (world) => {
    await seed(world);
    const manifests = globSync('examples/manifests/*.yaml').flatMap((file) =>
      readDocuments(readFileSync(file), file).map(({ value }) => value),
    );
    const pulling = await world.apply(pullJob({ backend: 'pods', images: ['nginx', 'redis', 'alpine'] }));
    await world.until(async () => (await world.client.details(await world.get(pulling))).size > 0);
    const leaving = await world.apply(pullJob({}, { name: 'leaving' }));
    await world.untilPhase(leaving, 'Running');
    await world.untilGone(await world.tell('delete', await world.apply(pullJob({}, { name: 'gone' }))));
    await world.command({ action: 'delete', ...leaving, kind: 'Typo' });
    for (const manifest of manifests) await world.apply(manifest);
    await world.drain();
    await world.tell('delete', leaving);
    await world.apply(pullJob({ images: ['postgres'] }, { name: 'leaving' }));
    await world.client.send([
      { id: 'queued-apply', action: 'apply', manifest: pullJob({}, { name: 'queued' }) },
      { id: 'queued-patch', action: 'patch', ...pulling, patch: { spec: { parallelism: 2 } } },
    ]);

    // As we sent them, so that the server fills in the rest afresh.
    const sent = world.lambdas.calls
      .filter(({ method, body, writes }) => writes && method === 'PATCH' && body.includes(OWNER_LABEL))
      .map(({ body }) => JSON.parse(body));
    const objects: any[] = [];
    for (const type of TYPES) {
      for (const { metadata } of await world.kube.list(type, { labelSelector: OWNER_LABEL })) {
        const object = sent.findLast(
          ({ kind, metadata: { name, namespace } }) =>
            kind === type.kind && name === metadata.name && namespace === metadata.namespace,
        );
        objects.push({ ...object, metadata: { ...object.metadata, uid: undefined, resourceVersion: undefined } });
      }
    }
    const { database, queues, events } = world.lambdas;
    const streamRecords = database.stream.filter((record) => parseStreamRecord(record).length > 0).slice(-3);
    const parts = { items: await database.items(), messages: queues.messages, events, streamRecords, objects };
    const lines = Object.entries(parts).map(
      ([name, list]) => `"${name}": [\n${list.map((entry) => JSON.stringify(entry)).join(',\n')}\n]`,
    );
    writeFileSync(`test/fixtures/format-${FORMAT}.json`, `{"time": ${Date.now()},\n${lines.join(',\n')}}\n`);
  },
);

for (let format = 1; format <= FORMAT; format += 1) {
  scenario(
    `a table in format ${format}, with every kind in mid-flight, opens whole and runs to the end`,
    async (world) => {
      const { time, items, messages, events, streamRecords, objects } = JSON.parse(
        readFileSync(`test/fixtures/format-${format}.json`, 'utf8'),
      );
      const { database, queues } = world.lambdas;
      await seed(world);
      for (const object of objects)
        await world.kube.apply(
          TYPES.find(({ kind }) => kind === object.kind),
          object,
        );
      await database.table.writeAll(
        [],
        (await database.items()).map(({ pk, sk }) => ({ pk, sk })),
      );
      await database.table.writeAll(items);
      // The fixture's own Cluster takes the place of this world's.
      for (const record of database.stream) record.dynamodb.NewImage = {};
      queues.messages = messages.map((message) => ({ ...message, id: `recorded-${message.id}` }));
      vi.setSystemTime(time);
      const before = await templates(world);
      expect(before.length).toBeGreaterThan(5);

      expect(events.map(parseBusEvent)).toEqual(events);
      expect(streamRecords.flatMap(parseStreamRecord).length).toBeGreaterThanOrEqual(streamRecords.length);
      const opened = await world.client.list({ cluster: '*' });
      const unfinished = opened.filter(({ status }) => status.conditions.some(({ type }) => type === 'Reconciling'));
      expect(new Set(unfinished.map(({ kind }) => kind))).toEqual(
        new Set(['Import', 'DMCluster', 'ServiceGroup', 'ImageListPullJob', 'MachineLink']),
      );

      await world.until(() => world.client.outcome('queued-patch'));
      for (const { kind, metadata } of await world.client.list({ cluster: '*' }))
        await world.untilReady({ kind, ...metadata });
      expect((await world.get({ kind: 'ImageListPullJob', name: 'leaving' })).spec.images).toEqual(['postgres']);
      expect((await world.get({ kind: 'ImageListPullJob', name: 'queued' })).status.phase).toBe('Succeeded');
      expect(world.standIns.lightning.tasks).toHaveLength(1);
      // The one restart that CHANGELOG.md names: format 1 let a group's pods tolerate control-plane nodes.
      for (const [, { metadata, spec }] of before)
        if (format === 1 && metadata.labels['servicegroup-id']) delete spec.tolerations;
      expect(await templates(world), 'no other workload restarts').toEqual(expect.arrayContaining(before));

      await world.drain();
      const history = await world.client.history({ kind: 'Import', name: 'orders' });
      expect(history.map(({ sequence }) => sequence)).toEqual(history.map((_, index) => index + 1));
      expect(history.map(({ to }) => to)).toEqual(expect.arrayContaining(['Prepare', 'Running', 'Completed']));
    },
  );
}
