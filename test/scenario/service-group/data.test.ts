import { expect } from 'vitest';
import {
  ConfigMaps,
  DaemonSets,
  Deployments,
  Namespaces,
  PersistentVolumeClaims as Claims,
  Pods,
  StatefulSets,
} from '../../../lib/kube/builtin.ts';
import { kubeError } from '../../harness/gateway.ts';
import { patchAs } from '../../harness/patch-as.ts';
import { scenario } from '../../harness/scenario.ts';
import { binds, group, messageOf, namesOf, OWN, previewed, service } from './fixtures.ts';

const DATA = ['Namespace', 'PersistentVolumeClaim'];
const ADOPT = { annotations: { 'lullplane.io/adopt': 'true' } };
const member = (name, fields = {}) => service(name, { image: 'db:1', binds, ...fields });
const stateful = (members, spec = {}) => group(members, { mode: 'Stateful', ...spec });
const claimsIn = async (world, namespace = OWN) =>
  Object.fromEntries(
    (await world.kube.list(Claims, { namespace }))
      .filter(({ metadata }) => !metadata.deletionTimestamp)
      .map(({ metadata }) => [metadata.name, metadata.uid]),
  );
const run = async (world, manifest) => {
  const target = await world.apply(manifest);
  await world.untilReady(target, { seconds: 120 });
  return target;
};
const remove = async (world, target) => world.untilGone(await world.tell('delete', target), { seconds: 120 });

scenario('retained data outlasts its group, returns to the same members only, and goes under Delete', async (world) => {
  const shop = await run(world, stateful([member('a'), member('b')]));
  const claims = await claimsIn(world);
  const deletion = await previewed(world, { action: 'delete', ...shop }, ...DATA);
  await remove(world, shop);
  expect([await claimsIn(world), await namesOf(world, Pods, OWN)]).toEqual([claims, []]);
  expect(deletion).toEqual(['keep data-shop-0', 'keep data-shop-1', `keep ${OWN}`]);

  const stranger = stateful([member('a'), member('c')]);
  expect(await previewed(world, { action: 'apply', manifest: stranger }, ...DATA)).toContain('conflict data-shop-1');
  expect(messageOf(await world.untilReason(await world.apply(stranger), 'Conflict'))).toContain('holds the data of b');
  expect(await namesOf(world, Pods, OWN)).toEqual([]);
  await remove(world, shop);
  await run(world, stateful([member('a'), member('b')]));
  expect(await claimsIn(world)).toEqual(claims);

  const shrunk = stateful([member('a')], { claimRetention: 'Delete' });
  expect(await previewed(world, { action: 'apply', manifest: shrunk }, ...DATA)).toEqual(['delete data-shop-1']);
  await run(world, shrunk);
  expect(await namesOf(world, Claims, OWN)).toEqual(['data-shop-0']);
  expect(await previewed(world, { action: 'delete', ...shop }, ...DATA)).toEqual([
    'delete data-shop-0',
    `delete ${OWN}`,
  ]);
  await remove(world, shop);
  expect(await world.kube.get(Namespaces, { name: OWN })).toBeUndefined();
});

scenario('one apply can change Delete to Retain and drop a set that owns its claim', async (world) => {
  const namespace = `group-${OWN}`;
  const [a, b, c] = ['a', 'b', 'c'].map((name) => member(name, { groupId: name }));
  await run(world, stateful([a, b, c], { claimRetention: 'Delete' }));
  const claims = await claimsIn(world, namespace);
  // As release 4410861 left them: Kubernetes deletes the claim with its set, and the claim bears no mark of ours.
  const claim = { namespace, name: 'data-c-0' };
  await world.kube.patch(Claims, claim, {
    metadata: {
      annotations: { 'lullplane.io/resource': null, 'lullplane.io/claim': null, 'lullplane.io/member': null },
      labels: { 'lullplane.io/owner': null },
    },
  });
  await world.kube.patch(
    StatefulSets,
    { namespace, name: 'c' },
    { spec: { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } } },
  );
  await expect.poll(async () => (await world.kube.get(Claims, claim))?.metadata.ownerReferences).toHaveLength(1);

  const manifest = stateful([a, b]);
  const changes = await previewed(world, { action: 'apply', manifest }, ...DATA);
  await run(world, manifest);
  await world.settle();
  expect([await namesOf(world, StatefulSets, namespace), await claimsIn(world, namespace)]).toEqual([
    ['a', 'b'],
    claims,
  ]);
  expect(changes).toEqual(['keep data-c-0']);
});

