// The packaged zips under AWS's own runtime client, through every path that leads outside a function.
import { generateKeyPairSync, verify } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { CreateClusterCommand, EKSClient, ListNodegroupsCommand } from '@aws-sdk/client-eks';
import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, test, vi } from 'vitest';
import { addNode } from '../../infra/sandbox/cluster/nodes.ts';
import { listenOnLoopback } from '../../infra/sandbox/processes.ts';
import { type Sandbox, startSandbox } from '../../infra/sandbox/sandbox.ts';
import { putSqlService } from '../../infra/sandbox/stand-ins/import/seed.ts';
import { readDocuments } from '../../lib/client/index.ts';
import { Gateway, json } from '../../infra/testing/gateway.ts';
import { Secrets } from '../../lib/kube/builtin.ts';
import { BIN, run, scratchDirectory, succeed } from '../harness/shell.ts';
import { DUMP } from '../scenario/import/fixtures.ts';

const WITHIN = { timeoutMs: 90_000 };
const SOON = { timeout: 60_000, interval: 200 };
const NODE_ROLE = 'arn:aws:iam::123456789012:role/lullplane-node';
const NODE_ACCOUNT = 'nodes@shop.iam.gserviceaccount.com';
const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
const dump = Object.fromEntries(Object.entries(DUMP).map(([name, content]) => [`shop/${name}`, content]));

const directory = scratchDirectory();
const seen = { kubeTokens: new Set(), storageTokens: new Set(), eks: [] as string[], portForwards: 0, spans: '' };
let sandbox: Sandbox;
let gateway: Gateway;
let pool;

const simulated = () => sandbox.simulated!;
const caData = () => btoa(simulated().plane.tls.cert);

async function answerAsGoogle({ method, path, headers, body }) {
  if (path === '/sts/v1/token') return json({ access_token: 'federated', token_type: 'Bearer', expires_in: 3600 });
  if (path.endsWith(':generateAccessToken'))
    return json({ accessToken: 'impersonated', expireTime: new Date(Date.now() + 3_600_000).toISOString() });
  if (path === '/oauth2/token') {
    const [head, claims, signature] = new URLSearchParams(body).get('assertion')!.split('.');
    const isSigned = verify('sha256', Buffer.from(`${head}.${claims}`), publicKey, Buffer.from(signature, 'base64url'));
    return isSigned ? json({ access_token: 'exchanged', expires_in: 3600 }) : json({ error: 'invalid_grant' }, 400);
  }
  if (path.startsWith('/storage/storage/v1/b/dumps/o?')) {
    seen.storageTokens.add(headers.authorization);
    return json({ items: Object.entries(dump).map(([name, content]) => ({ name, size: String(content.length) })) });
  }
  if (path.endsWith(':testIamPermissions')) return json(path.includes(NODE_ACCOUNT) ? {} : JSON.parse(body));
  if (path.endsWith('/clusters/prod'))
    return json({ endpoint: new URL(gateway.kubeUrl).host, masterAuth: { clusterCaCertificate: caData() } });
  if (method === 'POST' && path.endsWith('/nodePools')) {
    pool = { ...JSON.parse(body).nodePool, status: 'RUNNING' };
    await addNode(simulated().plane.kube, 'pooled', { labels: pool.config.labels });
  }
  const reply = pool ? json(pool) : json({ error: { message: 'not found' } }, 404);
  if (method === 'DELETE') pool = undefined;
  return reply;
}

/** The emulator's clusters are at real AWS hosts. */
async function answerAsEks(call) {
  seen.eks.push(call.method);
  const reply = await gateway.forward(call, sandbox.aws.endpoint);
  if (call.path !== '/clusters/prod') return reply;
  const { cluster } = JSON.parse(reply.body);
  return json({ cluster: { ...cluster, endpoint: gateway.kubeUrl, certificateAuthority: { data: caData() } } });
}

const serve = (answer) =>
  listenOnLoopback(
    createServer(async (request, response) => {
      const { method, url: path, headers } = request;
      const reply = await answer({ method, path, headers, body: await text(request) });
      response.writeHead(reply.status, { ...reply.headers }).end(reply.body);
    }).unref(),
  ).then((port) => `http://127.0.0.1:${port}`);

