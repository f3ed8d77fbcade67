import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { scenario } from '../../harness/scenario.ts';
import { untilHourly } from '../engine/watch-fixtures.ts';
import {
  APP,
  bundleOf,
  claim,
  deliver,
  deployment,
  inNamespace,
  job,
  liveOf,
  map,
  messageOf,
  namespace,
  objectOf,
  open,
  present,
  previewOf,
  prunable,
  refusalOf,
  runsOf,
  service,
  typeOf,
  upload,
  widget,
  widgets,
  withMetadata,
  withoutCrds,
} from './fixtures.ts';

const edit = (world, object, patch, subresource?) =>
  world.kube.patch(typeOf(object), { namespace: 'default', ...object.metadata }, patch, subresource);
const remove = async (world, object) => world.kube.delete(typeOf(object), (await liveOf(world, object)).metadata);
const lookAgain = async (world, target = APP) => {
  await world.tell('reconcile', target);
  await world.advance(6);
};
const writesTo = (world, method) => [
  ...new Set(world.kubeWrites().flatMap((call) => (call.startsWith(method) ? call.split('/').at(-2) : []))),
];

scenario('namespaces and CRDs go first, and outlast the Bundle with its claims', open, async (world) => {
  await withoutCrds(world);
  const inner = [widget('knob'), deployment('web'), claim('data')].map((each) => inNamespace('shop', each));
  const objects = [...inner, widgets, namespace('shop')];
  expect(await previewOf(world, bundleOf(objects))).toEqual(
    objects.map(({ kind, metadata }) => `create ${kind} ${metadata.name}`).toSorted(),
  );
  expect((await deliver(world, objects)).status).toMatchObject({ objects: 5, ready: 5 });
  expect(writesTo(world, 'PATCH').slice(2)).toEqual(['persistentvolumeclaims', 'deployments', 'widgets']);

  const ready = (status) => ({ status: { conditions: [{ type: 'Ready', status, message: 'warming up' }] } });
  await edit(world, inner[0], ready('False'), 'status');
  await lookAgain(world);
  expect(messageOf(await world.get(APP))).toBe('4 of 5 ready; Widget shop/knob: warming up');

  // Its operator must be there to take the finalizer away.
  await edit(world, inner[0], { metadata: { finalizers: ['bundle.test/clean-up'] } });
  await world.tell('delete', APP);
  await world.advance(20);
  const meanwhile = await present(world, inner);
  await edit(world, inner[0], { metadata: { finalizers: null } });
  expect(meanwhile).toEqual(['knob', 'web', 'data']);
  await world.untilGone(APP);
  expect(await present(world, objects)).toEqual(['data', 'widgets.bundle.test', 'shop']);
  expect(world.transitions(APP).find(({ reason }) => reason === 'Kept').message).toContain(
    'PersistentVolumeClaim shop/data',
  );

  const { uid } = (await liveOf(world, inner[2])).metadata;
  await deliver(world, objects);
  expect((await liveOf(world, inner[2])).metadata.uid).toBe(uid);
});

scenario('what leaves the list is pruned, but a claim only if an annotation allows it', open, async (world) => {
  const pinned = withMetadata(map('pinned'), { annotations: { 'helm.sh/resource-policy': 'keep' } });
  const dropped = [map('old'), service('old-web'), pinned, claim('data'), prunable(claim('cache'))];
  const nest = [prunable(namespace('nest')), inNamespace('nest', claim('egg')), prunable(namespace('empty'))];
  await deliver(world, [map('stays'), ...dropped, ...nest]);
  const next = [map('stays', 'changed'), map('new')];
  expect(await previewOf(world, bundleOf(next))).toEqual([
    'change ConfigMap stays',
    'create ConfigMap new',
    'delete ConfigMap old',
    'delete Namespace empty',
    'delete PersistentVolumeClaim cache',
    'delete Service old-web',
    'keep ConfigMap pinned',
    'keep Namespace nest',
    'keep PersistentVolumeClaim data',
    'keep PersistentVolumeClaim egg',
  ]);
  expect((await deliver(world, next)).status.kept).toEqual([
    'ConfigMap default/pinned',
    'Namespace nest',
    'PersistentVolumeClaim default/data',
    'PersistentVolumeClaim nest/egg',
  ]);
  expect(await present(world, [...dropped, ...nest])).toEqual(['pinned', 'data', 'nest', 'egg']);
  expect(await previewOf(world, bundleOf(next))).toEqual([]);

  await edit(world, claim('data'), { metadata: { annotations: { 'lullplane.io/prune': 'true' } } });
  await deliver(world, [pinned], { name: 'heir', annotations: { 'lullplane.io/adopt': 'true' } });
  await lookAgain(world);
  expect((await world.untilReady(APP)).status.kept).toEqual(['Namespace nest', 'PersistentVolumeClaim nest/egg']);
  expect(await present(world, dropped)).toEqual(['pinned']);
});