scenario(
  "a namespace stays if it was adopted, holds another's object, or cannot be searched",
  { namespaces: ['services--found'] },
  async (world) => {
    const found = await run(world, group([service('web')], {}, { name: 'found', ...ADOPT }));
    await run(world, group([service('web')], {}, { name: 'found' }));
    // Release 4410861 did not note who had made a namespace.
    const forgetOrigin = (name) =>
      world.kube.patch(Namespaces, { name }, { metadata: { annotations: { 'lullplane.io/origin': null } } });
    await forgetOrigin('services--found');
    await remove(world, found);
    expect((await world.kube.get(Namespaces, { name: 'services--found' }))?.metadata.labels).toEqual({
      'kubernetes.io/metadata.name': 'services--found',
    });

    const shop = await run(world, group([service('web')]));
    await forgetOrigin(OWN);
    const note = async () =>
      (await world.command({ action: 'delete', ...shop, preview: true })).answer.objects.at(-1).note;
    world.lambdas.interceptors.push(({ path }) => (path.includes('/cronjobs') ? kubeError(403, 'no') : undefined));
    expect(await note()).toContain('may not list cronjobs');
    world.lambdas.interceptors.pop();
    await world.kube.create(ConfigMaps, { metadata: { namespace: OWN, name: 'notes' } });
    expect(await note()).toBe("it holds objects that are not the group's: ConfigMap notes");
    await remove(world, shop);
    expect([await namesOf(world, ConfigMaps, OWN), await namesOf(world, Deployments, OWN)]).toEqual([
      ['kube-root-ca.crt', 'notes'],
      [],
    ]);
  },
);

scenario('a claim that another uses is not taken, and a copy of ours is not deleted', async (world) => {
  const namespace = 'project';
  const manifest = (claimRetention) => group([member('db')], { projectNamespace: namespace, claimRetention });
  const shop = await run(world, manifest('Retain'));
  await world.untilGone(await world.tell('delete', shop, { orphan: true }));
  const [deployment] = await world.kube.list(Deployments, { namespace });
  const before = (await world.kube.list(Claims, { namespace }))[0].metadata.labels;
  expect(messageOf(await world.untilReason(await world.apply(manifest('Delete')), 'Conflict'))).toContain(
    'db-shop-data is in use by Pod db-shop-',
  );
  await remove(world, shop);
  expect(await world.kube.list(Claims, { namespace })).toMatchObject([{ metadata: { labels: before } }]);

  await world.kube.delete(Deployments, deployment.metadata);
  await run(world, { ...manifest('Delete'), metadata: { name: 'shop', ...ADOPT } });
  const { metadata, spec }: any = await world.kube.get(Claims, { namespace, name: 'db-shop-data' });
  const { labels, annotations, managedFields } = metadata;
  const ours = Object.fromEntries(Object.entries(annotations).filter(([key]) => key.startsWith('lullplane.io/')));
  await world.kube.create(Claims, {
    metadata: { namespace, name: 'db-shop-data-backup', labels, annotations: ours, managedFields },
    spec: { ...spec, volumeName: undefined },
  } as any);
  await remove(world, shop);
  expect(await namesOf(world, Claims, namespace)).toEqual(['db-shop-data-backup']);
});

scenario('the old server of a volume has stopped before the new one starts', async (world) => {
  const held = async (finalizers) => {
    for (const { metadata } of await world.kube.list(Pods, { namespace: OWN }))
      await world.kube.patch(Pods, metadata, { metadata: { finalizers } });
  };
  const onOneNode = {
    nodeSelectorTerms: [
      { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: ['worker-a'] }] },
    ],
  };
  const pods = () => world.kube.list(Pods, { namespace: OWN });
  const shop = await run(world, group([member('db')]));
  await held(['example.com/slow-to-stop']);
  const [{ metadata: killed }] = await pods();
  await world.command({ action: 'kill-pod', ...shop, pod: killed.name });
  const successor = async () => (await pods()).find(({ metadata }) => metadata.uid !== killed.uid);
  await world.until(async () => (await successor())?.status.conditions);
  expect((await successor()).spec.nodeName).toBeUndefined();
  await held(null);
  await world.until(async () => (await successor()).status.phase === 'Running');

  await run(world, group([member('db', { scale: 2 })]));
  await run(world, group([member('db', onOneNode)]));
  await held(['example.com/slow-to-stop']);
  await world.apply(group([member('db', { ...onOneNode, workload: 'PerNode' })]));
  await world.advance(2);
  expect(await namesOf(world, DaemonSets, OWN)).toEqual([]);
  await held(null);
  await world.untilReady(shop, { seconds: 120 });
  expect(await namesOf(world, DaemonSets, OWN)).toEqual(['db']);
});

scenario('a broken member gets its corrected image, even if Kubernetes does not replace it', async (world) => {
  const shop = await world.apply(stateful([member('a', { image: 'db:crash' })]));
  await world.untilReason(shop, 'CrashLoopBackOff');
  const updateStrategy = { type: 'OnDelete', rollingUpdate: null };
  await patchAs(world, 'kubectl-edit', `/apis/apps/v1/namespaces/${OWN}/statefulsets/shop`, {
    spec: { updateStrategy },
  });
  await run(world, stateful([member('a')]));
  expect(world.transitions(shop).filter(({ reason }) => reason === 'PodReplaced')).toHaveLength(1);
});
