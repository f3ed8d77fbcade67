import { expect } from 'vitest';
import { keyOf } from '../../../lib/api/resource.ts';
import { ResourcePages } from '../../../lib/console/resource.ts';
import { ConfigMaps } from '../../../lib/kit/index.ts';
import { Feed } from '../../../lib/store/feed.ts';
import { itemKeys } from '../../../lib/store/items.ts';
import { awsError } from '../../harness/gateway.ts';
import { addFleet, appOf, scenario as withApps } from '../rollout/fixtures.ts';
import { noteOf, scenario } from './own-kinds.ts';

const read = async (world, options = {}) =>
  (await Array.fromAsync<any>(world.client.events(options))).flatMap(({ transitions }) => transitions);
const cursorNow = async (world) => (await Array.fromAsync<any>(world.client.events())).at(-1).cursor;

scenario('every change is in the feed with its sender and fields, although a step saw only the last', async (world) => {
  const note = await world.apply(noteOf({}, { labels: { team: 'shop' } }));
  await world.untilReady(note);
  await world.untilReady(await world.apply(noteOf({}, { name: 'other' })));
  await world.advance(120);
  const { cursor, resources } = await world.client.snapshot({ kind: 'Note' });
  expect(resources.map(({ metadata }) => metadata.sequence)).toEqual([1, 1]);

  const senders = Array.from({ length: 11 }, (_, index) => `AROA${index}`);
  for (const sender of senders)
    await world.clientAs(sender).send([{ action: 'patch', ...note, patch: { spec: { text: sender } } }]);
  await world.drain();
  await world.untilGone(await world.tell('delete', note));
  await world.drain();

  const all = await read(world, { cursor });
  expect(all.slice(0, 11).map(({ command, fields, generation }) => [command.sender, fields, generation])).toEqual(
    senders.map((sender, index) => [sender, ['spec.text'], index + 2]),
  );
  expect(all.map(({ sequence }) => sequence)).toEqual(all.map((_, index) => index + 2));
  expect(all.at(-1).to).toBe('Deleted');
  expect(await read(world, { sender: 'AROA3' })).toMatchObject([{ message: 'AROA3 changed spec.text' }]);
  expect(await read(world, { selector: { matchLabels: { team: 'shop' } } })).toEqual(world.transitions(note));
  expect(await read(world, { since: new Date(Date.now() - 60_000), kind: 'memo', cluster: 'test' })).toEqual(all);
  expect([await read(world, { cluster: 'elsewhere' }), await read(world, { cursor: await cursorNow(world) })]).toEqual([
    [],
    [],
  ]);
});

scenario('writers that race leave no gap in the feed, and a cursor that cannot go on is refused', async (world) => {
  const { table } = world.lambdas.database;
  const cursor = await cursorNow(world);
  const made = Array.from({ length: 12 }, (_, index): any => ({
    resource: {},
    command: { sender: '' },
    uid: `u${index}`,
    sequence: 1,
    time: new Date().toISOString(),
  }));
  await Promise.all([...made, made[0]].map((transition) => new Feed(table).append([transition])));
  expect((await read(world, { cursor })).map(({ uid }) => uid).toSorted()).toEqual(
    made.map(({ uid }) => uid).toSorted(),
  );

  await expect(read(world, { cursor: '999' })).rejects.toThrow('past the end');
  await expect(read(world, { cursor: 'yesterday' })).rejects.toThrow('is no cursor');
  const pages = (await table.below<any>({ pk: '#feed', sk: '0' })).map(({ pk, sk }) => ({ pk, sk }));
  await table.writeAll([], [pages[5]]);
  await expect(read(world, { cursor })).rejects.toThrow('is too old');
  await table.writeAll([], pages);
  await expect(read(world, { cursor })).rejects.toThrow('is too old');
});

scenario('while the bus is down, the feed still gets every transition of a batch', async (world) => {
  world.lambdas.streamIsStopped = true;
  const notes = [];
  while (notes.length < 20) notes.push(await world.apply(noteOf({}, { name: `note-${notes.length}` })));
  await world.drain();
  world.lambdas.interceptors.push(({ operation }) =>
    operation === 'PutEvents' ? awsError('AccessDenied', 403) : undefined,
  );
  world.lambdas.streamIsStopped = false;
  await world.advance(2);
  world.lambdas.interceptors.pop();
  expect(new Set((await read(world, { kind: 'Note', since: new Date(0) })).map(({ uid }) => uid)).size).toBe(20);
});

scenario("describe and the console read a resource's last transitions alone", async (world) => {
  const note = await world.apply(noteOf());
  const resource = await world.untilReady(note);
  await world.drain();
  const [first] = world.transitions(note);
  const history = Array.from({ length: 300 }, (_, index) => ({
    ...itemKeys.history(keyOf(note), resource.metadata.uid, index + 2),
    value: JSON.stringify({ ...first, sequence: index + 2 }),
  }));
  await world.lambdas.database.table.writeAll(history);
  const scanned: number[] = [];
  world.lambdas.interceptors.push(async (_call, forward) => {
    const answer: any = await forward();
    scanned.push(JSON.parse(answer.body).ScannedCount);
    return answer;
  });
  expect((await world.client.latestHistory(resource, 3)).map(({ sequence }) => sequence)).toEqual([299, 300, 301]);
  expect(scanned).toEqual([3]);

  const { entries, hasMore } = await new ResourcePages(world.client as any).history(note, 200);
  expect([entries.length, hasMore, entries.some(({ missing }) => missing > 0)]).toEqual([200, true, false]);
  expect(scanned.filter(Boolean)).toEqual([3, 201]);
});

scenario(
  'a stall is counted every minute for as long as it lasts, and people are told of it and of its end',
  { cluster: { resyncSeconds: 3600 } },
  async (world) => {
    const foreign = await world.kube.create(ConfigMaps, { metadata: { name: 'team', namespace: 'default' } });
    const note = await world.apply(noteOf());
    await world.untilReason(note, 'Conflict');
    const counts = async (seconds) => {
      world.lambdas.logs.length = 0;
      await world.advance(seconds);
      return world.lambdas.logs.flatMap((line: any) => (line._aws ? (line.StalledResources ?? []) : []));
    };
    expect(await counts(1200)).toEqual(Array(20).fill(1));
    await world.kube.delete(ConfigMaps, foreign.metadata);
    await world.untilReady(await world.tell('reconcile', note));
    expect(await counts(120)).toEqual([0, 0]);

    expect(world.lambdas.notices.map(({ subject }) => subject)).toEqual([
      'Lullplane: Note default/team on test is stalled',
      'Lullplane: Note default/team on test is no longer stalled, and is Written',
    ]);
    expect(JSON.parse(world.lambdas.notices[0].message).email).toMatch(
      /Conflict: ConfigMap default\/team exists.*\n.*lullplane describe note team -n default --cluster test/,
    );
  },
);

withApps('an outage does not pass for the end of a stall', async (world) => {
  const down = await addFleet(world, 0);
  const { resource } = await world.command({ action: 'apply', cluster: 'c1', manifest: appOf('web:bad') });
  await world.untilReason(resource, 'Crashing');
  down.add('c1');
  await world.tell('reconcile', resource);
  const { status } = await world.untilReason(resource, 'ClusterUnreachable');
  expect(status.conditions).toMatchObject([{ type: 'Ready' }, { type: 'Stalled', reason: 'Crashing' }]);
  down.clear();
  await world.untilReason(resource, 'Crashing');
  await world.drain();
  expect(world.lambdas.notices.filter(({ message }) => message.includes('App default/web'))).toHaveLength(1);
});