scenario('drift is repaired, and a foreign object is adopted only on request', open, async (world) => {
  await world.kube.create(typeOf(map('')), inNamespace('default', map('theirs', 'before')));
  const objects = [map('ours'), map('theirs')];
  expect(await previewOf(world, bundleOf(objects))).toContain('conflict ConfigMap theirs');
  await world.apply(bundleOf(objects));
  expect(messageOf(await world.untilReason(APP, 'Conflict'))).toContain(
    'ConfigMap default/theirs exists and is not ours',
  );
  await world.untilGone(await world.tell('delete', APP));
  expect((await liveOf(world, map('theirs'))).data.text).toBe('before');

  await deliver(world, objects, { annotations: { 'lullplane.io/adopt': 'true' } });
  await edit(world, map('ours'), { data: { text: 'meddled' } });
  await remove(world, map('theirs'));
  await world.advance(400);
  for (const object of objects) expect((await liveOf(world, object)).data.text).toBe('hello');
});

scenario('an object that the server refuses holds back the pruning, and no other object', open, async (world) => {
  await deliver(world, [map('old')]);
  const ingress = objectOf('networking.k8s.io/v1', 'Ingress', 'typo', { spec: { rules: { host: 'shop.test' } } });
  await world.apply(bundleOf([ingress, map('new')]));
  expect(messageOf(await world.untilReason(APP, 'InvalidObject'))).toMatch(/typo.*rules/);
  expect(await present(world, [map('old'), map('new')])).toEqual(['old', 'new']);
  await deliver(world, [map('last')]);
  expect(await present(world, [map('old'), map('new')])).toEqual([]);
});

scenario("a controller's copy of the label is not pruned", open, async (world) => {
  await deliver(world, [map('ours')]);
  const { labels } = (await liveOf(world, map('ours'))).metadata;
  await world.kube.create(typeOf(map('')), withMetadata(map('copy'), { namespace: 'default', labels }));
  await lookAgain(world);
  await world.untilGone(await world.tell('delete', APP));
  expect(await present(world, [map('ours'), map('copy')])).toEqual(['copy']);
});

scenario('what a controller makes again under a name that has left the list is not pruned', open, async (world) => {
  await deliver(world, [map('ours'), map('remade')]);
  const { labels, uid } = (await liveOf(world, map('ours'))).metadata;
  const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'ours', uid, controller: true }];
  world.lambdas.interceptors.push(async ({ method, path }, forward) => {
    if (method !== 'DELETE' || !path.includes('/remade')) return undefined;
    const reply = await forward();
    const metadata = { namespace: 'default', labels, ownerReferences };
    await world.kube.create(typeOf(map('')), withMetadata(map('remade'), metadata));
    return reply;
  });
  await world.untilReady(await world.apply(bundleOf([map('ours')])), { seconds: 30 });
  expect(await present(world, [map('remade')])).toEqual(['remade']);
});

scenario('a Job that has completed runs again only if it changes', open, async (world) => {
  const runs = runsOf(world);
  const migration = (image) => job('migrate', image, { ttlSecondsAfterFinished: 0 });
  const untilCleanedUp = async () => {
    await world.advance(70);
    await world.until(async () => !(await liveOf(world, job('migrate'))));
  };
  await deliver(world, [migration('migrate:1')]);
  await untilCleanedUp();
  const relabelled = [withMetadata(migration('migrate:1'), { labels: { chart: 'two' } })];
  expect(await previewOf(world, bundleOf(relabelled))).toEqual([]);
  await deliver(world, relabelled);
  await world.advance(700);
  expect(runs.size).toBe(1);

  await deliver(world, [job('migrate', 'migrate:2')]);
  expect(await previewOf(world, bundleOf([job('migrate', 'migrate:3')]))).toEqual(['change Job migrate']);
  await deliver(world, [job('migrate', 'migrate:3')]);
  await world.advance(40);
  expect(runs.size).toBe(3);
});

