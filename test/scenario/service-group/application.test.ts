import { expect } from 'vitest';
import * as k8s from '../../../lib/kube/builtin.ts';
import { hasSamples, sample } from '../../harness/samples.ts';
import { scenario } from '../../harness/scenario.ts';
import {
  addProd,
  application,
  autoscale,
  change,
  group,
  messageOf,
  namesOf,
  OWN,
  podsOf,
  resync,
  service,
  setSecret,
} from './fixtures.ts';

const { ConfigMaps, Deployments, Jobs, PersistentVolumeClaims, Pods, StatefulSets } = k8s;
const imagesOf = async (world, app) =>
  (await world.kube.list(Pods, { labelSelector: `app=${app}` })).map(({ spec }) => spec.containers[0].image);
const previewOf = async (world, manifest) =>
  (await world.command({ action: 'apply', preview: true, manifest })).answer.objects;

scenario('an application runs restricted, migrates first, and follows its Secrets', async (world) => {
  await addProd(world);
  const manifest = hasSamples ? sample('production/app.yaml') : application();
  const { defaults: _defaults, ...unrestricted } = manifest.spec;
  const refused = (await previewOf(world, { ...manifest, spec: unrestricted })).filter(({ note }) =>
    note?.includes('violates PodSecurity "restricted'),
  );
  expect(refused.map(({ action, kind }) => `${action} ${kind}`)).toEqual(
    ['StatefulSet', 'CronJob', 'Job', 'Deployment', 'Deployment'].map((kind) => `conflict ${kind}`),
  );
  expect(new Set((await previewOf(world, manifest)).map(({ action }) => action))).toEqual(new Set(['create']));

  const store = await world.apply(manifest);
  await world.untilPhase(store, 'Healthy');
  const applied = world.kubeWrites().join('\n');
  expect(applied).toMatch(/statefulsets\/db-store[^]*jobs\/migrate-store-[^]*deployments\/api-store/);
  expect(await world.kube.list(PersistentVolumeClaims)).toMatchObject([
    { metadata: { name: 'data-db-store-0' }, status: { capacity: { storage: '100Gi' } } },
  ]);
  const pods = async () => Promise.all(['db', 'api', 'worker', 'migrate'].map((app) => podsOf(world, app)));
  expect((await pods()).map(({ length }) => length)).toEqual([1, 2, 1, 1]);

  await autoscale(world, 'prod/deployments/api-store', 3);
  await autoscale(world, 'prod/deployments/worker-store', 2);
  await world.settle();
  const before = await pods();
  world.lambdas.calls.length = 0;
  await resync(world, store);
  expect([world.kubeWrites(), await previewOf(world, manifest)]).toEqual([[], []]);

  const files = await namesOf(world, ConfigMaps, 'prod');
  const release = (image) =>
    change(world, store, { name: 'migrate', image }, { name: 'api', image: 'api:2', files: { '/new': 'x' } });
  await release('api:crash');
  const failed = await world.untilReason(store, 'JobFailed');
  expect(messageOf(failed)).toMatch(/^migrate: Job migrate-store-\w+ failed \(exit code 1\)/);
  expect(failed.status.services[2]).toMatchObject({ name: 'api', reason: 'WaitingForDependency', readyReplicas: 3 });
  expect([await podsOf(world, 'api'), await namesOf(world, ConfigMaps, 'prod')]).toEqual([before[1], files]);
  const { answer } = await world.command({ action: 'logs', ...store, pod: 'migrate' });
  expect(answer.log).toContain('started from api:crash');

  await world.untilPhase(await release('api:2'), 'Healthy');
  await world.settle();
  expect(await imagesOf(world, 'api')).toEqual(['api:2', 'api:2', 'api:2']);
  expect(await namesOf(world, ConfigMaps, 'prod')).not.toContain(files[0]);

  const released = await pods();
  await setSecret(world, 'db', { password: 'first-hunter2', unused: 'x' });
  await resync(world, store);
  expect(await pods()).toEqual(released);
  await setSecret(world, 'db', { password: 'second-hunter2' });
  await previewOf(world, manifest);
  await resync(world, store);
  await world.settle();
  const kept = (await pods()).map((uids, at) => uids.filter((uid) => released[at].includes(uid)).length);
  expect(kept).toEqual([0, 0, 2, 1]);
  const traces = ['hunter2', ...['first-hunter2', 'second-hunter2'].map((value) => btoa(value))].join('|');
  expect(JSON.stringify([world.lambdas.database.stream, world.lambdas.logs])).not.toMatch(new RegExp(traces));

  await world.kube.delete(Jobs, (await world.kube.list(Jobs))[0].metadata);
  await resync(world, store);
  expect(await namesOf(world, Jobs, 'prod')).toEqual([]);
  await world.untilGone(await world.tell('delete', store));
  const types = Object.values(k8s).filter((type) => !/^(Event|Endpoint)/.test(type.kind) && !type.clusterWide);
  const left = await Promise.all(types.map((type) => namesOf(world, type, 'prod')));
  expect(left.flat().toSorted()).toEqual(['api', 'data-db-store-0', 'db', 'default', 'kube-root-ca.crt']);
});

