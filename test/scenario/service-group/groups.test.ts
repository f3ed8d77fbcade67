import { expect } from 'vitest';
import { OperatorsStandIn } from '../../../infra/sandbox/stand-ins/service-group/index.ts';
import { cluster } from '../../../lib/kinds/cluster/definition.ts';
import { serviceGroup } from '../../../lib/kinds/service-group/definition.ts';
import {
  DestinationRules,
  OPERATOR_TYPES,
  PeerAuthentications,
} from '../../../lib/kinds/service-group/operator-types.ts';
import {
  DaemonSets,
  Deployments,
  Ingresses,
  Namespaces,
  PersistentVolumeClaims,
  Pods,
  Secrets,
  Services,
} from '../../../lib/kube/builtin.ts';
import { kubeError } from '../../harness/gateway.ts';
import { hasSamples, sample, sampleFiles } from '../../harness/samples.ts';
import { scenario } from '../../harness/scenario.ts';
import { untilHourly } from '../engine/watch-fixtures.ts';
import { addPassword, example, group, messageOf, namesOf, OWN, podsOf, ports, resync, service } from './fixtures.ts';

const CLUSTER = { kind: 'Cluster', name: 'test' };
const shared = { projectNamespace: 'project' };
const rows = async (world, kind, target, title) => {
  const resource = await world.get(target);
  return kind.describe(resource, await world.client.details(resource)).find((section) => section.title === title).rows;
};

scenario('the example shop becomes Healthy, costs nothing at rest, and shows in the Cluster', async (world) => {
  await addPassword(world);
  const [shop, store] = [await world.apply(example()[0]), await world.apply(example()[1])];
  expect((await world.untilPhase(shop, 'Healthy')).status.services).toMatchObject([
    { name: 'web', readyReplicas: 2, vip: `web.${OWN}.svc.cluster.local`, clusterIP: expect.stringMatching(/^\d/) },
    { name: 'api' },
    { name: 'worker' },
    { name: 'agent', readyReplicas: 3 },
  ]);
  await world.untilPhase(store, 'Healthy');
  expect((await world.kube.get(Secrets, { namespace: OWN, name: 'shop-store' }))?.data).toEqual({
    password: btoa('hunter2'),
  });
  await resync(world, shop);
  const transitions = world.transitions(shop).length;
  await world.tell('reconcile', shop);
  await world.drain();
  world.lambdas.calls.length = 0;
  await world.tell('reconcile', shop);
  await world.drain();
  expect(world.kubeWrites()).toEqual([]);
  expect(world.transitions(shop)).toHaveLength(transitions);
  expect(
    world.lambdas.calls.filter(({ caller, service: to }) => caller === 'sync-service-group' && to === 'dynamodb'),
  ).toHaveLength(4);

  await resync(world, CLUSTER);
  expect(await rows(world, cluster, CLUSTER, 'Capacity')).toEqual([
    [3, 3, 192, 5.55, 3.25, '768Gi', '3.94Gi', '3.94Gi'],
  ]);
  world.lambdas.interceptors.push(({ caller, path }) =>
    caller === 'sync-cluster' && path.includes('/nodes') ? kubeError(403, 'no') : undefined,
  );
  expect((await resync(world, CLUSTER)).status).toMatchObject({
    capacity: { nodes: 3 },
    conditions: [{ status: 'True' }, { reason: 'Forbidden' }],
  });

  await world.command({ action: 'kill-pod', ...store, pod: 'store-1' });
  await world.settle();
  await resync(world, store);
  expect(await rows(world, serviceGroup, store, 'Dead instances')).toMatchObject([
    { 0: 'store-1', 1: 'replica', 5: 255 },
  ]);
  expect((await world.command({ action: 'kill-pod', ...shop, pod: 'store-0' })).result).toBe('Rejected');
  for (const image of ['store:missing', 'store:8']) {
    await world.patch(store, {
      spec: { services: example()[1].spec.services.map((member) => ({ ...member, image })) },
    });
    await world.untilReason(store, image === 'store:8' ? 'Healthy' : 'ImagePullFailed', { seconds: 120 });
  }
});

