import { expect, test } from 'vitest';
import { ClusterSpec } from '../../../lib/api/cluster.ts';
import { admissionProblems } from '../../../lib/cluster/access.ts';
import { serviceGroup } from '../../../lib/kinds/service-group/definition.ts';
import { groupOf } from '../../../lib/kinds/service-group/group.ts';
import { holdsOf } from '../../../lib/kinds/service-group/holds.ts';
import { digestOf } from '../../../lib/kinds/service-group/inputs.ts';
import { Settings, Spec } from '../../../lib/kinds/service-group/schema.ts';
import { clusterView } from '../../../lib/kit/kind.ts';
import { application, group, ports, service } from '../../scenario/service-group/fixtures.ts';
import { mainOf, render } from './helpers.ts';

const parsed = (manifest) => ({ ...manifest, spec: Spec.parse(manifest.spec) });
const podOf = (fields, spec = {}) =>
  JSON.parse(
    JSON.stringify(render(group([service('web', fields)], spec)).find((each) => each.spec?.template).spec.template),
  );

test('parsing twice equals parsing once', () => {
  const { spec } = parsed(group([service('web', { env: { PORT: 80, ON: true } }), ...application().spec.services]));
  expect([Spec.parse(spec), spec.services[0].env]).toEqual([spec, { PORT: '80', ON: 'true' }]);
});

test('a Job keeps its name, or an upgrade would run it again', () => {
  const nameOf = (settings) => render(application(), settings).find(({ kind }) => kind === 'Job').metadata.name;
  expect([nameOf({}), nameOf({ overcommit: { PROD: { cpu: 2 } } })]).toEqual([
    'migrate-store-9518983c',
    'migrate-store-9518983c',
  ]);
});

test.each([
  [
    { cpu: '500m', mem: '1Gi' },
    { cpu: '250m', memory: '512Mi' },
    { cpu: '500m', memory: '1Gi' },
  ],
  [
    { cpu: 1, mem: '1G', requests: { cpu: '1' } },
    { cpu: '1', memory: '476Mi' },
    { cpu: '1000m', memory: '1G' },
  ],
  [{ requests: { cpu: '70m' }, limits: { 'example.com/gpu': 1 } }, { cpu: '70m' }, { 'example.com/gpu': '1' }],
])('the resources %j request %j within %j at a ratio of 2', (resources, requests, limits) => {
  const objects = render(group([service('web', { resources })]), { overcommit: { PROD: { cpu: 2, mem: 2 } } });
  expect(mainOf(objects).resources).toEqual({ requests, limits });
});

test('defaults merge with a service, and reach its other containers', () => {
  const defaults = {
    securityContext: { capabilities: { drop: ['ALL'] }, runAsUser: 1 },
    env: { A: { secretKeyRef: { name: 's', key: 'k' } }, B: 'shared' },
  };
  const own = {
    securityContext: { capabilities: { add: ['CHOWN'] } },
    env: { A: { configMapKeyRef: { name: 'c', key: 'k' } } },
    init: [{ name: 'fill', image: 'f', securityContext: { runAsUser: 2 } }],
  };
  const { containers, initContainers } = podOf(own, { defaults }).spec;
  const capabilities = { add: ['CHOWN'], drop: ['ALL'] };
  expect([containers[0].securityContext, initContainers[0].securityContext]).toEqual([
    { capabilities, runAsUser: 1 },
    { capabilities, runAsUser: 2 },
  ]);
  expect(containers[0].env.slice(-2)).toEqual([
    { name: 'A', valueFrom: own.env.A },
    { name: 'B', value: 'shared' },
  ]);
});

test('a podPatch merges containers by name, and can remove what was rendered', () => {
  const podPatch = { spec: { containers: [{ name: 'web', stdin: true, livenessProbe: null }] } };
  const { spec } = podOf({ ports, podPatch }, { defaults: { podPatch: { spec: { dnsPolicy: 'Default' } } } });
  expect(spec).toMatchObject({
    dnsPolicy: 'Default',
    containers: [{ image: 'web:1', stdin: true, readinessProbe: {} }],
  });
  expect(spec.containers[0]).not.toHaveProperty('livenessProbe');
});

