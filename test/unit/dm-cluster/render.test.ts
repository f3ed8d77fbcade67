import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { renderConfig } from '../../../lib/kinds/dm-cluster/config.ts';
import { renderConfigMaps } from '../../../lib/kinds/dm-cluster/render/config-maps.ts';
import { renderTemplate } from '../../../lib/kinds/dm-cluster/render/pod-template.ts';
import { renderServices } from '../../../lib/kinds/dm-cluster/render/services.ts';
import { chooseTemplate } from '../../../lib/kinds/dm-cluster/render/stateful-set.ts';
import { part } from './fixtures.ts';

const FULL = {
  version: 'v8.5.7',
  configUpdateStrategy: 'RollingUpdate',
  tlsCluster: { enabled: true },
  tlsClientSecretNames: ['mysql', 'config', 'tidb.example.com'],
  timezone: 'Europe/Oslo',
  hostNetwork: true,
  labels: { team: 'a', tier: 'db', 'app.kubernetes.io/instance': 'other' },
  annotations: { 'prometheus.io/scrape': 'false' },
  nodeSelector: { pool: 'dm' },
  tolerations: [{ operator: 'Exists' }],
  podSecurityContext: { runAsUser: 1000 },
  topologySpreadConstraints: [{ topologyKey: 'topology.kubernetes.io/zone' }],
  master: {
    replicas: 3,
    serviceAccount: 'dm',
    labels: { team: 'b' },
    requests: { cpu: 1, storage: '1Gi' },
    config: { 'rpc-timeout': '40s' },
    env: [
      { name: 'TZ', value: 'UTC' },
      { name: 'GOGC', value: '50' },
    ],
    additionalContainers: [
      { name: 'logs', image: 'busybox' },
      {
        name: 'dm-master',
        image: 'mirror/dm:v8.5.7',
        env: [{ name: 'GOGC', value: '80' }],
        resources: { limits: { memory: '1Gi' } },
      },
    ],
  },
  worker: {
    replicas: 1,
    version: 'nightly',
    hostNetwork: false,
    tolerations: [],
    additionalVolumes: [{ name: 'scratch', emptyDir: {} }],
    additionalVolumeMounts: [{ name: 'scratch', mountPath: '/scratch' }],
  },
};

const templateOf = (component, spec) => {
  const of = part(component, spec);
  return renderTemplate(of, renderConfigMaps(of)[0].metadata.name) as any;
};

test("pod templates stay as they are, or a new release would restart users' clusters", async () => {
  const templates = [{}, FULL].flatMap((spec) =>
    ['dm-master', 'dm-worker'].map((component) => templateOf(component, spec)),
  );
  await expect(stringify(templates)).toMatchFileSnapshot('pod-templates.snapshot.yaml');
});

test("a component's fields win, but never over the selector or our variables", () => {
  const { metadata, spec } = templateOf('dm-master', FULL);
  expect(metadata.labels).toMatchObject({ team: 'b', tier: 'db', 'app.kubernetes.io/instance': 'a' });
  const [main, sidecar] = spec.containers;
  expect(main.env.filter(({ name }) => ['TZ', 'GOGC'].includes(name)).map(({ value }) => value)).toEqual([
    'Europe/Oslo',
    '80',
  ]);
  expect([main.image, main.resources, sidecar.name]).toEqual([
    'mirror/dm:v8.5.7',
    { requests: { cpu: '1' }, limits: { memory: '1Gi' } },
    'logs',
  ]);
  const worker = templateOf('dm-worker', FULL).spec;
  expect([worker.containers[0].image, worker.hostNetwork, worker.tolerations]).toEqual([
    'pingcap/dm:nightly',
    undefined,
    FULL.tolerations,
  ]);
});

test.each([
  [{ 'rpc-rate-limit': 10, 'rpc-rate-burst': 40 }, 'rpc-rate-burst = 40\nrpc-rate-limit = 10.0\n'],
  ['quota-backend-bytes = 9007199254740993', 'quota-backend-bytes = 9007199254740993\n'],
  [{ experimental: { openapi: true }, 'log-level': 'info' }, 'log-level = "info"\n\n[experimental]\nopenapi = true\n'],
])('config %j keeps its types', (config, want) => expect(renderConfig(config)).toBe(want));

test('a ConfigMap gets a new name only when a rolling update changes the config', () => {
  const namesFor = (configUpdateStrategy, config, mounted?) =>
    renderConfigMaps(part('dm-master', { configUpdateStrategy, master: { replicas: 1, config } }), mounted).map(
      ({ metadata }) => metadata.name,
    );
  const mounted = { name: 'mounted', config: 'a = 1\nb = 2' };
  const [hashed] = namesFor('RollingUpdate', 'a = 2');
  expect(hashed).toMatch(/^a-dm-master-[0-9a-f]{7}$/);
  expect(namesFor('InPlace', 'a = 2')).toEqual(['a-dm-master']);
  expect(namesFor('InPlace', 'a = 2', mounted)).toEqual(['mounted']);
  expect(namesFor('RollingUpdate', { b: 2, a: 1 }, mounted)).toEqual(['mounted']);
  expect(namesFor('RollingUpdate', 'a = 2', mounted)).toEqual([hashed, 'mounted']);
  expect(new Set(namesFor('RollingUpdate', 'a = 2', { ...mounted, name: hashed })).size).toBe(2);
});

test('load balancer fields need that type', () => {
  const given = { loadBalancerIP: '192.0.2.1', masterNodePort: 30_020, externalTrafficPolicy: 'Local' };
  const specFor = (type) =>
    JSON.stringify(
      renderServices(part('dm-master', { preferIPv6: true, master: { replicas: 1, service: { ...given, type } } }))[0]
        .spec,
    );
  expect(specFor('ClusterIP')).not.toMatch(/192|30020|Local/);
  expect(specFor('NodePort')).not.toContain('192');
  expect(specFor('LoadBalancer')).toMatch(/PreferDualStack.*30020.*Local.*192\.0\.2\.1/);
});

test('an adopted template is kept only if it says all that the spec does', () => {
  const live: any = {
    metadata: {},
    spec: { template: templateOf('dm-master', { master: { replicas: 1, requests: { cpu: 1 } } }) },
  };
  live.spec.template.spec.volumes.reverse();
  const choose = (master) =>
    chooseTemplate(templateOf('dm-master', { master: { replicas: 1, ...master } }), live, false);
  expect(choose({ requests: { cpu: '1000m' } })).toMatchObject({ changed: false, template: live.spec.template });
  expect([choose({ requests: { cpu: 2 } }).changed, choose({ version: 'v9.0.0' }).changed]).toEqual([true, true]);
});
