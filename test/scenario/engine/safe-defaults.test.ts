// With default settings nothing is done twice, done to the wrong cluster, or left open.
import { expect, onTestFinished, vi } from 'vitest';
import { conditionOf, keyOf } from '../../../lib/api/resource.ts';
import { OWNER_LABEL } from '../../../lib/kube/marks.ts';
import { itemKeys } from '../../../lib/store/items.ts';
import { json, kubeError } from '../../harness/gateway.ts';
import { scenario } from '../../harness/scenario.ts';
import { Children, childrenOf, pullJob } from '../image-list-pull-job/fixtures.ts';

const cluster = { kind: 'Cluster', name: 'test' };
const standing = (spec = {}, metadata = {}) => pullJob({ completionPolicy: { type: 'Never' }, ...spec }, metadata);
const messageOf = ({ status }) => conditionOf(status, 'Ready')!.message;
const anImport = (spec = {}, name = 'once') => ({
  kind: 'Import',
  metadata: { name },
  spec: { clusterName: 'shop', source: { uri: 's3://dumps/shop/' }, ...spec },
});
const refusalOf = async (world, command) => JSON.stringify((await world.command(command)).problems ?? 'none');
const seeded = { cluster: { provider: { type: 'aws-free-tier', region: 'us-east-1' } } };

scenario('an expired Import is not run again by its file or its export, until it is deleted', seeded, async (world) => {
  await world.standIns.lightning.seed!();
  const manifest = anImport({ ttlSecondsAfterFinished: 60 });
  const once = await world.apply(manifest);
  const exported = await world.untilPhase(once, 'Completed');
  await world.untilGone(once);
  expect(await world.lambdas.database.table.get(itemKeys.resource(keyOf(once)))).not.toHaveProperty('ttl');

  for (const again of [manifest, anImport({ ttlSecondsAfterFinished: 5 })])
    expect(await world.command({ action: 'apply', manifest: again })).toMatchObject({ result: 'Unchanged' });
  expect(await world.client.wait(once, { uid: exported.metadata.uid, timeoutMs: 0 })).toBeUndefined();

  const edited = anImport({ ttlSecondsAfterFinished: 60, image: 'pingcap/tidb-lightning:v8.5.2' });
  expect(await refusalOf(world, { action: 'apply', manifest: edited })).toContain('delete that first');
  const other = anImport({ source: { uri: 's3://dumps/other/' } });
  expect((await world.command({ action: 'apply', manifest: other, preview: true })).answer.resource.action).toBe(
    'create',
  );

  expect((await world.command({ action: 'delete', ...once, preview: true })).answer.resource.action).toBe('delete');
  await world.tell('delete', once);
  expect(await refusalOf(world, { action: 'apply', manifest: exported })).toContain('remove status from the manifest');
  expect(world.standIns.lightning.tasks).toHaveLength(1);
  expect(await world.command({ action: 'apply', manifest })).toMatchObject({ result: 'Accepted', generation: 1 });
});

scenario("a schedule's dates are those of its zone, across a change of the clocks", async (world) => {
  const imageAt = async (time, timezone) => {
    const manifest = pullJob({ images: ['dump:{{yesterday}}_{{date}}_{{time}}'] });
    const { resource, problems } = await world.command({
      action: 'apply',
      manifest,
      schedule: { name: 'nightly', time, timezone },
    });
    return problems?.[0].path ?? (await world.get(resource)).spec.images[0];
  };
  expect(await imageAt('2027-03-28T00:30:00Z', 'Europe/Berlin')).toBe('dump:2027-03-27_2027-03-28_0130');
  expect(await imageAt('2027-03-28T23:30:00Z', 'Europe/Berlin')).toBe('dump:2027-03-28_2027-03-29_0130');
  expect(await imageAt('2027-03-28T22:00:00Z', 'Europe/Berlin')).toBe('dump:2027-03-28_2027-03-29_0000');
  expect(await imageAt('2027-03-28T23:30:00Z', undefined)).toBe('dump:2027-03-27_2027-03-28_2330');
  expect(await imageAt('2027-03-28T23:30:00Z', 'Europe/Berln')).toBe('schedule.timezone');
});

