import { spawnSync } from 'node:child_process';
import * as fc from 'fast-check';
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import {
  configProblem,
  duplicatesTolerated,
  parseConfig,
  speaksTlsToSql,
  storeProblem,
} from '../../../infra/sandbox/stand-ins/import/config.ts';
import { parseCredentials } from '../../../lib/kinds/import/credentials.ts';
import { renderObjects } from '../../../lib/kinds/import/objects.ts';
import { GIB, planOf } from '../../../lib/kinds/import/plan.ts';
import { renderProbeScript } from '../../../lib/kinds/import/pod.ts';
import { redactor } from '../../../lib/kit/redact.ts';
import { lightningOf } from '../../../lib/kinds/import/version.ts';
import { hasSamples, sampleText } from '../../harness/samples.ts';
import { clusterWith, resourceWith, ROLE } from './fixtures.ts';

const PLAIN = { cluster: false, sql: false };
const aws = { accessKeyId: 'id', secretAccessKey: 'key' };

function render(
  spec = {},
  { cluster = clusterWith(), tls = PLAIN, credentials = {}, password = undefined as any } = {},
) {
  const resource = resourceWith(spec);
  const objects = renderObjects(resource, cluster.settings, planOf(resource, cluster, tls), {
    credentials,
    password,
    selection: { filter: resource.spec.filter ?? ['*.*'], files: [] },
  });
  const byKind: any = Object.fromEntries(objects.map(({ object }) => [object.kind, object]));
  const file = (key) => Buffer.from(byKind.Secret.data[key], 'base64').toString();
  return { ...byKind, file, toml: file('tidb-lightning.toml'), config: parse(file('tidb-lightning.toml')) as any };
}

test('the pod of each provider type is as it was', async () => {
  const nodeGroup = {
    clusterName: 'prod',
    nodeRole: ROLE,
    subnets: ['subnet-a'],
    project: 'acme',
    location: 'us-west1-a',
  };
  const google = { type: 'service_account', client_email: 'a@b.example', private_key: 'key' };
  const googleIdentity = { audience: '//iam.googleapis.com/pool' };
  const templates = ['aws', 'eks', 'gcp', 'gke', 'aws-shared-tier', 'gcp-shared-tier', 'aws-free-tier'].map((type) => {
    const isGoogle = type.startsWith('g');
    const { Job, config } = render(isGoogle ? { source: { uri: 'gs://dumps' } } : {}, {
      cluster: clusterWith({ nodeGroup }, { provider: { type }, googleIdentity }),
      credentials: isGoogle ? { google } : { aws },
      tls: { cluster: type !== 'aws-free-tier', sql: false },
    });
    expect(Job.spec.template.spec.nodeSelector !== undefined, type).toBe(!type.endsWith('tier'));
    expect(config['tikv-importer'].backend, type).toBe(type === 'aws-free-tier' ? 'tidb' : 'local');
    return [type, Job.spec.template];
  });
  const { aws: plainAws, gcp, ...distinct } = Object.fromEntries(templates);
  expect([plainAws, gcp]).toEqual([distinct.eks, distinct.gke]);
  await expect(stringify(distinct, { aliasDuplicateObjects: false })).toMatchFileSnapshot('pod-templates.snap');
});

test.skipIf(!hasSamples)('the configuration agrees with the sample task', () => {
  const source = { region: 'us-west-2', roleArn: ROLE, externalId: 'shop', csv: { separator: ',', header: true } };
  const { config } = render(
    { source, filter: ['shop.*'], onDuplicate: 'error', storageRequest: '500Gi', resources: { limits: { cpu: 32 } } },
    { tls: { cluster: true, sql: false }, password: 'example-only' },
  );
  expect(config).toMatchObject(parse(sampleText('lightning/task.toml').replace('350GiB', `${350 * 1024}MiB`)));
});

const SECRET = { credentialsSecretRef: { name: 'keys' } };