scenario('a Job that has failed runs again only on a retry', open, async (world) => {
  const runs = runsOf(world);
  const migration = job('migrate', 'migrate:crash');
  await world.apply(bundleOf([migration]));
  expect(messageOf(await world.untilReason(APP, 'ObjectFailed'))).toContain('Job default/migrate');
  await world.untilReason(await world.tell('retry', APP), 'ObjectFailed');
  await world.advance(130);
  expect(runs.size).toBe(2);

  await remove(world, migration);
  await lookAgain(world);
  expect([messageOf(await world.get(APP)), runs.size]).toEqual([expect.stringContaining('a retry runs it again'), 2]);
  await world.untilReason(await world.tell('retry', APP), 'ObjectFailed');
  expect(runs.size).toBe(3);
});

scenario('bad input stops a Bundle before any write, and names the object', open, async (world) => {
  await withoutCrds(world);
  const secret = objectOf('v1', 'Secret', 'key', { stringData: { password: 'hunter2' } });
  const hook = withMetadata(job('migrate'), { annotations: { 'helm.sh/hook': 'pre-install' } });
  const refused: [object[], string][] = [
    [[map('first'), inNamespace('default', map('first'))], 'ConfigMap default/first is listed twice'],
    [[map('first'), secret], 'Secret default/key has data'],
    [[map('first'), hook], 'Job default/migrate is a Helm hook (pre-install)'],
    [[map('first'), objectOf('v1', 'Pod', 'lone')], 'Pod default/lone is not allowed'],
  ];
  const stalls = async (spec, reason, cause) =>
    expect(messageOf(await world.untilReason(await world.apply(bundleOf(spec)), reason))).toContain(cause);
  for (const [objects, cause] of refused) {
    expect(refusalOf(await world.command({ action: 'apply', manifest: bundleOf(objects) }))).toContain(cause);
    await stalls(await upload(world, objects), 'InvalidObject', cause);
  }
  await stalls([map('first'), widget('knob')], 'TypeNotServed', 'Widget default/knob: the cluster does not serve');

  const { source } = await upload(world, [map('first')]);
  await stalls({ source: { ...source, digest: `sha256:${'0'.repeat(64)}` } }, 'DigestMismatch', source.uri);
  await stalls(
    { source: { ...source, uri: 's3://bundles/prod/default/no.bundle.json' } },
    'SourceUnreadable',
    'no.bundle',
  );
  await stalls(await upload(world, 'password: hunter2'), 'InvalidSource', 'not a JSON array');
  await stalls(await upload(world, [map('big', 'x'.repeat(8 * 1024 * 1024))]), 'InvalidSource', 'over the limit');
  expect(world.kubeWrites()).toEqual([]);
  expect(JSON.stringify([world.lambdas.database.stream, world.lambdas.logs])).not.toContain('hunter2');
});

scenario('objects come from S3, and their deletion needs no file', open, async (world) => {
  const large = map('large', 'x'.repeat(200_000));
  await deliver(world, await upload(world, [large, map('small')]));
  const next = await upload(world, [large, service('web')]);
  expect(await previewOf(world, bundleOf(next))).toEqual(['create Service web', 'delete ConfigMap small']);
  await deliver(world, next);
  expect(await present(world, [large, map('small'), service('web')])).toEqual(['large', 'web']);

  world.lambdas.interceptors.push(({ service: called }) => (called === 's3' ? 'drop' : undefined));
  await world.untilGone(await world.tell('delete', APP));
  expect(await present(world, [large, service('web')])).toEqual([]);
});

scenario('an object is found again although the step that made it stored nothing afterwards', open, async (world) => {
  let hasApplied = false;
  world.lambdas.killer = {
    at: ({ service: called, writes }) => (called === 'kube' && writes && (hasApplied = true) ? 'after' : undefined),
    compressesTime: true,
  };
  await world.apply(bundleOf([service('web')]));
  await world.until(() => hasApplied);
  world.lambdas.killer = undefined;
  expect(await present(world, [service('web')])).toEqual(['web']);
  await deliver(world, [map('other')]);
  expect(await present(world, [service('web')])).toEqual([]);
});

scenario(
  'on a watched cluster it is looked at hourly, and repaired at once',
  { cluster: { ...open.cluster, watch: true } },
  async (world) => {
    await withoutCrds(world);
    const objects = [map('greeting'), widget('knob')];
    await deliver(world, [widgets, ...objects]);
    await untilHourly(world, APP);
    for (const object of objects) {
      await world.advance(5);
      await remove(world, object);
      await sleep(40);
      await world.until(() => liveOf(world, object), { seconds: 2 });
    }
  },
);