scenario(
  'a Cluster that leads to another Kubernetes cluster changes nothing until an admin confirms',
  async (world) => {
    const job = await world.apply(standing());
    await world.untilReady(job);
    let system: any = json({ metadata: { uid: 'another' } });
    world.lambdas.interceptors.push(({ path }) => (path.endsWith('/namespaces/kube-system') ? system : undefined));
    world.lambdas.secrets.set('lullplane-sandbox/clusters/other', [...world.lambdas.secrets.values()][0]);
    world.lambdas.calls.length = 0;

    await world.client.send([{ action: 'delete', ...job }]);
    await world.client.send([
      { action: 'patch', ...cluster, patch: { spec: { connection: { kubeconfigSecret: 'other' } } } },
    ]);
    await world.untilReason(cluster, 'ClusterReplaced');
    await world.untilGone(await world.tell('delete', cluster, { orphan: true }));
    await world.apply({
      kind: 'Cluster',
      metadata: { name: 'test' },
      spec: { connection: { kubeconfigSecret: 'other' } },
    });
    await world.tell('retry', cluster, { confirm: 'yes' });
    await world.advance(700);
    const [word] = messageOf(await world.untilReason(cluster, 'ClusterReplaced'))
      .split(' ')
      .slice(-1);
    expect(messageOf(await world.get(job))).toContain('leads to another Kubernetes cluster');
    expect(world.kubeWrites()).toEqual([]);

    await world.untilReady(await world.tell('retry', cluster, { confirm: word }));
    await world.untilGone(job, { seconds: 10 });

    // Without the right to read kube-system, the certificate authority tells.
    await world.untilReady(await world.apply(standing()));
    system = kubeError(403, 'forbidden');
    await world.untilReady(await world.tell('retry', cluster));
    const config = JSON.parse(world.lambdas.secrets.get('lullplane-sandbox/clusters/other')!);
    config.clusters[0].cluster['certificate-authority-data'] = btoa(`${world.plane.tls.cert}\n`);
    world.lambdas.secrets.set('lullplane-sandbox/clusters/other', JSON.stringify(config));
    await world.untilReason(cluster, 'ClusterReplaced', { seconds: 4000 });
  },
);

scenario("a step notices another cluster behind its credential before the Cluster's own step has", async (world) => {
  const job = await world.apply(standing());
  await world.untilReady(job);
  const replies = [kubeError(401, 'Unauthorized')];
  world.lambdas.interceptors.push(({ service, path }) => {
    if (service !== 'kube') return undefined;
    return replies.pop() ?? (path.endsWith('/kube-system') ? json({ metadata: { uid: 'another' } }) : undefined);
  });
  await world.untilReason(await world.tell('delete', job), 'ClusterUnreachable', { seconds: 1 });
  await world.untilReason(cluster, 'ClusterReplaced', { seconds: 1 });
  expect(await childrenOf(world)).toHaveLength(2);
});

scenario('a stack that is attached to an existing table changes nothing until an admin resumes it', async (world) => {
  vi.stubEnv('LULLPLANE_ATTACHMENT', 'a new stack, and a restored table');
  onTestFinished(() => void vi.unstubAllEnvs());
  const job = await world.apply(pullJob());
  await world.untilReason(job, 'ClusterPaused');
  await world.patch(cluster, { spec: { paused: false, resyncSeconds: 200 } });
  expect(messageOf(await world.untilReason(cluster, 'AwaitingResume'))).toContain('lullplane cluster resume test');
  expect(world.kubeWrites()).toEqual([]);

  await world.tell('retry', cluster, { confirm: 'resume' });
  await world.untilReady(job, { seconds: 30 });
});

scenario("deletion stalls on an object that lost its label, and spares a user's copy of one", async (world) => {
  const job = await world.apply(standing());
  await world.untilReady(job);
  const [{ metadata, spec }] = await childrenOf(world);
  await world.kube.json({
    method: 'POST',
    path: `/apis/${Children.apiVersion}/namespaces/default/${Children.plural}`,
    query: { fieldManager: 'kubectl-create' },
    body: {
      apiVersion: Children.apiVersion,
      kind: Children.kind,
      metadata: { name: 'backup', labels: metadata.labels, annotations: metadata.annotations },
      spec,
    },
  });
  const label = (value) => world.kube.patch(Children, metadata, { metadata: { labels: { [OWNER_LABEL]: value } } });
  await label(null);

  expect(messageOf(await world.untilReason(await world.tell('delete', job), 'ObjectsLeft'))).toContain(metadata.name);
  await label(metadata.labels[OWNER_LABEL]);
  await world.untilGone(job);
  expect((await childrenOf(world)).map((child) => child.metadata.name)).toEqual(['backup']);
});