beforeAll(async () => {
  const xRay = createSocket('udp4').on('message', (span) => (seen.spans += String(span)));
  await once(xRay.bind(0, '127.0.0.1').unref(), 'listening');
  const environment = {
    AWS_ENDPOINT_URL_EKS: await serve(answerAsEks),
    AWS_XRAY_DAEMON_ADDRESS: `127.0.0.1:${xRay.address().port}`,
    LULLPLANE_TRACING: 'true',
  };
  vi.stubEnv('LULLPLANE_GOOGLE_ENDPOINT', await serve(answerAsGoogle));
  const host = { entry: join(import.meta.dirname, '../harness/ric-host.ts'), environment };
  sandbox = await startSandbox({ directory, host }).finally(() => vi.unstubAllEnvs());

  // The API server knows no cloud's tokens, so those pass a gateway.
  gateway = new Gateway(simulated().plane);
  gateway.handle = (call) => {
    seen.kubeTokens.add(call.headers.authorization!.split('.')[0]);
    if (call.operation === 'PORTFORWARD') seen.portForwards += 1;
    return gateway.forwardToKube(call, 'lullplane');
  };
  await gateway.start();
  Object.assign(simulated().standIns.lightning, { secondsPerTask: 1 }).gcs.set('dumps', dump);
});
afterAll(() => sandbox?.stop());

const lullplane = (...args) => run(process.execPath, [BIN, ...args], { env: sandbox.environment });
const logLines = () => readFileSync(join(directory, 'functions.log'), 'utf8').split('\n');

async function register(name, spec) {
  await sandbox.client.wait((await sandbox.client.apply({ kind: 'Cluster', metadata: { name }, spec })).resource, {
    timeoutMs: 30_000,
  });
}

/** Returns its status, once it has let go of everything. */
async function runImport(expect, cluster, name, spec) {
  const { client } = sandbox;
  await putSqlService(simulated().plane.kube, name);
  const manifest = { kind: 'Import' as const, metadata: { name }, spec: { clusterName: name, ...spec } };
  const { resource } = await client.apply(manifest, { cluster });
  const { status } = (await client.wait(resource, WITHIN))!;
  await expect.poll(async () => (await client.get(resource))?.status.resourcesReleased, SOON).toBe(true);
  return status;
}

test.concurrent('EKS: signs in, lists S3, makes and deletes a node group, and forwards a port', async ({ expect }) => {
  const eks = new EKSClient(sandbox.aws);
  await eks.send(new CreateClusterCommand({ name: 'prod', roleArn: NODE_ROLE, resourcesVpcConfig: {} }));
  await register('on-eks', {
    connection: { eks: { name: 'prod', region: 'us-east-1' }, podAccess: 'portForward' },
    settings: { Import: { nodeGroup: { nodeRole: NODE_ROLE, subnets: ['subnet-a'] } } },
  });
  const status = await runImport(expect, 'on-eks', 'from-s3', { source: { uri: 's3://dumps/shop/' } });
  expect(status.phase).toBe('Completed');
  expect(seen.kubeTokens).toContain('Bearer k8s-aws-v1');
  expect(seen.portForwards).toBeGreaterThan(0);
  expect(seen.eks).toEqual(expect.arrayContaining(['POST', 'DELETE']));
  expect((await eks.send(new ListNodegroupsCommand({ clusterName: 'prod' }))).nodegroups).toEqual([]);
});

test.concurrent('GKE: signs in, lists GCS without a key, and makes and deletes a node pool', async ({ expect }) => {
  await register('on-gke', {
    connection: { gke: { project: 'shop', location: 'europe-west1-b', name: 'prod' } },
    provider: { type: 'gke', zones: ['europe-west1-b'] },
    googleIdentity: {
      audience: '//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/aws/providers/lullplane',
      serviceAccount: 'lullplane@shop.iam.gserviceaccount.com',
    },
    settings: { Import: { nodeGroup: { serviceAccount: NODE_ACCOUNT } } },
  });
  const status = await runImport(expect, 'on-gke', 'from-gcs', { source: { uri: 'gs://dumps/shop/' } });
  expect([status.phase, status.plan.nodeGroup.cloud, pool]).toEqual(['Completed', 'gke', undefined]);
  expect(seen.kubeTokens).toContain('Bearer impersonated');
  expect(seen.storageTokens).toContain('Bearer impersonated');

  const findings = await sandbox.client.diagnose('on-gke');
  expect(findings.find(({ check }) => check === 'node pools')?.result).toBe('ok');
  expect(findings.filter(({ result }) => result === 'failed').map(({ message }) => message)).toEqual([
    `no iam.serviceAccounts.actAs on projects/-/serviceAccounts/${NODE_ACCOUNT}`,
  ]);
});

