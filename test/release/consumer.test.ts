// examples/feed_consumer.py, which knows only what docs/contract.md says.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { emulatorEnvironment } from '../../infra/sandbox/aws/moto.ts';
import { STACK } from '../../infra/sandbox/sandbox.ts';
import { keyOf, refOfResource } from '../../lib/api/resource.ts';
import { chunks } from '../../lib/api/values.ts';
import { exportCluster, restoreCluster } from '../../lib/client/index.ts';
import { Feed } from '../../lib/store/feed.ts';
import { itemKeys } from '../../lib/store/items.ts';
import { driven } from '../harness/driven.ts';
import { inWorld, scenario } from '../harness/scenario.ts';
import { run, scratchDirectory, succeed } from '../harness/shell.ts';
import { pullJob } from '../scenario/image-list-pull-job/fixtures.ts';
import { importOf, prepare } from '../scenario/import/fixtures.ts';
import { scheduleOf } from '../scenario/schedule/fixtures.ts';

const DAY = 86_400;
const CLUSTER = { kind: 'Cluster', name: 'test' };
const standing = (name, spec = {}) =>
  pullJob({ parallelism: 3, completionPolicy: { type: 'Never' }, ...spec }, { name });

/** With a state file of its own. */
function consumerOf(world) {
  const env = { ...emulatorEnvironment(world.aws.endpoint), AWS_ACCESS_KEY_ID: 'CONSUMER' };
  const call: Parameters<typeof run> = [
    'python3',
    ['examples/feed_consumer.py', STACK, join(scratchDirectory(), 'state.json')],
    { env },
  ];
  return {
    attempt: () => run(...call),
    state: async () =>
      Object.fromEntries(JSON.parse(await succeed(...call)).map(({ key, ...state }) => [key, state])) as object,
  };
}

const fullRead = async (world) =>
  Object.fromEntries(
    (await world.client.list({ cluster: '*' })).map((resource) => [
      keyOf(refOfResource(resource)),
      {
        sequence: resource.metadata.sequence,
        phase: resource.status.phase,
        conditions: Object.fromEntries(resource.status.conditions.map((it) => [it.type, [it.status, it.reason]])),
      },
    ]),
  );

scenario('a consumer that is away for three days ends with the same state as a full read', async (world) => {
  await prepare(world);
  const [stays, leaves, returns, moves] = ['stays', 'leaves', 'returns', 'moves'].map((name) =>
    world.client.resolve({ kind: 'ImageListPullJob', name }),
  );
  for (const { name } of [stays, leaves, returns, moves]) await world.untilReady(await world.apply(standing(name)));
  const nightly = await world.apply(scheduleOf({ maxKept: 1 }));
  await world.advance(120);
  const underWay = await world.apply(importOf());
  await world.untilPhase(underWay, 'Running');
  await world.drain();
  const consumer = consumerOf(world);
  const before = await consumer.state();
  expect(before).toEqual(await fullRead(world));

  const days = [
    async () => {
      await world.patch(stays, { spec: { images: ['gone:missing'] } });
      await world.apply(importOf({ source: { uri: 's3://dumps/none/' } }, { name: 'fails' }));
      await world.untilGone(await world.tell('delete', leaves));
      await world.untilGone(await world.tell('delete', returns));
    },
    async () => {
      await world.apply(standing('returns'));
      await world.tell('pause', moves);
      await world.patch(stays, { spec: { images: ['nginx:1.27'] } });
      await world.apply(importOf({ dryRun: true, ttlSecondsAfterFinished: 1 }, { name: 'expires' }));
    },
    async () => {
      await world.patch(CLUSTER, { spec: { paused: true } });
      await world.drain();
      const exported = await exportCluster(world.client, 'test');
      await world.untilGone(await world.tell('delete', moves, { orphan: true }));
      await world.patch(CLUSTER, { spec: { paused: false } });
      await world.drain();
      await driven(world, restoreCluster(world.client, exported));
    },
  ];
  for (const day of days) {
    await day();
    await world.advance(60);
    world.jump(DAY);
    await world.advance(90);
  }

  const after = await fullRead(world);
  expect(after).toMatchObject({
    [keyOf(underWay)]: { phase: 'Completed' },
    'test/Import/default/fails': { phase: 'Failed' },
    [keyOf(moves)]: { conditions: { Paused: ['True', expect.any(String)] } },
  });
  expect([keyOf(leaves) in before, keyOf(leaves) in after]).toEqual([true, false]);
  expect(world.transitions(nightly).filter(({ reason }) => reason === 'RunCompleted').length).toBeGreaterThan(1);
  expect(await consumer.state()).toEqual(after);
  expect(await consumerOf(world).state(), 'one that starts now').toEqual(after);

  const { table } = world.lambdas.database;
  await world.untilGone(await world.tell('delete', stays));
  await world.drain();
  await table.writeAll(
    [],
    (await table.below<any>({ pk: '#feed', sk: '0' })).map(({ pk, sk }) => ({ pk, sk })),
  );
  expect(await consumer.attempt()).toMatchObject({ status: 1, stderr: expect.stringContaining('too old') });
});