scenario('of two resources that adopt one object, the earlier gives way and says so', async (world) => {
  const manifest = {
    kind: 'ServiceGroup',
    metadata: { name: 'web', annotations: { 'lullplane.io/adopt': 'true' } },
    spec: { services: [{ name: 'web', image: 'web:1', resources: { cpu: 0.1, mem: 64 } }] },
  };
  const first = await world.apply(manifest);
  await world.untilReady(first);
  await world.apply({
    kind: 'Cluster',
    metadata: { name: 'twin' },
    spec: { connection: { kubeconfigSecret: 'test' } },
  });
  const { resource: second } = await world.command({ action: 'apply', cluster: 'twin', manifest });
  await world.untilReady(second);

  expect(messageOf(await world.untilReason(first, 'Conflict'))).toContain('was adopted by');
  await world.advance(310);
  world.lambdas.calls.length = 0;
  await world.advance(620);
  expect(world.kubeWrites().filter((write) => write.includes('deployments'))).toHaveLength(0);
});

scenario('without rules, only the roles and service accounts that an admin named are taken', async (world) => {
  const role = 'arn:aws:iam::111122223333:role/dumps';
  const applyOf = (spec, name = 'borrowed') => ({
    action: 'apply',
    manifest: anImport({ dryRun: true, ...spec }, name),
  });
  const withRole = { source: { uri: 's3://dumps/shop/', roleArn: role } };
  const endpoint = { uri: 's3://dumps/shop/', endpoint: 'http://127.0.0.1:1', credentialsSecretRef: { name: 'own' } };
  await world.patch(cluster, { spec: { paused: true } });
  expect(await refusalOf(world, applyOf(withRole))).toContain('access[].sourceRoles');
  expect(await refusalOf(world, applyOf({ source: endpoint }))).toContain('access[].sourceEndpoints');
  expect(await refusalOf(world, applyOf({ serviceAccountName: 'importer' }))).toContain('podPolicy.serviceAccounts');

  const Import = { source: { roleArn: role }, serviceAccountName: 'importer' };
  await world.patch(cluster, { spec: { settings: { Import } } });
  expect(await refusalOf(world, applyOf({ ...withRole, serviceAccountName: 'importer' }))).toBe('"none"');
});

scenario("an apply that would drop a Cluster's rules is refused", { cluster: { access: [{}] } }, async (world) => {
  const applyOf = (spec) => ({
    action: 'apply',
    manifest: {
      kind: 'Cluster',
      metadata: { name: 'test' },
      spec: { connection: { kubeconfigSecret: 'test' }, ...spec },
    },
  });
  await world.command(applyOf({ access: [{ namespaces: ['shop'] }] }));
  expect(await refusalOf(world, applyOf({}))).toMatch(/spec.access.*would drop the Cluster's rules/);
  await world.untilGone(await world.tell('delete', cluster, { orphan: true }));
  expect(await world.lambdas.database.table.get(itemKeys.resource('test/Cluster//test'))).not.toHaveProperty('ttl');
  expect(await refusalOf(world, applyOf({}))).toContain('were under its rules');
  expect(await refusalOf(world, applyOf({ access: [{}] }))).toBe('"none"');
});

scenario('what already runs beyond the defaults is reported, and can still be scaled', async (world) => {
  await world.patch(cluster, { spec: { podPolicy: { serviceAccounts: ['dm'] } } });
  await world.kube.json({
    method: 'POST',
    path: '/api/v1/namespaces/default/serviceaccounts',
    body: { metadata: { name: 'dm' } },
  });
  const master = { replicas: 1, serviceAccount: 'dm' };
  const dm = await world.apply({
    kind: 'DMCluster',
    metadata: { name: 'old' },
    spec: { version: 'v8.5.7', master, worker: { replicas: 0 } },
  });
  await world.patch(cluster, { spec: { podPolicy: { serviceAccounts: null } } });

  const { status } = await world.untilReady(await world.patch(dm, { spec: { worker: { replicas: 1 } } }));
  expect(conditionOf(status, 'PolicyExceeded')?.message).toContain('service account "dm"');
  const patch = { spec: { master: { serviceAccount: 'admin' } } };
  expect(await refusalOf(world, { action: 'patch', ...dm, patch })).toContain('podPolicy.serviceAccounts');
});