test.concurrent("GCS: a key is exchanged at Google's own endpoint, and only a bad one is blamed", async ({
  expect,
}) => {
  const listWith = async (name, private_key) => {
    const key = { type: 'service_account', client_email: 'reader@shop.example', private_key };
    const stringData = { privateKey: JSON.stringify({ ...key, token_uri: 'http://127.0.0.1:1/token' }) };
    await simulated().plane.kube.create(Secrets, { metadata: { namespace: 'default', name }, stringData });
    const source = { uri: 'gs://dumps/shop/', credentialsSecretRef: { name } };
    const spec = { clusterName: name, source, dryRun: true };
    const metadata = { name: `with-${name}` };
    const { resource } = await sandbox.client.apply({ kind: 'Import', metadata, spec });
    return sandbox.client.wait(resource, { timeoutMs: 30_000 }).then((done) => done?.status.phase, String);
  };
  const pem = (key) => key.export({ type: 'pkcs8', format: 'pem' });
  expect(await listWith('good', pem(privateKey))).toBe('Completed');
  expect(seen.storageTokens).toContain('Bearer exchanged');
  const revoked = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey;
  expect(await listWith('revoked', pem(revoked))).toContain('Google refuses the key of reader@shop.example');
  expect(await listWith('garbled', 'not a key')).toContain('is not an RSA key');
});

test.concurrent('selftest passes through a kubeconfig, S3 and EC2', async ({ expect }) => {
  const { status, stdout } = await lullplane('selftest', '--source', 's3://dumps/shop/', '--karpenter', 'sandbox');
  process.stdout.write(stdout);
  expect(status, stdout).toBe(0);
  expect(stdout).toMatch(/^ok {4}ServiceGroup +ready +\d+\.\d s$/m);
  expect(stdout).toContain('17 checks passed, 0 failed, ');
});

test.concurrent('selftest names what fails, and still deletes it', async ({ expect }) => {
  const { status, stdout } = await lullplane('selftest', '--kinds', 'import', '--source', 's3://absent/');
  expect([status, stdout]).toEqual([1, expect.stringMatching(/FAIL +Import +ready .*absent.*\nok +Import +delete/)]);
});

test.concurrent("a DMCluster's two functions reach its master", async ({ expect }) => {
  const spec = { version: 'v8.5.7', master: { replicas: 1 } };
  const { resource } = await sandbox.client.apply({ kind: 'DMCluster', metadata: { name: 'one' }, spec });
  expect((await sandbox.client.wait(resource, WITHIN))?.status.master.leader?.name).toBe('one-dm-master-0');
});

test.concurrent('a Rollout delivers a Bundle to a cluster that is watched', async ({ expect }) => {
  const objects = [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'delivered' } }];
  const spec = {
    resources: [{ kind: 'Bundle', metadata: { name: 'delivered' }, spec: { objects } }],
    stages: [{ name: 'canary', clusterSelector: { matchLabels: { ring: 'canary' } } }],
  };
  const { resource } = await sandbox.client.apply({ kind: 'Rollout', metadata: { name: 'delivery' }, spec });
  expect((await sandbox.client.wait(resource, WITHIN))?.status.phase).toBe('Completed');
  await sandbox.client.wait({ kind: 'Cluster', name: 'sandbox' }, { ...WITHIN, for: { condition: 'Watching' } });
});