test.each([
  [{}, {}, 'Recreate'],
  [{ readOnly: true }, {}, 'RollingUpdate'],
  [{}, { strategy: { type: 'RollingUpdate' } }, 'RollingUpdate'],
])('one pod that mounts an existing claim with %j and %j is updated by %s', (mount, fields, type) => {
  const volumes = [{ name: 'data', mountPath: '/data', persistentVolumeClaim: { claimName: 'old' }, ...mount }];
  expect(render(group([service('web', { volumes, ...fields })])).at(-1).spec.strategy.type).toBe(type);
});

test("a Job's sidecar does not keep it from ending", () => {
  expect(podOf({ workload: 'Job', sidecars: [service('proxy')] }).spec).toMatchObject({
    containers: [{ name: 'web' }],
    initContainers: [{ name: 'sidecar-proxy', restartPolicy: 'Always' }],
  });
});

test.each([
  ['AllAtOnce', ['migrate', 'api', 'worker']],
  ['Dependencies', ['migrate', 'api', 'worker', 'report']],
])('in the order %s, a new application holds back %j', (rolloutOrder, held) => {
  const manifest = application();
  manifest.spec.rolloutOrder = rolloutOrder;
  manifest.spec.services.at(-1).depends = ['db'];
  const changing = new Set<string>(manifest.spec.services.map(({ name }) => name));
  const holds = holdsOf(groupOf(parsed(manifest), Settings.parse({})), changing);
  expect(new Set(holds.keys())).toEqual(new Set(held));
});

test('the digest of a Secret cannot be found from its value, and is absent while a key is', () => {
  const env = { A: { secretKeyRef: { name: 's', key: 'k' } } };
  const digest = (uid, data) => digestOf([{ env }], new Map([['Secret/s', { metadata: { uid }, data } as any]]));
  expect(digest('one', { k: 'v' })).not.toBe(digest('two', { k: 'v' }));
  expect(digest('one', { other: 'v' })).toBeUndefined();
});

const ALIAS = 'nginx.ingress.kubernetes.io/server-alias';
const controlPlane = { key: 'node-role.kubernetes.io/control-plane', operator: 'Exists' };
const ingress = (annotations) => ({ ports, ingress: { hosts: ['a.shop.test'], annotations } });

test.each([
  ['securityContext', { securityContext: { privileged: true } }],
  [
    'sidecars[0].securityContext',
    { sidecars: [service('s', { securityContext: { capabilities: { add: ['SYS_ADMIN'] } } })] },
  ],
  ['podSecurityContext', { podSecurityContext: { seccompProfile: { type: 'Unconfined' } } }],
  ['serviceAccountName', { serviceAccountName: 'admin' }],
  ['serviceAccountAnnotations', { serviceAccountAnnotations: { 'eks.amazonaws.com/role-arn': 'admin' } }],
  ['annotations', { annotations: { 'iam.amazonaws.com/role': 'admin' } }],
  ['priorityClassName', { priorityClassName: 'system-node-critical' }],
  ['tolerations', { tolerations: [controlPlane] }],
  ['nodeSelectorTerms', { nodeSelectorTerms: [{ matchExpressions: [controlPlane] }] }],
  ['podPatch', { podPatch: { spec: { volumes: [{ name: 'root', hostPath: { path: '/' } }] } } }],
  ['ingress.annotations', ingress({ 'nginx.ingress.kubernetes.io/server-snippet': 'x' })],
  ['ingress.annotations', ingress({ [ALIAS]: 'b.shop.test, bank.test' })],
  ['externalService.type', { ports, externalService: { type: 'NodePort' } }],
  [undefined, { ...ingress({ [ALIAS]: 'b.shop.test' }), env: { hostNetwork: 'true' } }],
])('the Cluster refuses the field %s', (field, fields) => {
  const spec = ClusterSpec.parse({
    connection: { kubeconfigSecret: 'k' },
    access: [{ hosts: ['*.shop.test'] }],
    podPolicy: { ingressAnnotations: [ALIAS], allowExternalServices: false },
  });
  const manifest = parsed(group([service('web', fields)], {}, { namespace: 'default' }));
  const problems = admissionProblems(serviceGroup as any, manifest, clusterView(serviceGroup, 'c', spec), 'S');
  expect(problems.map(({ path }) => path)).toEqual(field ? [`spec.services[0].${field}`] : []);
});
