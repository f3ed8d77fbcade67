import { expect } from 'vitest';
import { kubeconfigFor } from '../../../infra/sandbox/cluster/control-plane.ts';
import { grant } from '../../../infra/sandbox/clusters.ts';
import { rbacObjects, rulesOf } from '../../../lib/cluster/rbac.ts';
import { kinds } from '../../../lib/kinds/index.ts';
import { kubeError } from '../../harness/gateway.ts';
import { scenario } from '../../harness/scenario.ts';
import { childrenOf, pullJob } from '../image-list-pull-job/fixtures.ts';

const cluster = { kind: 'Cluster', name: 'test' };
const SECRET = 'lullplane-sandbox/clusters/test';

scenario(
  "an unreachable cluster's resources say so, stop dialling, delete nothing, and recover with it",
  async (world) => {
    expect((await world.get(cluster)).status.version).toMatch(/^v1\.\d+/);
    const job = await world.apply(pullJob({ completionPolicy: { type: 'Never' } }));
    await world.untilReady(job);

    world.clusterIsUp = false;
    await world.patch(job, { spec: { images: ['postgres'] } });
    const { status } = await world.untilReason(job, 'ClusterUnreachable');
    expect(status).toMatchObject({
      succeeded: 2,
      conditions: [{ type: 'Ready', status: 'Unknown' }, { type: 'Reconciling' }],
    });
    await world.untilPhase(cluster, 'Unreachable', { seconds: 1 });
    world.lambdas.calls.length = 0;
    await world.advance(1200);
    expect(
      new Set(world.lambdas.calls.filter(({ service }) => service === 'kube').map(({ caller }) => caller)),
    ).toEqual(new Set(['sync-cluster']));
    expect(await childrenOf(world)).toHaveLength(2);

    world.clusterIsUp = true;
    await world.untilReady(job, { seconds: 45 });
    expect(await childrenOf(world)).toMatchObject([{ spec: { image: 'postgres' } }]);
  },
);

scenario('a paused cluster is looked at but not changed, and unpausing wakes its resources', async (world) => {
  const running = await world.apply(pullJob());
  await world.untilPhase(running, 'Running');
  await world.patch(cluster, { spec: { paused: true } });
  world.lambdas.calls.length = 0;

  const held = await world.apply(pullJob({}, { name: 'held' }));
  await world.untilReason(held, 'ClusterPaused');
  await world.untilPhase(running, 'Succeeded');
  await world.untilReason(await world.tell('delete', running), 'ClusterPaused');
  expect(world.kubeWrites()).toEqual([]);

  await world.patch(cluster, { spec: { paused: false } });
  await world.untilReady(held, { seconds: 20 });
  await world.untilGone(running, { seconds: 5 });
});

scenario('a Cluster with resources is deleted only with orphan, and they then say what is missing', async (world) => {
  const job = await world.apply(pullJob({ completionPolicy: { type: 'Never' } }));
  await world.untilReady(job);
  expect((await world.command({ action: 'delete', ...cluster })).problems[0].message).toContain(
    'still has 1 resource, such as ImageListPullJob default/warm',
  );

  await world.untilGone(await world.tell('delete', cluster, { orphan: true }));
  await world.untilReason(job, 'ClusterNotFound');
  expect((await world.command({ action: 'delete', ...job, orphan: true }, 'AROASTRANGER')).result).toBe('Rejected');
  await world.untilGone(await world.tell('delete', job, { orphan: true }));
});

scenario('a deletion that a stale index let through waits for the resources, and takes no new ones', async (world) => {
  const job = await world.apply(pullJob());
  world.lambdas.interceptors.push(({ caller, operation }) =>
    caller === 'intake' && operation === 'Query' ? { status: 200, headers: {}, body: '{"Items":[]}' } : undefined,
  );
  await world.untilReason(await world.tell('delete', cluster), 'ResourcesRemain');
  await expect(world.apply(pullJob({}, { name: 'new' }))).rejects.toThrow('is being deleted');
  await world.untilGone(await world.tell('delete', job));
  await world.untilGone(cluster);
});

scenario('a 401 reads the credential again, once', async (world) => {
  const accepted = ['Bearer rotated'];
  world.lambdas.interceptors.push(({ service, headers }) =>
    service === 'kube' && !accepted.includes(headers.authorization!) ? kubeError(401, 'Unauthorized') : undefined,
  );
  world.lambdas.secrets.set(SECRET, kubeconfigFor(world.plane.gateway.kubeUrl, world.plane.tls.cert, 'rotated'));
  const job = await world.apply(pullJob());
  await world.untilReady(job);
  expect(world.transitions(job).map(({ reason }) => reason)).not.toContain('ClusterUnreachable');

  accepted.pop();
  world.lambdas.calls.length = 0;
  await world.untilPhase(await world.tell('reconcile', cluster), 'Unreachable');
  expect(world.lambdas.calls.filter(({ service }) => service === 'kube')).toHaveLength(2);
  expect(JSON.stringify([await world.lambdas.database.items(), world.lambdas.logs, world.lambdas.events])).not.toMatch(
    /rotated|the-cluster-token/,
  );
});

scenario(
  "a kubeconfig outside the stack's prefix cannot be named, and a missing or commanding one is explained",
  async (world) => {
    const register = (name, kubeconfigSecret) =>
      world.command({
        action: 'apply',
        manifest: { kind: 'Cluster', metadata: { name }, spec: { connection: { kubeconfigSecret } } },
      });
    const explanation = async (name) =>
      (await world.untilPhase((await register(name, name)).resource, 'Unreachable')).status.conditions[0].message;
    const config = JSON.parse(world.lambdas.secrets.get(SECRET)!);
    config.users[0].user = { exec: { command: 'true' } };
    world.lambdas.secrets.set('lullplane-sandbox/clusters/commanding', JSON.stringify(config));

    expect(
      (await register('arn', 'arn:aws:secretsmanager:us-east-1:123456789012:secret:payroll')).problems,
    ).toMatchObject([{ path: 'spec.connection.kubeconfigSecret' }]);
    expect(await explanation('absent')).toContain('cannot read the secret lullplane-sandbox/clusters/absent');
    expect(await explanation('commanding')).toContain('exec runs a command, which is refused');
  },
);

scenario(
  'the printed RBAC for one kind and namespace is enough there, and diagnosis names what it lacks elsewhere',
  { namespaces: ['shop'] },
  async (world) => {
    const rules = kinds.filter(({ kind }) => kind === 'Cluster' || kind === 'ImageListPullJob').flatMap(rulesOf);
    await grant(world.kube, rbacObjects(rules, { subject: { kind: 'User', name: 'confined' }, namespaces: ['shop'] }));
    world.lambdas.kubeUser = 'confined';
    const diagnose = async (namespaces) => {
      await world.patch(cluster, { spec: { access: [{ namespaces, kinds: ['ImageListPullJob'] }] } });
      const { answer } = await world.command({ action: 'diagnose', ...cluster });
      return answer.findings.find(({ check }) => check === 'permissions for ImageListPullJob');
    };

    expect(await diagnose(['shop'])).toMatchObject({ result: 'ok' });
    await world.untilReady(await world.apply(pullJob({}, { namespace: 'shop' })));
    expect(await diagnose(['shop', 'default'])).toMatchObject({
      result: 'failed',
      message: expect.stringContaining('imagepulljobs.apps.kruise.io in default'),
      fix: expect.stringContaining('lullplane cluster rbac --kinds ImageListPullJob'),
    });
    await world.untilReason(await world.apply(pullJob()), 'Forbidden');
  },
);