scenario('a change touches only what it must, and drift is repaired', async (world) => {
  const web = service('web', { ports, ingress: { hosts: ['a.test'] }, healthCheck: { http: { port: 80 } } });
  const shop = await world.apply(group([web, service('api')]));
  const change = async (services, spec = {}) =>
    world.untilReady(await world.apply(group(services, spec)), { seconds: 120 });
  await world.untilReady(shop);
  const [webPods, apiPods] = [await podsOf(world, 'web'), await podsOf(world, 'api')];
  await change([{ ...web, scale: 2 }, service('api', { image: 'api:2' })]);
  expect(await podsOf(world, 'web')).toEqual(expect.arrayContaining(webPods));
  expect(await podsOf(world, 'api')).not.toContain(apiPods[0]);

  await world.kube.patch(Services, { namespace: OWN, name: 'web' }, { spec: { ports: [{ name: 'tcp-0', port: 81 }] } });
  await world.kube.patch(Deployments, { namespace: OWN, name: 'api' }, { spec: { replicas: 0 } });
  await world.kube.delete(Ingresses, (await world.kube.list(Ingresses))[0].metadata);
  await resync(world, shop);
  expect((await world.kube.list(Services, { namespace: OWN }))[0].spec?.ports).toMatchObject(ports);
  expect(await podsOf(world, 'api')).toHaveLength(1);
  expect(await namesOf(world, Ingresses, OWN)).toEqual(['web']);

  await change([{ ...web, healthCheck: { exec: { cmd: 'true' } } }], { workspace: 'DEV' });
  await world.patch(CLUSTER, { spec: { settings: { ServiceGroup: { overcommit: { DEV: { cpu: 5 } } } } } });
  await world.advance(5);
  expect((await world.kube.list(Deployments))[0].spec?.template.spec?.containers[0].resources?.requests?.cpu).toBe(
    '100m',
  );
  await change([service('web', { workload: 'PerNode' })]);
  const left = await Promise.all(
    [Deployments, Services, Ingresses, DaemonSets].map((type) => namesOf(world, type, OWN)),
  );
  expect(left).toEqual([[], [], [], ['web']]);

  await world.untilGone(await world.tell('delete', shop));
  expect(await world.kube.get(Namespaces, { name: OWN })).toBeUndefined();
});

scenario('a group of the same name in another namespace is told at once what to do', async (world) => {
  const shop = await world.apply(group([service('web')]));
  await world.untilReady(shop);
  const manifest = group([service('x')], {}, { namespace: 'other', annotations: { 'lullplane.io/adopt': 'true' } });
  const remedy = 'give this group another name or spec.type';
  expect((await world.command({ action: 'apply', manifest })).problems).toEqual([
    { path: 'metadata.name', message: expect.stringContaining(`runs in the namespace ${OWN}; ${remedy}`) },
  ]);

  // Intake knows nothing of what an orphaned group left.
  await world.untilGone(await world.tell('delete', shop, { orphan: true }));
  const namesake = await world.apply(manifest);
  expect(messageOf(await world.untilReason(namesake, 'Conflict', { seconds: 1 }))).toContain(remedy);
  await world.untilGone(await world.tell('delete', namesake));
  expect(await podsOf(world, 'web')).toHaveLength(1);
});

scenario('groups that come and go at once keep the shared Service, and their own pods and claims', async (world) => {
  world.lambdas.workers = 2;
  const member = (name, port = 80) =>
    group([service('web', { ports: [{ port }], binds: [{ hostPath: 'data', containerPath: '/d' }] })], shared, {
      name,
    });
  const common = () => world.kube.get(Services, { namespace: 'project', name: 'web' });
  let leaving = await world.apply(member('a'));
  await world.untilReady(leaving);
  for (const name of ['b', 'a', 'b']) {
    await world.client.send([
      { action: 'delete', ...leaving },
      { action: 'apply', manifest: member(name) as any },
    ]);
    await world.untilGone(leaving);
    leaving = { ...leaving, name };
    await world.untilReady(leaving);
    expect(await common()).toBeDefined();
  }
  const younger = await world.apply(member('c', 81));
  expect((await world.untilReady(younger)).status.conditions).toContainEqual(
    expect.objectContaining({ type: 'PortConflict' }),
  );
  expect(await rows(world, serviceGroup, younger, 'Pods')).toMatchObject([{ 0: expect.stringMatching(/^web-c-/) }]);
  const uid = (await common())?.metadata.uid;
  await world.untilGone(await world.tell('delete', leaving));
  expect(await common()).toMatchObject({ metadata: { uid }, spec: { ports: [{ port: 81 }] } });
  await world.untilGone(await world.tell('delete', younger));
  expect(await namesOf(world, Services, 'project')).toEqual([]);
  expect(await namesOf(world, PersistentVolumeClaims, 'project')).toEqual(['web-a-data', 'web-b-data', 'web-c-data']);
});

