import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { binds, example, group, ports, service } from '../../scenario/service-group/fixtures.ts';
import { mainOf, render } from './helpers.ts';

test.each([
  ['Deployment', [1, 1024], [1, 1], 0, 1, '1000m/1024Mi', '1000m/1024Mi'],
  ['Deployment', [0.5, 512], [3, 1.5], 2, 1, '166m/341Mi', '500m/512Mi'],
  ['Deployment', [0.1, 128], [20, 2], -1, 1, '10m/64Mi', '100m/128Mi'],
  ['Deployment', [2, 2048], [2, 1], 1, 4, '500m/2048Mi', '2000m/2048Mi'],
  ['Deployment', [2.01, 1100], [1, 1.1], 0, 1, '2010m/1000Mi', '2010m/1100Mi'],
  ['DaemonSet', [0.5, 512], [2, 2], 0, 1, '250m/256Mi', 'none/512Mi'],
  ['StatefulSet', [1, 2048], [4, 2], 2, 1, '250m/1024Mi', '2000m/2048Mi'],
  ['StatefulSet', [0.5, 1024], [1, 1], -1, 1, '500m/1024Mi', '700m/1024Mi'],
])(
  'a %s of %j at ratios %j, quota %d and override %d requests %s within %s',
  (kind, [cpu, mem], ratios, cpuNumQuota, cpuSubscribeRatio, ...wanted) => {
    const web = service('web', { resources: { cpu, mem }, workload: kind === 'DaemonSet' ? 'PerNode' : 'Replicated' });
    const manifest = group([web], { mode: kind === 'StatefulSet' ? 'Stateful' : 'Stateless', cpuSubscribeRatio });
    const { requests, limits } = mainOf(
      render(manifest, { cpuNumQuota, overcommit: { PROD: { cpu: ratios[0], mem: ratios[1] } } }),
    ).resources;
    expect([requests, limits].map((amount) => `${amount.cpu ?? 'none'}/${amount.memory}`)).toEqual(wanted);
  },
);

test('a StatefulSet above the quota is refused', () => {
  const manifest = group([service('db', { resources: { cpu: 4, mem: 4096 } })], { mode: 'Stateful' });
  expect(() => render(manifest, { cpuNumQuota: 2 })).toThrow("4 cores exceed the Cluster's cpuNumQuota of 2");
});

test('services come after their dependencies, however they are listed', () => {
  const services = [service('a', { depends: ['c'] }), service('c', { ports }), service('b')];
  expect(render(group(services)).map(({ kind, metadata }) => `${kind} ${metadata.name}`)).toEqual([
    'Deployment b',
    'Service c',
    'Deployment c',
    'Deployment a',
  ]);
  expect(render(group(services.toReversed()))).toEqual(render(group(services)));
});

test("a stateful member's variables are numbered, with addresses filled in", () => {
  expect(mainOf(render(example()[1])).env).toContainEqual({
    name: 'N1_REPLICA_OF',
    value: 'store-0.store.addons--store.svc.cluster.local:6379',
  });
});

const deploymentOf = (fields, spec = {}, settings = {}) =>
  render(group([service('web', fields)], spec), settings).find(({ kind }) => kind === 'Deployment').spec;

test.each([
  ['one pod with a writable claim', { binds }, 'Recreate'],
  ['one pod with a writable host path', { binds: [{ hostPath: '/db', containerPath: '/db' }] }, 'Recreate'],
  ['one pod that only reads', { binds: [{ ...binds[0], readOnly: true }] }, 'RollingUpdate'],
  ['pods that share a claim anyway', { binds, scale: 2 }, 'RollingUpdate'],
])('the update strategy of %s', (_case, fields, type) => {
  expect(deploymentOf(fields).strategy.type).toBe(type);
});

test('pods tolerate only what the Cluster lists', () => {
  const tolerations = [{ key: 'pool', operator: 'Exists' }];
  expect(deploymentOf({}).template.spec.tolerations).toBeUndefined();
  expect(deploymentOf({}, {}, { tolerations }).template.spec.tolerations).toEqual(tolerations);
});

test('https demands mutual TLS on ports of every protocol, before any pod starts', () => {
  const secured = {
    ports: [{ port: 80 }, { port: 81, protocol: 'HTTP' }],
    meshEnable: true,
    trafficSecurity: { mode: 'https' },
  };
  const [, rule, authentication, deployment] = render(group([service('web', secured)]));
  expect(rule.spec.trafficPolicy).toEqual({ tls: { mode: 'ISTIO_MUTUAL' } });
  expect(authentication.spec).toEqual({ selector: { matchLabels: { app: 'web' } }, mtls: { mode: 'STRICT' } });
  expect(deployment.spec.template.metadata.labels).toHaveProperty(['sidecar.istio.io/inject'], 'true');
});

test('pod templates stay as they are, or an upgrade would restart workloads', async () => {
  const extra = (name) => ({
    ...service(name),
    sharedDirs: [
      { main: '/logs', side: '/in' },
      { main: `/${name}`, side: '/more' },
    ],
  });
  const full = service('web', {
    ports: [{ port: 53, protocol: 'UDP' }, { port: 80 }],
    binds: [
      { hostPath: '/var/log', containerPath: '/host', readOnly: true },
      { hostPath: 'my_data', containerPath: '/data' },
    ],
    hosts: ['10.0.0.1 a b', '10.0.0.1 c'],
    sidecars: [extra('ship')],
    init: [extra('fill')],
    meshEnable: true,
  });
  const passwordSecretRef = { name: 's', key: 'k' };
  const operated = (name, services) =>
    group(services, { mode: 'Operator', operator: { name, version: '8', passwordSecretRef } });
  const manifests = [
    ...example(),
    group([full], { projectNamespace: 'project' }),
    operated('elasticsearch', [service('es')]),
    operated('redis', [service('redis'), service('sentinel')]),
    operated('mysql', [service('mysql')]),
    operated('daemonset', [service('agent', { ports })]),
  ];
  const templates = manifests
    .flatMap((manifest) => render(manifest))
    .flatMap(({ kind, spec }) => spec.template ?? (/^(Elastic|Redis|MySQL)/.test(kind) ? spec : []));
  await expect(stringify(templates, { aliasDuplicateObjects: false })).toMatchFileSnapshot('pod-templates.snap');
});
