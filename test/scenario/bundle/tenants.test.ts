import { expect } from 'vitest';
import { scenario } from '../../harness/scenario.ts';
import {
  bundleOf,
  deployment,
  inNamespace,
  map,
  messageOf,
  namespace,
  objectOf,
  present,
  rbac,
  refusalOf,
  settings,
  upload,
  widget,
  withMetadata,
} from './fixtures.ts';

const [SHOP, PLATFORM] = ['AROASHOP', 'AROAPLATFORM'];
const access = [
  { senders: [SHOP], namespaces: ['shop'], hosts: ['shop.test'] },
  { senders: [PLATFORM], objectTypes: ['*'] },
];
const tenancy = { cluster: { settings, access }, namespaces: ['shop', 'billing'] };
const MINE = { kind: 'Bundle', namespace: 'shop', name: 'app' };

const applyAs = (world, sender, spec) =>
  world.command({ action: 'apply', manifest: bundleOf(spec, { namespace: 'shop' }) }, sender);
const ofRbac = (kind, content = {}) => objectOf('rbac.authorization.k8s.io/v1', kind, 'power', content);
const toAdmin = { roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' } };
const hostRoot = { volumes: [{ name: 'root', hostPath: { path: '/' } }] };
const token = { annotations: { 'kubernetes.io/service-account.name': 'admin' } };

const TRESPASSES: [object, string][] = [
  [inNamespace('billing', map('spy')), 'namespace "billing" is not allowed'],
  [inNamespace('kube-system', map('spy')), 'namespace "kube-system" is not allowed'],
  [
    { apiVersion: 'v1', kind: 'List', items: [inNamespace('billing', map('spy'))] },
    'namespace "billing" is not allowed',
  ],
  [namespace('shop'), 'type "Namespace" is not allowed'],
  [ofRbac('ClusterRole'), `type "${rbac('ClusterRole')}" is not allowed`],
  [inNamespace('shop', ofRbac('ClusterRoleBinding', toAdmin)), `type "${rbac('ClusterRoleBinding')}" is not allowed`],
  [ofRbac('RoleBinding', toAdmin), `type "${rbac('ClusterRole')}" is not allowed`],
  [ofRbac('Role'), `type "${rbac('Role')}" is not allowed`],
  [deployment('web', 'web:1', hostRoot), 'allowHostPath'],
  [deployment('web', 'web:1', { nodeName: 'worker-a' }), 'allowControlPlane'],
  [widget('knob', { data: { template: { spec: hostRoot } } }), 'allowHostPath'],
  [objectOf('v1', 'PersistentVolume', 'root', { spec: { local: { path: '/' } } }), 'allowHostPath'],
  [withMetadata(objectOf('v1', 'Secret', 'token'), token), 'service account "admin"'],
  [objectOf('networking.k8s.io/v1', 'Ingress', 'web', { spec: { rules: [{ host: 'pay.test' }] } }), 'host "pay.test"'],
  [objectOf('networking.k8s.io/v1', 'Ingress', 'web', { spec: { rules: [{ host: 'shop.test' }, {}] } }), 'host "*"'],
  [objectOf('networking.k8s.io/v1', 'Ingress', 'web', { spec: { defaultBackend: {} } }), 'host "*"'],
];

scenario(
  'a tenant reaches no other namespace, cluster role or host path, inline or from S3',
  tenancy,
  async (world) => {
    for (const [object, cause] of TRESPASSES) {
      const objects = [map('harmless'), object];
      expect(refusalOf(await applyAs(world, SHOP, objects))).toContain(cause);
      const spec = await upload(world, objects, 'shop');
      await applyAs(world, SHOP, spec);
      expect(messageOf(await world.untilReason(MINE, 'NotAllowed', { seconds: 5 }))).toContain(cause);
      const preview = { action: 'apply', preview: true, manifest: bundleOf(spec, { namespace: 'shop' }) };
      expect(refusalOf(await world.command(preview, SHOP))).toContain(cause);
    }
    // Another's command changes nothing about whose objects these are.
    for (const action of ['reconcile', 'retry'])
      await world.command({ action, ...world.client.resolve(MINE) }, PLATFORM);
    await world.advance(10);
    expect(
      world.lambdas.calls.filter(({ caller, service }) => service === 'kube' && caller !== 'sync-cluster'),
    ).toEqual([]);

    const theirs = await upload(world, [map('harmless')], 'billing');
    expect(refusalOf(await applyAs(world, SHOP, theirs))).toBe('must be in s3://bundles/prod/shop/');
    await applyAs(world, SHOP, await upload(world, [map('harmless')], 'shop'));
    await world.untilReady(MINE);
  },
);

scenario('a tenant cannot change or delete a Bundle that holds what is not theirs', tenancy, async (world) => {
  for (const [object, cause] of [
    [ofRbac('ClusterRole'), 'ClusterRole'],
    [inNamespace('billing', map('rates')), 'namespace "billing"'],
  ]) {
    await applyAs(world, PLATFORM, await upload(world, [object], 'shop'));
    await world.untilReady(MINE);
    expect(refusalOf(await applyAs(world, SHOP, []))).toContain(cause);
    expect(refusalOf(await world.command({ action: 'delete', ...world.client.resolve(MINE) }, SHOP))).toContain(cause);
    expect(await present(world, [object])).toHaveLength(1);
  }
});

scenario('Bundles are off by default, and without rules hold nothing outside a namespace', {}, async (world) => {
  const refusal = async (objects) => refusalOf(await world.command({ action: 'apply', manifest: bundleOf(objects) }));
  expect(await refusal([map('greeting')])).toContain('Bundles are off');
  await world.untilReady(await world.patch({ kind: 'Cluster', name: 'test' }, { spec: { settings } }));
  expect(await refusal([ofRbac('ClusterRole')])).toContain('access[].objectTypes');
  expect(await refusal([inNamespace('kube-system', map('spy'))])).toContain('"kube-system" is not allowed');
});

scenario("a stranger cannot delete a Rollout's Bundle, and a Rollout stores no Secret", tenancy, async (world) => {
  const rollout = (spec) => ({
    kind: 'Rollout',
    metadata: { name: 'fleet', namespace: 'shop' },
    spec: { resources: [bundleOf(spec, { namespace: 'shop' })], stages: [{ name: 'all', clusterSelector: {} }] },
  });
  const send = (spec) => world.command({ action: 'apply', manifest: rollout(spec) }, PLATFORM);
  expect(refusalOf(await send([objectOf('v1', 'Secret', 'key', { data: { key: 'eA==' } })]))).toContain('has data');
  const { resource } = await send(await upload(world, [ofRbac('ClusterRole')], 'shop'));
  await world.untilReady(resource);
  expect(refusalOf(await world.command({ action: 'delete', ...resource }, SHOP))).toContain('only the author');
});