scenario('each kind of trouble has its own reason', async (world) => {
  const troubles = {
    ImagePullFailed: { image: 'a:missing' },
    CrashLoopBackOff: { image: 'a:crash' },
    ProbeFailed: { image: 'a:unready' },
    InsufficientResources: { resources: { cpu: 900, mem: 1 } },
    Unschedulable: { nodeSelectorTerms: [{ matchExpressions: [{ key: 'gpu', operator: 'Exists' }] }] },
  };
  const shop = await world.apply(group(Object.values(troubles).map((fields, index) => service(`s${index}`, fields))));
  const { status } = await world.untilResource(
    shop,
    (resource) => resource.status.services?.every(({ reason }) => reason !== 'RollingOut'),
    { seconds: 120 },
  );
  expect(status.services.map(({ reason }) => reason)).toEqual(Object.keys(troubles));
  expect(status.conditions.at(-1)).toMatchObject({
    type: 'Schedulable',
    status: 'False',
    message: expect.stringContaining('s4: no node has gpu'),
  });
});

scenario(
  'a tenant is held to its namespaces and the pod policy',
  { cluster: { access: [{ namespaces: ['default'] }] } },
  async (world) => {
    const manifest = group([service('web', { binds: [{ hostPath: '/etc', containerPath: '/e' }] })], shared);
    const { problems } = await world.command({ action: 'apply', manifest });
    expect(problems.map(({ path }) => path)).toEqual(['spec.projectNamespace', 'spec.services[0].binds[0].hostPath']);
  },
);

const realCrds = (standard) => [
  ...standard,
  ...sampleFiles('crds/operators').map((file) => sample(`crds/operators/${file}`)),
];

scenario(
  `operators and Istio keep every field${hasSamples ? ' under their real CRDs' : ''}`,
  { crds: realCrds },
  async (world) => {
    const BINARY = Buffer.from('hunter2\xff\xfe', 'latin1').toString('base64');
    await world.kube.apply(Secrets, {
      metadata: { namespace: 'default', name: 'shop-store' },
      data: { password: BINARY },
    } as any);
    const passwordSecretRef = { name: 'shop-store', key: 'password' };
    const operated = (name, services, fields = {}) =>
      group(services, { mode: 'Operator', operator: { name, ...fields } }, { name });
    const meshed = (mode) => group([service('web', { ports, meshEnable: true, trafficSecurity: { mode } })], shared);
    const manifests = [
      operated('elasticsearch', [service('es')], {
        version: '8.15.0',
        passwordSecretRef,
        config: { 'node.store.allow_mmap': false },
      }),
      operated('redis', [service('redis'), service('sentinel')], { passwordSecretRef }),
      operated('mysql', [service('mysql', { image: undefined, scale: 3 })], { version: '8.0.35', passwordSecretRef }),
      operated('daemonset', [service('agent')]),
      meshed('https'),
    ];
    const targets: any[] = [];
    for (const manifest of manifests) targets.push(await world.apply(manifest));
    for (const target of targets) await world.untilReady(target, { seconds: 60 });
    const sent = world.lambdas.calls
      .filter(({ service: to, method }) => to === 'kube' && method === 'PATCH')
      .map(({ body }) => JSON.parse(body));
    for (const type of [...Object.values(OPERATOR_TYPES), DestinationRules, PeerAuthentications]) {
      const { metadata, spec } = sent.findLast(({ kind }) => kind === type.kind);
      expect(await world.kube.get(type, metadata)).toMatchObject({ spec });
    }
    expect(JSON.stringify([world.lambdas.database.stream, world.lambdas.logs])).not.toMatch(/hunter2|aHVudGVyMg/);

    expect(sent.findLast(({ kind }) => kind === 'MySQL').spec.authSecret).not.toHaveProperty('kind');

    const operators: any = world.cluster.standIns.find((standIn) => standIn instanceof OperatorsStandIn);
    operators.stopped = true;
    const larger = [service('redis', { resources: { cpu: 1, mem: 1024 } }), service('sentinel')];
    await world.patch(targets[1], { spec: { services: larger } });
    await world.advance(5);
    expect(messageOf(await world.get(targets[1]))).toBe('redis: the redis operator has not made the change yet');
    operators.stopped = false;
    await world.untilReady(targets[1]);

    expect(await namesOf(world, PeerAuthentications, 'project')).toEqual(['web', 'web-shop']);
    await world.untilReady(await world.apply(meshed('http')));
    expect(await namesOf(world, PeerAuthentications, 'project')).toEqual([]);
    expect(JSON.stringify(await world.kube.list(DestinationRules))).not.toContain('ISTIO_MUTUAL');

    // Under Retain, data and a password that is not UTF-8 outlast the group, and the next one finds them.
    const claimsOf = async (name) =>
      (await world.kube.list(PersistentVolumeClaims, { namespace: `services--${name}` })).map(
        ({ metadata }) => metadata.uid,
      );
    const password = async () =>
      (await world.kube.get(Secrets, { namespace: 'services--mysql', name: 'mysql-root-password' }))?.data?.password;
    const names = ['elasticsearch', 'redis', 'mysql'];
    const claims = await Promise.all(names.map(claimsOf));
    expect(claims.map(({ length }) => length)).toEqual([1, 1, 3]);
    // As an operator leaves them when it was not told to keep the data.
    const { apiVersion, kind, metadata } = (await world.kube.list(OPERATOR_TYPES.redis))[0];
    const redisClaim = { namespace: 'services--redis', name: 'redis-data-rfr-redis-0' };
    await world.kube.patch(PersistentVolumeClaims, redisClaim, {
      metadata: { ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }] },
    });
    for (const target of targets.slice(0, 3)) await world.tell('delete', target);
    for (const target of targets.slice(0, 3)) await world.untilGone(target);
    expect((await world.kube.get(PersistentVolumeClaims, redisClaim))?.metadata).not.toHaveProperty('ownerReferences');
    await addPassword(world);
    const again = await world.apply({ ...manifests[2], spec: { ...manifests[2].spec, claimRetention: 'Delete' } });
    await world.untilReady(again);
    expect([await Promise.all(names.map(claimsOf)), await password()]).toEqual([claims, BINARY]);
    await world.untilGone(await world.tell('delete', again));
    expect([await claimsOf('mysql'), await password()]).toEqual([[], undefined]);

    world.lambdas.interceptors.push(({ path }) =>
      path.startsWith('/apis/databases.spotahome.com') ? kubeError(404, 'not found') : undefined,
    );
    await world.untilReason(await world.apply(manifests[1]), 'OperatorUnavailable');
  },
);