test.each(['5.3.0', '6.5.10', '7.1.6', '7.5.5', '8.1.2', '8.5.3'])(
  'Lightning v%s accepts what it is given',
  (version) => {
    const read = (spec, tls = PLAIN) => {
      const config = parseConfig(render({ image: `lightning:v${version}`, ...spec }, { tls }).toml, version);
      expect([configProblem(config, version), storeProblem(config, version)]).toEqual([undefined, undefined]);
      return config;
    };
    for (const cluster of [false, true])
      for (const sql of [false, true]) expect(speaksTlsToSql(read({}, { cluster, sql }), version)).toBe(sql);

    const isStrict = (csv) => read({ source: { strictFormat: true, csv } }).mydumper?.['strict-format'];
    expect([isStrict({}), isStrict({ terminator: '\r\n' })]).toEqual([undefined, true]);
    for (const onDuplicate of ['replace', 'ignore'])
      expect(duplicatesTolerated(read({ backend: 'tidb', onDuplicate }), version)).toBeGreaterThan(1e12);
    expect(duplicatesTolerated(read({ backend: 'tidb' }), version)).toBe(0);
    read({ source: { endpoint: 'https://store.invalid', region: 'eu-west-1', ...SECRET } });
    read({ source: { uri: 'gs://dumps', endpoint: 'https://store.invalid', ...SECRET } });
  },
);

test('Lightning logs to its output, and every Karpenter is told to leave it alone', () => {
  const { metadata, spec } = render().Job.spec.template;
  expect(spec.containers[0].command.slice(-2)).toEqual(['--log-file', '-']);
  expect(metadata.annotations).toMatchObject({
    'karpenter.sh/do-not-evict': 'true',
    'karpenter.sh/do-not-disrupt': 'true',
  });
});

test('an old Lightning gets only keys that it knows, and its role in a profile', () => {
  const spec = { backend: 'tidb', source: { roleArn: ROLE, externalId: 'shop' } };
  expect(() => parseConfig(render(spec).toml, '5.3.0')).toThrow('conflict, conflict.strategy');
  const { toml, file } = render(
    { ...spec, image: 'gcr.io/x/tidb-lightning:v5.3.0-20211123' },
    { credentials: { aws } },
  );
  expect(parseConfig(toml, '5.3.0')).toMatchObject({
    'tikv-importer': { 'on-duplicate': 'error' },
    mydumper: { 'data-source-dir': 's3://dumps/shop/' },
  });
  expect(file('config')).toBe(`[default]\nrole_arn = ${ROLE}\nexternal_id = shop\nsource_profile = base\n`);
  expect(file('credentials')).toBe('[base]\naws_access_key_id = id\naws_secret_access_key = key\n');
});

test.each([
  ['v5.3.0', undefined],
  ['v5.4.0', 'origin'],
])('after a success, Lightning %s keeps its checkpoint as %s', (tag, kept) => {
  expect(render({ image: `lightning:${tag}` }).config.checkpoint['keep-after-success']).toBe(kept);
});

test("keys win over a service account's role, which stays in force without them", () => {
  const envOf = (credentials) =>
    render({ serviceAccountName: 'importer' }, { credentials }).Job.spec.template.spec.containers[0].env;
  expect(envOf({ aws })).toContainEqual({ name: 'AWS_WEB_IDENTITY_TOKEN_FILE', value: '' });
  expect(envOf({})).toEqual([]);
});

test.each([
  [{ image: 'registry:5000/lightning:v7.5.1@sha256:ab' }, '7.5.1'],
  [{ image: 'registry:5.3/lightning' }, '8.5.0'],
  [{ image: 'lightning:nightly' }, '8.5.0'],
  [{ image: 'lightning:ours', version: 'v6.1' }, '6.1.0'],
])('%o is version %s', (spec, version) => {
  expect(lightningOf(resourceWith(spec).spec).version).toBe(version);
});

test('any text stays data in the TOML, and never reaches the pod spec', async () => {
  const awkward = fc.string({
    unit: fc.constantFrom('"', "'''", '\n', '\r', '\\', '$(x)', '`', '[a]', '=', '#', '\0', '\u007f', '😀'),
    minLength: 1,
    maxLength: 4,
  });
  const { Job } = render();
  await fc.assert(
    fc.property(awkward, (text) => {
      const uri = `s3://dumps/${encodeURIComponent(text)}`;
      const rendered = render(
        { filter: [text], target: { user: text }, source: { uri, csv: { separator: text } } },
        { password: text },
      );
      expect(parseConfig(rendered.toml, '8.5.3')).toMatchObject({
        tidb: { user: text, password: text },
        mydumper: { filter: [text], csv: { separator: text } },
      });
      expect(decodeURIComponent(new URL(rendered.config.mydumper['data-source-dir']).pathname)).toBe(`/${text}/`);
      expect(rendered.Job).toEqual(Job);
    }),
  );
});