scenario("replicas are left to an autoscaler, even somebody else's", async (world) => {
  const shop = await world.apply(group([service('web', { scale: 3 }), service('api', { scale: 3 })]));
  await world.untilReady(shop);
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
  const autoscaler = await world.kube.apply(k8s.HorizontalPodAutoscalers, {
    metadata: { namespace: OWN, name: 'theirs' },
    spec: { scaleTargetRef, minReplicas: 6, maxReplicas: 6 },
  } as any);
  await autoscale(world, `${OWN}/deployments/web`, 6);
  await world.settle();
  const pods = [await podsOf(world, 'web'), await podsOf(world, 'api')];
  const { status } = await resync(world, shop);
  await world.settle();
  expect(await podsOf(world, 'web')).toEqual(pods[0]);
  expect(status.services[0]).toMatchObject({ replicas: 6, readyReplicas: 6 });
  expect(status.conditions).toContainEqual(expect.objectContaining({ type: 'Autoscaled', status: 'True' }));

  const handedOver = group([service('web', { scale: 3 }), service('api', { scale: 'external' })]);
  expect(await previewOf(world, handedOver)).toEqual([]);
  await world.untilReady(await world.apply(handedOver));
  expect(await podsOf(world, 'api')).toEqual(pods[1]);

  await world.kube.delete(k8s.HorizontalPodAutoscalers, autoscaler.metadata);
  await resync(world, shop);
  expect((await world.kube.list(Deployments, { namespace: OWN })).map(({ spec }) => spec?.replicas)).toEqual([3, 3]);
});

scenario('claims grow, outlast a scale-down, and say when they cannot grow', async (world) => {
  await world.kube.apply(k8s.StorageClasses, {
    metadata: { name: 'fixed' },
    provisioner: 'sandbox.lullplane.io',
  } as any);
  const volumes = [
    { name: 'data', mountPath: '/data', size: '1Gi' },
    { name: 'wal', mountPath: '/wal', size: '1Gi', storageClassName: 'fixed' },
  ];
  const db = service('db', { workload: 'Stateful', scale: 2, volumes });
  const shop = await world.apply(group([db], { claimRetention: 'Delete' }));
  await world.untilReady(shop);
  const pods = await podsOf(world, 'db');
  const resize = (name, size) => change(world, shop, { name: 'db', volumes: [{ name, size }] });
  const sizes = async () =>
    (await world.kube.list(PersistentVolumeClaims)).map(({ spec }) => spec?.resources?.requests?.storage).join();

  await world.untilReady(await resize('data', '2Gi'));
  expect([await sizes(), await podsOf(world, 'db')]).toEqual(['2Gi,2Gi,1Gi,1Gi', pods]);
  await expect(resize('data', '1Gi')).rejects.toThrow('a claim cannot shrink from 2Gi to 1Gi');
  await world.untilReason(await resize('wal', '2Gi'), 'ClaimCannotGrow');
  await world.untilReady(await resize('wal', '1Gi'));

  await world.untilReady(await change(world, shop, { name: 'db', scale: 1, strategy: { type: 'OnDelete' } }));
  expect(await sizes()).toBe('2Gi,2Gi,1Gi,1Gi');
  expect((await world.kube.list(StatefulSets))[0].spec?.updateStrategy).toEqual({ type: 'OnDelete' });
  await world.untilGone(await world.tell('delete', shop));
  expect(await sizes()).toBe('');
});

scenario('a claim that is handed to another service by name is not deleted with its first', async (world) => {
  const mounting = (name, source) => service(name, { volumes: [{ name: 'data', mountPath: '/data', ...source }] });
  const only = (each) => world.apply(group([each], { claimRetention: 'Delete' }));
  await world.untilReady(await only(mounting('old', { size: '1Gi' })));
  const [{ metadata }] = await world.kube.list(PersistentVolumeClaims);
  await world.untilReady(await only(mounting('new', { persistentVolumeClaim: { claimName: metadata.name } })));
  expect(world.kubeWrites().join('\n')).toMatch(/DELETE.*deployments\/old[^]*deployments\/new/);
  const claim = await world.kube.get(PersistentVolumeClaims, metadata);
  expect([claim?.metadata.uid, claim?.metadata.deletionTimestamp]).toEqual([metadata.uid, undefined]);
});

