import { expect, test } from 'vitest';
import { podPolicyViolations } from '../../../lib/cluster/pod-policy.ts';
import { permissionsOf, rulesBySettings } from '../../../lib/cluster/rbac.ts';
import { contentProblems, parseObjects, placed } from '../../../lib/kinds/bundle/contents.ts';
import { reachOf } from '../../../lib/kinds/bundle/reach.ts';
import { bundle } from '../../../lib/kinds/index.ts';
import { hasSamples, sample, sampleFiles } from '../../harness/samples.ts';
import { inNamespace, map, objectOf, withMetadata } from '../../scenario/bundle/fixtures.ts';

const crdOf = (spec) => objectOf('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'x', { spec });
const violations = (value) => podPolicyViolations({} as any, value).map(({ message }) => message.split(' ')[0]);

test("the pod policy passes a CRD's schema, and judges a patch that calls itself a CRD", () => {
  const properties = { hostPath: { type: 'object' }, hostNetwork: { type: 'boolean' } };
  const crd = crdOf({ versions: [{ schema: { openAPIV3Schema: { properties } } }] });
  expect(violations(crd)).toEqual([]);
  expect(violations({ nested: crd })).toEqual(['hostPath', 'hostNetwork']);
  expect(violations(crdOf({ volumes: [{ hostPath: { path: '/' } }] }))).toEqual(['hostPath']);
  expect(violations(objectOf('v1', 'ConfigMap', 'x', { data: { hostNetwork: 'true' } }))).toEqual([]);
});

test.skipIf(!hasSamples)("the pod policy passes real operators' CRDs", () => {
  const crds = ['crds', 'crds/operators'].flatMap((folder) =>
    sampleFiles(folder).flatMap((name) => (name.includes('.') ? sample(`${folder}/${name}`) : [])),
  );
  expect(crds.length).toBeGreaterThanOrEqual(10);
  expect(crds.flatMap(violations)).toEqual([]);
});

const granted = (...allow) =>
  permissionsOf(rulesBySettings(bundle, { Bundle: { allow } })).map(
    ({ verb, resource, clusterWide }) => `${verb} ${resource}${clusterWide ? ' everywhere' : ''}`,
  );

test('RBAC is granted for the allowed types alone', () => {
  expect(granted()).toEqual([]);
  const resources = (...allow) => [...new Set(granted(...allow).map((each) => each.replace(/^\w+ /, '')))].toSorted();
  expect(
    resources('Endpoints', 'Namespace', 'NetworkPolicy.networking.k8s.io', 'Prometheus.example.com', {
      type: 'Cactus.example.com',
      plural: 'cacti',
      clusterWide: true,
    }),
  ).toEqual(['cacti everywhere', 'endpoints', 'namespaces everywhere', 'networkpolicies', 'prometheuses']);
  const role = 'Role.rbac.authorization.k8s.io';
  expect(granted(role)).not.toContain('escalate roles');
  expect(granted({ type: role, escalate: true })).toEqual(expect.arrayContaining(['bind roles', 'escalate roles']));
});

const many = (length, make) => Array.from({ length }, (_, index) => make(`n${index}`));

test.each([
  ['a name that is a path', [map('../secrets/key')], 'must be the name'],
  ['a version that is a path', [objectOf('v1/../x', 'ConfigMap', 'a')], 'must be like v1'],
  ['a number as a label', [withMetadata(map('a'), { labels: { version: 1 } })], 'labels.version'],
  ['one object in two versions', ['v1', 'v2'].map((each) => objectOf(`example.com/${each}`, 'Widget', 'a')), 'twice'],
  ['too many objects', many(1001, map), 'the limit is 1000'],
  ['too many namespaces', many(151, (name) => inNamespace(name, map('a'))), 'the limit is 150'],
  ['too deep an object', [many(100, String).reduce((inner) => ({ inner }), {})], 'limit of 100 levels'],
])('%s is refused', (_what, list, cause) => {
  const { entries, problems } = parseObjects(list, 'objects');
  expect(JSON.stringify([...problems, ...contentProblems(placed(entries, 'default', undefined), undefined)])).toContain(
    cause,
  );
});

test.each(['s3://b1b/prod/shop/../billing/a.bundle.json', 's3://b1b/prod/shop/dump.sql', 'https://b1b/a.bundle.json'])(
  'the source %s is refused',
  (uri) => expect(bundle.spec.safeParse({ source: { uri, digest: `sha256:${'0'.repeat(64)}` } }).success).toBe(false),
);

test.each([
  ['HTTPRoute', { hostnames: ['shop.test'] }, ['shop.test']],
  ['HTTPRoute', { hostnames: [] }, ['*']],
  ['GRPCRoute', {}, ['*']],
  ['TCPRoute', {}, []],
])('a %s with %j claims the hosts %j', (kind, spec, hosts) => {
  const object = objectOf('gateway.networking.k8s.io/v1', kind, 'web', { spec });
  expect(reachOf([{ path: 'route', object }]).hosts?.map(({ value }) => value)).toEqual(hosts);
});