/** DynamoDB requests and the bytes of their replies, among so many resources with one transition each. */
const costsAmong = (size: number) =>
  inWorld({}, async (world) => {
    const { table } = world.lambdas.database;
    const job = await world.apply(standing('model'));
    await world.untilReady(job);
    await world.drain();
    const consumer = consumerOf(world);
    await consumer.state();

    const item = await table.get<any>(itemKeys.resource(keyOf(job)));
    const copies = Array.from({ length: size }, (_, index) => ({ ...job, name: `copy-${index}` }));
    await table.writeAll(copies.map((ref) => ({ ...item, pk: keyOf(ref), uid: ref.name })));
    const [first] = world.transitions(job);
    for (const some of chunks(copies, 25))
      await new Feed(table).append(some.map((resource) => ({ ...first, resource, uid: resource.name })));

    let [requests, bytes] = [0, 0];
    world.lambdas.interceptors.push(async ({ caller }, forward) => {
      if (caller) return undefined;
      const reply: any = await forward();
      [requests, bytes] = [requests + 1, bytes + reply.body.length];
      return reply;
    });
    const costOf = async (read) => {
      [requests, bytes] = [0, 0];
      return { returned: await read(), requests, bytes };
    };
    let cursor;
    const python = async () => Object.keys(await consumer.state()).length;
    const sdk = async () => {
      const batches = await Array.fromAsync<any>(world.client.events({ cursor }));
      ({ cursor } = batches.at(-1));
      return batches.flatMap(({ transitions }) => transitions).length;
    };
    const whole = { python: await costOf(python), sdk: await costOf(sdk) };
    for (let turn = 0; turn < 10; turn += 1) await world.patch(job, { metadata: { labels: { turn: `t${turn}` } } });
    await world.drain();
    return { whole, news: { python: await costOf(python), sdk: await costOf(sdk) } };
  });

test('reading the feed costs requests in proportion to what it returns, at 1,000 and at 10,000 resources', async () => {
  const costs = { 1000: await costsAmong(1000), 10_000: await costsAmong(10_000) };
  for (const [size, { whole, news }] of Object.entries(costs)) {
    expect(news.sdk.returned).toBe(10);
    for (const reader of ['python', 'sdk']) {
      expect(whole[reader].returned).toBeGreaterThan(Number(size));
      // The SDK first searches for the oldest page, by halves.
      expect(whole[reader].requests).toBeLessThanOrEqual((reader === 'sdk' ? 12 : 2) + Number(size) / 1000);
      expect(news[reader].requests).toBe(2);
      expect(news[reader].bytes).toBeLessThan(10 * 1500);
    }
  }
});
