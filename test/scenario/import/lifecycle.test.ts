import { expect } from 'vitest';
import { putSqlService, TidbClusters } from '../../../infra/sandbox/stand-ins/import/seed.ts';
import { conditionOf } from '../../../lib/api/resource.ts';
import { Jobs, PersistentVolumeClaims } from '../../../lib/kube/builtin.ts';
import { scenario } from '../../harness/scenario.ts';
import {
  copiesIn,
  EACH_ONCE,
  halfWay,
  importOf,
  kindsLeft,
  podOf,
  prepare,
  reasonOf,
  untilReleased,
  withSettings,
} from './fixtures.ts';

scenario('a dump is imported once, with progress, and then nothing is left or done', async (world) => {
  const lightning = await prepare(world);
  const target = await world.apply(importOf({}, { labels: { team: 'shop' } }));
  const seen: any[] = [];
  world.watchers.push(async () => seen.push((await world.get(target)).status));

  await world.untilPhase(target, 'Running');
  expect(await kindsLeft(world)).toEqual(['PersistentVolumeClaim', 'Secret', 'NetworkPolicy', 'Job', 'Service', 'Pod']);
  expect((await podOf(world)).metadata.labels.team).toBe('shop');
  expect((await world.kube.list(PersistentVolumeClaims))[0].spec?.resources?.requests).toEqual({ storage: '10Gi' });
  const logs = await world.command({ action: 'logs', ...target });
  expect(logs.answer.log).toContain('Welcome');

  const status = await untilReleased(world, target);
  expect(status).toMatchObject({
    phase: 'Completed',
    message: 'imported 3 tables, 2.96 KiB',
    precheck: { tables: 3, files: 4, bytes: 3032, ignored: ['metadata'] },
    progress: { percent: 100, tablesDone: 3 },
    taskId: expect.stringMatching(/^\d{13}123457$/),
  });
  expect(copiesIn(lightning)).toEqual(EACH_ONCE);
  expect(lightning.tasks).toHaveLength(1);
  expect(await kindsLeft(world)).toEqual([]);

  const percents = seen.flatMap(({ progress }) => progress?.percent ?? []);
  expect(new Set(percents).size).toBeGreaterThan(3);
  expect(percents).toEqual(percents.toSorted((a, b) => a - b));
  expect(seen.some(({ progress }) => progress?.bytesPerSecond > 0 && progress.secondsLeft > 0)).toBe(true);
  expect(
    seen.some(({ tables }) => tables?.some(({ step, percent }) => step === 'loaded' && percent > 0 && percent < 100)),
  ).toBe(true);
  const phases = world.transitions(target).filter(({ type }) => type === 'Phase');
  expect(phases.map(({ to }) => to).slice(-3)).toEqual(['Prepare', 'Running', 'Completed']);
  expect(phases.at(-1)?.result).toMatchObject({ tables: 3, bytes: 3032, durationSeconds: 6, taskId: status.taskId });

  await world.drain();
  await world.tell('reconcile', target);
  const writes = world.lambdas.database.stream.filter(({ dynamodb }) => dynamodb.Keys.sk.S === 'resource').length;
  world.lambdas.calls.length = 0;
  await world.advance(600);
  const calls = world.lambdas.calls.filter(({ caller }) => caller?.includes('lightning'));
  expect(calls.map(({ service }) => service)).toEqual(['dynamodb', 'dynamodb', 'dynamodb']);
  expect(world.lambdas.database.stream.filter(({ dynamodb }) => dynamodb.Keys.sk.S === 'resource')).toHaveLength(
    writes,
  );
  expect((await world.command({ action: 'retry', ...target })).problems[0].message).toContain('this one is Completed');
});

scenario('a dry run reports the source and never asks the cluster; its time to live then ends it', async (world) => {
  await prepare(world);
  const target = await world.apply(
    importOf({ dryRun: true, filter: ['shop.*', '!*.products'], ttlSecondsAfterFinished: 100 }),
  );
  expect(await untilReleased(world, target)).toMatchObject({
    phase: 'Completed',
    message: 'dry run: found 2 tables, 2.93 KiB in 3 files; 1 file ignored',
    precheck: { filteredFiles: 1 },
  });
  await world.advance(90);
  expect(await world.get(target)).toBeDefined();
  await world.untilGone(target, { seconds: 15 });
  expect(world.lambdas.calls.filter(({ service, caller }) => service === 'kube' && caller !== 'sync-cluster')).toEqual(
    [],
  );
});

scenario('a preview lists what would be created, and creates nothing', async (world) => {
  const { answer } = await world.command({ action: 'apply', manifest: importOf(), preview: true });
  expect(answer.objects.map(({ action, kind }) => `${action} ${kind}`)).toEqual(
    ['PersistentVolumeClaim', 'Secret', 'NetworkPolicy', 'Job', 'Service'].map((kind) => `create ${kind}`),
  );
  expect(await kindsLeft(world)).toEqual([]);
});

