import { expect } from 'vitest';
import { putFiles, putSqlService } from '../../../infra/sandbox/stand-ins/import/seed.ts';
import { kubeError } from '../../harness/gateway.ts';
import { scenario } from '../../harness/scenario.ts';
import { DUMP, halfWay, importOf, onEks, prepare, prepareEks, reasonOf, untilReleased } from './fixtures.ts';
import { loadedInOrder, sendInOrder } from './order.ts';

const named = (name, spec = {}) => importOf({ backend: 'tidb', ...spec }, { name });

scenario('Imports that are sent together run in the order sent, and show their place', async (world) => {
  const names = ['d', 'a', 'c', 'b'];
  await sendInOrder(world, names);
  expect(await loadedInOrder(world, names)).toEqual(names);
});

scenario('an Import waits for others, stalls while one has failed, and a cycle is refused', async (world) => {
  const lightning = Object.assign(await prepare(world), { secondsPerTask: 1 });
  const last = await world.apply(named('last', { after: ['first'] }));
  await world.untilReason(last, 'DependencyMissing');
  const first = await world.apply(named('first', { source: { uri: 's3://dumps/late/' } }));
  const { status } = await world.untilReason(last, 'DependencyFailed');
  expect(status.conditions).toContainEqual(expect.objectContaining({ type: 'Stalled', status: 'True' }));

  await world.apply(named('middle', { after: ['last'], cancel: true }));
  const { problems } = await world.command({
    action: 'patch',
    ...world.client.resolve(first),
    patch: { spec: { after: ['other', 'middle'] } },
  });
  expect(problems).toEqual([
    { path: 'spec.after[1]', message: expect.stringContaining('first → middle → last → first') },
  ]);
  expect((await world.get(first)).metadata.generation).toBe(1);

  await putFiles(world.aws, 'dumps', 'late/', { 'crm.leads.csv': '1\n' });
  await world.tell('retry', first);
  await world.untilPhase(last, 'Completed');
  expect(lightning.tasks.map(({ mydumper }) => /dumps\/(\w+)/.exec(mydumper['data-source-dir'])![1])).toEqual([
    'late',
    'shop',
  ]);
});

scenario('no more nodes are rented at once than the Cluster allows', onEks({ maxConcurrent: 1 }), async (world) => {
  Object.assign(await prepare(world), { secondsPerTask: 1, refusesFilledTables: false });
  await putSqlService(world.kube, 'crm');
  const { nodeGroups } = await prepareEks(world);
  const rented = new Set<number>();
  world.watchers.push(async () => rented.add((await nodeGroups())!.length));
  world.lambdas.workers = 2;
  await world.client.send(
    ['shop', 'crm'].map((name) => ({ action: 'apply', manifest: named(name, { clusterName: name }) })),
  );
  const waiting = await world.until(async () =>
    (await world.client.list({ kind: 'Import' })).find((it) => it.status.queuePosition === 1),
  );
  expect(reasonOf(waiting)).toBe('WaitingForRoom');
  for (const name of ['shop', 'crm'])
    expect((await untilReleased(world, { kind: 'Import', name })).phase).toBe('Completed');
  expect(Math.max(...rented)).toBe(1);
});

scenario('a late dump is waited for until it is whole, and no longer than stated', async (world) => {
  await prepare(world);
  const late = (name) =>
    named(name, { source: { uri: `s3://dumps/${name}/` }, waitForSourceSeconds: 300, dryRun: true });
  const [comes, never] = [await world.apply(late('comes')), await world.apply(late('never'))];
  await world.untilReason(comes, 'WaitingForSource');
  await putFiles(world.aws, 'dumps', 'comes/', { 'shop.items.000000000.csv': '1\n' });
  await world.advance(100);
  expect((await world.get(comes)).status.message).toContain('no metadata');
  await putFiles(world.aws, 'dumps', 'comes/', { metadata: DUMP.metadata });
  await world.advance(30);
  await putFiles(world.aws, 'dumps', 'comes/', { 'shop.items.000000001.csv': '2\n' });
  expect(await untilReleased(world, comes)).toMatchObject({ phase: 'Completed', precheck: { files: 2 } });
  expect(await untilReleased(world, never)).toMatchObject({
    reason: 'SourceEmpty',
    message: expect.stringContaining('gave up after 5m'),
  });
});

scenario(
  'the wait for a database starts anew after a wait for room, and a stalled Import holds no place',
  onEks({ maxConcurrent: 1, databaseTimeoutSeconds: 60 }),
  async (world) => {
    const lightning = await prepare(world);
    await prepareEks(world);
    await halfWay(world, named('shop'));
    await putSqlService(world.kube, 'crm', { ready: false });
    const crm = await world.apply(named('crm', { clusterName: 'crm' }));
    await world.untilReason(crm, 'WaitingForDatabase');
    await putSqlService(world.kube, 'crm');
    await world.untilReason(crm, 'WaitingForRoom');
    await world.advance(90);
    await putSqlService(world.kube, 'crm', { ready: false });
    await world.untilReason(crm, 'WaitingForDatabase', { seconds: 30 });
    await putSqlService(world.kube, 'crm');
    await world.untilReason(crm, 'WaitingForRoom');

    world.lambdas.interceptors.push(({ path }) => (path.includes('crm-tidb') ? kubeError(403, 'no') : undefined));
    await putSqlService(world.kube, 'erp');
    const erp = await world.apply(named('erp', { clusterName: 'erp' }));
    Object.assign(lightning, { secondsPerTask: 1, refusesFilledTables: false }).faults.hangAt = undefined;
    await world.untilPhase(erp, 'Completed', { seconds: 1200 });
  },
);