scenario('the table cannot confirm a guess at the value of a Secret that a group copies', async (world) => {
  await setSecret(world, 'db', { password: 'hunter2' }, 'default');
  const env = { PASSWORD: { secretKeyRef: { name: 'db', key: 'password' } } };
  const shop = await world.apply(group([service('web', { env, scale: 0 })]));
  await world.untilReady(shop);
  const hashes = () =>
    world.lambdas.database.stream.findLast(({ dynamodb }) => dynamodb.NewImage?.applied).dynamodb.NewImage.applied;
  const before = hashes();
  // The new copy differs only in what the table does not know.
  await world.kube.delete(k8s.Secrets, (await world.kube.list(k8s.Secrets, { namespace: OWN }))[0].metadata);
  await resync(world, shop);
  expect(hashes()).not.toEqual(before);
});

const ROLE = { 'eks.amazonaws.com/role-arn': 'arn:aws:iam::111122223333:role/web' };

scenario(
  'a group brings its account and configuration to its own namespace, and restarts on request',
  { cluster: { podPolicy: { serviceAccounts: ['web'], podRoles: ['*:role/web'] } } },
  async (world) => {
    const configure = (level) =>
      world.kube.apply(ConfigMaps, {
        metadata: { namespace: 'default', name: 'tuning' },
        data: { level, other: 'x' },
      } as any);
    await configure('info');
    const env = { LEVEL: { configMapKeyRef: { name: 'tuning', key: 'level' } } };
    const web = service('web', { env, serviceAccountName: 'web', serviceAccountAnnotations: ROLE });
    const manifest = group([web, service('api')], { restartOnChange: true });
    const shop = await world.apply(manifest);
    await world.untilReady(shop);
    expect(await world.kube.get(k8s.ServiceAccounts, { namespace: OWN, name: 'web' })).toMatchObject({
      metadata: { annotations: ROLE },
    });
    let last = [await podsOf(world, 'web'), await podsOf(world, 'api')];
    const replaced = async () => {
      await resync(world, shop);
      await world.settle();
      const earlier = last;
      last = [await podsOf(world, 'web'), await podsOf(world, 'api')];
      return last.map(([uid], at) => uid !== earlier[at][0]);
    };

    await configure('debug');
    expect(await replaced()).toEqual([true, false]);
    expect((await world.kube.get(ConfigMaps, { namespace: OWN, name: 'tuning' }))?.data).toEqual({ level: 'debug' });
    await change(world, shop, { name: 'api', restartId: 'now' });
    expect(await replaced()).toEqual([false, true]);
    await world.apply(manifest);
    expect(await replaced()).toEqual([false, false]);

    await setSecret(world, 'issued', { certificate: 'first' }, OWN);
    await change(world, shop, { name: 'api', envFrom: [{ secretRef: { name: 'issued' } }] });
    await replaced();
    await setSecret(world, 'issued', { certificate: 'renewed' }, OWN);
    expect(await replaced()).toEqual([false, true]);
  },
);

scenario(
  'an account in a project loses a role that the group no longer gives it',
  { cluster: { podPolicy: { serviceAccounts: ['web'], podRoles: ['*'] } } },
  async (world) => {
    const web = service('web', { serviceAccountName: 'web', serviceAccountAnnotations: ROLE });
    const shop = await world.apply(group([web], { projectNamespace: 'project' }));
    await world.untilReady(shop);
    await world.untilReady(await change(world, shop, { name: 'web', serviceAccountAnnotations: null }));
    const account = await world.kube.get(k8s.ServiceAccounts, { namespace: 'project', name: 'web' });
    expect(Object.keys(account?.metadata.annotations ?? {})).toEqual(['lullplane.io/resource']);
  },
);

scenario('a running Job is left to end, and a failed one runs again on retry', async (world) => {
  const shop = await world.apply(group([service('seed', { workload: 'Job', image: 'seed:unready' })]));
  await world.untilReason(shop, 'JobRunning');
  await world.settle();
  const [running] = await world.kube.list(Pods);
  await change(world, shop, { name: 'seed', image: 'seed:2' });
  await world.untilReason(shop, 'WaitingForEarlierRun');
  await world.advance(5);
  expect(await podsOf(world, 'seed')).toEqual([running.metadata.uid]);

  world.cluster.faults.push((_pod, { image }) => (image === 'seed:2' ? 'crash' : undefined));
  world.cluster.find(running.metadata)?.exit(0);
  await world.untilReason(shop, 'JobFailed');
  world.cluster.faults.length = 0;
  await world.untilReady(await world.tell('retry', shop));
  expect(await world.kube.list(Jobs)).toMatchObject([{ status: { succeeded: 1 } }]);
});