test('the probe passes its host on as one word, and gives up after 91 tries without failing', () => {
  const script = `nc() { echo "nc <$4>"; echo -z; return 1; }; sleep() { :; }\n${renderProbeScript()}`;
  const { status, stdout } = spawnSync('sh', ['-c', script], {
    env: { PATH: process.env.PATH, CLUSTER_NAME: '$(echo a) b', SQL_PORT: '4000' },
    encoding: 'utf8',
  });
  expect(status).toBe(0);
  expect(stdout.split('\n').filter((line) => line === 'nc <$(echo a) b-tidb>')).toHaveLength(91);
});

test.each([
  ['a small source gets the minimum', {}, 1, '10Gi'],
  ['a large one three times its size', {}, 100, '300Gi'],
  ['a huge one the maximum', {}, 5000, '2Ti'],
  ['the tidb backend only room for a checkpoint', { backend: 'tidb' }, 100, '1Gi'],
  ['a request what it asks for', { storageRequest: '50Gi' }, 100, '50Gi'],
])('sort volume: %s', (_reason, spec, gib, storage) => {
  expect(planOf(resourceWith(spec, { precheck: { expandedBytes: gib * GIB } }), clusterWith(), PLAIN).storage).toBe(
    storage,
  );
});

test("patches merge by name, the Import's last, but cannot undo what the steps rely on", () => {
  const env = (value) => ({ containers: [{ name: 'tidb-lightning', env: [{ name: 'A', value }] }] });
  const { spec, metadata } = render(
    {
      podPatch: {
        metadata: { labels: null },
        spec: { ...env('import'), restartPolicy: 'Always', initContainers: null },
      },
    },
    { cluster: clusterWith({ podPatch: { spec: { ...env('cluster'), priorityClassName: 'high' } } }) },
  ).Job.spec.template;
  expect(spec).toMatchObject({
    restartPolicy: 'Never',
    priorityClassName: 'high',
    containers: [{ image: expect.any(String), env: [{ value: 'import' }] }],
  });
  expect(spec.initContainers).toBeUndefined();
  expect(metadata.labels['lullplane.io/owner']).toBe('the-uid');
});

test("Lightning's port is closed to all but the peers that the Cluster names", () => {
  const from = [{ ipBlock: { cidr: '10.0.0.0/28' } }];
  expect(render().NetworkPolicy.spec.ingress).toEqual([]);
  expect(render({}, { cluster: clusterWith({ allowIngressFrom: from }) }).NetworkPolicy.spec.ingress).toMatchObject([
    { from },
  ]);
});

test('credentials that could do more than sign are refused', () => {
  expect(parseCredentials('s3', { ...aws, secretAccessKey: 'key\n' })).toEqual({ aws });
  expect(parseCredentials('s3', { ...aws, secretAccessKey: 'key\ncredential_process = x' })).toBeUndefined();
  expect(parseCredentials('gs', { privateKey: '{"type": "external_account"}' })).toBeUndefined();
});

test('a secret is hidden however it is spelled, and so is one that only looks like a secret', () => {
  const secret = 'p"a <&ss\\';
  const spellings = [
    secret,
    JSON.stringify(secret),
    JSON.stringify(JSON.stringify(secret)),
    encodeURIComponent(secret),
    btoa(secret),
    'p\\"a \\u003c\\u0026ss\\\\',
  ];
  for (const text of spellings) expect(redactor([secret])(text).replaceAll(/[\\"]/g, '')).toBe('[redacted]');
  expect(redactor([''])('s3://a?secret-access-key=abc&region=x (using password: YES)')).toBe(
    's3://a?secret-access-key=[redacted]&region=x (using password: YES)',
  );
});
