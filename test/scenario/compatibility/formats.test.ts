// What a release stored must open in every later one. Each fixture is one format's table, caught in mid-flight, with
// its queued commands, its events and the cluster's objects. Never change one: a new format gets a fixture of its own.
import { readFileSync } from 'node:fs';
import { expect, vi } from 'vitest';
import { keyOf, refOfResource } from '../../../lib/api/resource.ts';
import { parseBusEvent, parseStreamRecord } from '../../../lib/client/index.ts';
import * as builtin from '../../../lib/kube/builtin.ts';
import { FORMAT, itemKeys } from '../../../lib/store/items.ts';
import { scenario } from '../../harness/scenario.ts';
import { Children } from '../image-list-pull-job/fixtures.ts';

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
      // This Kubernetes cluster stands for the one that the table remembers.
      const { identity } = (await database.items()).find((item) => item.identity)!;
      for (const item of items) item.identity &&= identity;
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
        new Set([
          'Import',
          'DMCluster',
          'ServiceGroup',
          'ImageListPullJob',
          'MachineLink',
          ...(format > 1 ? ['Rollout'] : []),
        ]),
      );

      expect(opened.filter(({ status }) => 'changesDue' in status || 'announcedGeneration' in status)).toEqual([]);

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

      // A resource moves to today's format with its next step.
      await world.advance(300);
      for (const item of (await database.items()).filter(({ sk, status }) => sk === 'resource' && status)) {
        const { bookkeeping } = world.client.kinds.named(item.pk.split('/')[1]);
        expect(
          Object.keys(JSON.parse(item.status)).filter((name) => bookkeeping.includes(name)),
          item.pk,
        ).toEqual([]);
      }
      const dm = await database.table.get<any>(
        itemKeys.resource(keyOf(refOfResource(opened.find(({ kind }) => kind === 'DMCluster')!))),
      );
      expect([dm.format, JSON.parse(dm.bookkeeping)]).toEqual([FORMAT, { changesDue: false }]);
      const history = await world.client.history({ kind: 'Import', name: 'orders' });
      expect(history.map(({ sequence }) => sequence)).toEqual(history.map((_, index) => index + 1));
      expect(history.map(({ to }) => to)).toEqual(expect.arrayContaining(['Prepare', 'Running', 'Completed']));
    },
  );
}