test.concurrent('a DMSource and a DMTask say that they wait for their DMCluster', async ({ expect }) => {
  const examples = readDocuments(readFileSync('examples/manifests/migration.yaml'), 'migration.yaml');
  for (const { value } of examples.filter(({ value: each }: any) => /^DM(Source|Task)$/.test(each.kind))) {
    const { resource } = await sandbox.client.apply(value as any);
    const goal = { ...WITHIN, for: { condition: 'Ready', status: 'False' } };
    expect((await sandbox.client.wait(resource, goal))?.status.phase).toBe('Pending');
  }
});

test.concurrent('images are pulled with plain pods', async ({ expect }) => {
  const spec = { images: ['web:1'], backend: 'pods' as const };
  const { resource } = await sandbox.client.apply({ kind: 'ImageListPullJob', metadata: { name: 'plain' }, spec });
  expect((await sandbox.client.wait(resource, WITHIN))?.status.phase).toBe('Succeeded');
});

test.concurrent('a Schedule keeps its timer in EventBridge Scheduler', async ({ expect }) => {
  const manifest = { kind: 'ImageListPullJob', metadata: { name: 'yearly' }, spec: { images: ['web:1'] } };
  const spec = { expression: 'cron(0 0 29 2 ? *)', manifest };
  const { resource } = await sandbox.client.apply({ kind: 'Schedule', metadata: { name: 'leap-day' }, spec });
  expect((await sandbox.client.wait(resource, WITHIN))?.status.phase).toBe('Scheduled');
});

test.concurrent('a command arrives from a FIFO topic, and from a rule with a message group', async ({ expect }) => {
  const script = `
import boto3, json, sys
queue, sns, events = sys.argv[1], boto3.client('sns'), boto3.client('events')
command = lambda id: json.dumps({'id': id, 'action': 'delete', 'cluster': 'sandbox', 'kind': 'Import', 'name': 'none'})
topic = sns.create_topic(Name='commands.fifo', Attributes={'FifoTopic': 'true', 'ContentBasedDeduplication': 'true'})['TopicArn']
sns.subscribe(TopicArn=topic, Protocol='sqs', Endpoint=queue)
sns.publish(TopicArn=topic, Message=command('from-sns'), MessageGroupId='none')
events.put_rule(Name='commands', EventPattern=json.dumps({'source': ['shop']}))
events.put_targets(Rule='commands', Targets=[{'Id': 'queue', 'Arn': queue, 'SqsParameters': {'MessageGroupId': 'shop'}}])
events.put_events(Entries=[{'Source': 'shop', 'DetailType': 'Command', 'Detail': command('from-a-rule')}])`;
  await succeed('python3', ['-c', script, (sandbox.client.outputs as any).CommandQueueArn], {
    env: sandbox.environment,
  });
  for (const id of ['from-sns', 'from-a-rule'])
    await expect.poll(async () => (await sandbox.client.outcome(id))?.result, SOON).toBe('Unchanged');
});

test('every function has run, with traces and without a fault, and selftest has left nothing', async ({ expect }) => {
  expect(logLines().filter((line) => /"level":"ERROR"|^\S+ failed:/.test(line))).toEqual([]);
  const { plan } = JSON.parse(readFileSync(join(directory, 'functions.json'), 'utf8'));
  const steps = Object.values<any>(plan.functions)
    .map(({ Handler }) => Handler.split('/').at(-2))
    .filter((name) => !['intake', 'sweep', 'publish-transitions', 'watch-clusters'].includes(name));
  expect(steps.filter((name) => !seen.spans.includes(`"name":"${name}"`))).toEqual([]);
  expect(logLines().some((line) => line.includes('"OverdueResources"'))).toBe(true);
  expect((await lullplane('get', 'all', '-A', '-o', 'name')).stdout).not.toContain('selftest');
});

test("a logged error's stack names the source", async ({ expect }) => {
  const QueueUrl = sandbox.client.outputs.CommandQueueUrl.replace('commands.fifo', 'run-action');
  const sqs = new SQSClient({ ...sandbox.aws, useQueueUrlAsEndpoint: false });
  await sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: 'not JSON' }));
  const line = readFileSync('lib/engine/actions/handler.ts', 'utf8')
    .split('\n')
    .findIndex((source) => source.includes('JSON.parse'));
  await expect
    .poll(() => logLines().find((logged) => logged.includes('cannot handle a message')), SOON)
    .toContain(`lib/engine/actions/handler.ts:${line + 1}:`);
});