scenario('pods that share a claim share a node, also across an update', async (world) => {
  const withImage = (image) =>
    group([service('web', { image, scale: 3, binds: [{ hostPath: 'data', containerPath: '/d' }] })]);
  const nodes = new Set();
  for (const image of ['web:1', 'web:2']) {
    await world.untilReady(await world.apply(withImage(image)));
    for (const { spec } of await world.kube.list(Pods, { namespace: OWN })) nodes.add(spec?.nodeName);
  }
  expect(nodes.size).toBe(1);
});

scenario("a Secret's copy follows its source to another type", async (world) => {
  const metadata = { namespace: 'default', name: 'registry' };
  const stringData = { '.dockerconfigjson': '{}' };
  const mistyped = await world.kube.create(Secrets, { metadata, stringData } as any);
  const manifest = group([service('web', { imagePullSecrets: [{ name: 'registry' }] })]);
  const shop = await world.apply(manifest);
  await world.untilReady(shop);

  const type = 'kubernetes.io/dockerconfigjson';
  await world.kube.delete(Secrets, mistyped.metadata);
  await world.kube.create(Secrets, { metadata, stringData, type } as any);
  expect((await world.command({ action: 'apply', preview: true, manifest })).answer.objects).toMatchObject([
    { action: 'change', kind: 'Secret' },
  ]);
  await resync(world, shop);
  expect((await world.kube.get(Secrets, { ...metadata, namespace: OWN }))?.type).toBe(type);
});

scenario(
  'a group of the Redis operator keeps its period on a watched cluster',
  { cluster: { watch: true } },
  async (world) => {
    await addPassword(world);
    const passwordSecretRef = { name: 'shop-store', key: 'password' };
    const spec = { mode: 'Operator', operator: { name: 'redis', passwordSecretRef } };
    const redis = await world.apply(group([service('redis'), service('sentinel')], spec, { name: 'redis' }));
    await world.untilReady(redis);
    await untilHourly(world, await world.apply(group([service('web')])));
    await world.advance(900);
    const { nextReconcileTime } = (await world.get(redis)).metadata;
    expect(Date.parse(nextReconcileTime) - Date.now()).toBeLessThanOrEqual(330_000);
  },
);