scenario('a suspended database is asked to wake, once, and imports into it take turns', async (world) => {
  const lightning = Object.assign(await prepare(world), { secondsPerTask: 2 });
  await putSqlService(world.kube, 'shop', { ready: false });
  const metadata = { namespace: 'default', name: 'shop' };
  await world.kube.create(TidbClusters, { metadata, spec: { suspendAction: { suspendStatefulSet: true } } });
  const first = await world.apply(importOf({ filter: ['shop.orders'] }));
  await world.untilReason(first, 'WaitingForDatabase');
  const second = await world.apply(importOf({ filter: ['shop.customers'] }, { name: 'customers' }));
  expect((await world.untilReason(second, 'Queued')).status.message).toContain('Import default/orders');
  await world.advance(5);

  expect(world.kubeWrites()).toEqual(['PATCH /apis/pingcap.com/v1alpha1/namespaces/default/tidbclusters/shop']);
  expect((await world.kube.get(TidbClusters, metadata))?.metadata.annotations).toMatchObject({
    'free-tier.tidbcloud.com/hibernate-command': 'ToActive',
  });
  expect(world.transitions(first).filter(({ reason }) => reason === 'WakeRequested')).toHaveLength(1);

  await putSqlService(world.kube, 'shop');
  world.watchers.push(async () => expect((await world.kube.list(Jobs)).length).toBeLessThan(2));
  await world.untilPhase(second, 'Completed');
  expect(lightning.tasks.map(({ mydumper }) => mydumper.filter)).toEqual([['shop.orders'], ['shop.customers']]);
});

scenario(
  'a database that never comes fails the import in time, with nothing created',
  withSettings({ databaseTimeoutSeconds: 5 }),
  async (world) => {
    await prepare(world);
    expect(await untilReleased(world, await world.apply(importOf({ clusterName: 'shpo' })))).toMatchObject({
      phase: 'Failed',
      message: 'gave up after 5s: Service default/shpo-tidb does not exist, or has no endpoints',
    });
    expect(world.kubeWrites()).toEqual([]);
  },
);

scenario(
  "an hour's outage of the API server fails nothing, before the task or during it",
  withSettings({ noProgressSeconds: 40 }),
  async (world) => {
    const lightning = await prepare(world);
    const outage = async () => {
      world.clusterIsUp = false;
      await world.advance(3600);
      expect(reasonOf(await world.get(target))).toBe('ClusterUnreachable');
      world.clusterIsUp = true;
    };
    // Each outage begins while a deadline is already running.
    lightning.faults = { silent: true, hangAt: 0.5 };
    const target = await world.apply(importOf());
    await world.untilResource(target, ({ status }) => status.message?.includes('gives no answer'));
    await outage();
    await world.untilReason(target, 'WaitingForPod');
    lightning.faults.silent = false;

    const stuck = await world.untilResource(target, ({ status }) => conditionOf(status, 'NoProgress'));
    expect(stuck.status.phase).toBe('Running');
    expect(stuck.status.progress.secondsLeft).toBeUndefined();
    lightning.faults.silent = true;
    await world.untilReason(target, 'LightningSilent');
    await outage();
    await world.untilReason(target, 'LightningSilent');
    lightning.faults = {};
    const status = await untilReleased(world, target);
    expect([status.phase, conditionOf(status, 'NoProgress')]).toEqual(['Completed', undefined]);
    expect(lightning.tasks).toHaveLength(1);
  },
);

for (const image of ['pingcap/tidb-lightning:v5.3.0', 'pingcap/tidb-lightning:v8.5.3']) {
  scenario(`a cancel stops the task of ${image} before its pod goes`, async (world) => {
    await prepare(world);
    const target = await halfWay(world, importOf({ image, backend: 'tidb' }));
    await world.patch(target, { spec: { cancel: true } });
    expect(await untilReleased(world, target)).toMatchObject({
      phase: 'Cancelled',
      message: expect.stringContaining(
        'cancelled. A retry imports only the 2 unfinished tables, and could load rows twice into shop.orders:',
      ),
    });
    expect((await world.command({ action: 'logs', ...target })).answer.log).toMatch(
      /cancel task[^]*the whole procedure/,
    );
    expect(await kindsLeft(world)).toEqual([]);
  });
}

scenario('deleting a running import cancels it, waits only so long, and leaves nothing', async (world) => {
  const lightning = await prepare(world);
  const target = await halfWay(world);
  lightning.faults.ignoresCancel = true;
  await world.tell('delete', target);
  await world.untilReason(target, 'Cancelling');
  await world.advance(60);
  expect(await kindsLeft(world)).toContain('Pod');
  await world.untilGone(target, { seconds: 120 });
  expect(world.transitions(target).find(({ to }) => to === 'Cancelled')?.message).toContain(
    'did not stop within 120 s',
  );
  expect(await kindsLeft(world)).toEqual([]);
});
