// A Rollout of real ServiceGroups across three API servers, through the command line.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startSandbox } from '../../infra/sandbox/sandbox.ts';
import { kubeconfigFor } from '../../infra/sandbox/cluster/control-plane.ts';
import { storeKubeconfig } from '../../lib/client/clusters.ts';
import { Deployments } from '../../lib/kube/builtin.ts';
import { followPage } from '../harness/manual.ts';
import { BIN, run, scratchDirectory, succeed } from '../harness/shell.ts';

const SLOW = { timeout: 90_000, interval: 200 };
const ROLLOUT = { kind: 'Rollout', name: 'storefront' };
const example = readFileSync('examples/manifests/rollout.yaml', 'utf8');
let sandbox;

beforeAll(async () => void (sandbox = await startSandbox({ directory: scratchDirectory(), clusters: 3 })));
afterAll(() => sandbox?.stop());

const lullplane = (line: string, input = '') =>
  run(process.execPath, [BIN, ...line.split(' ')], { env: sandbox.environment, input });
const withTag = (tag) => example.replaceAll('storefront:1', `storefront:${tag}`);
const deployments = (): Promise<any[]> =>
  Promise.all(
    sandbox.fleet.map(({ plane }) =>
      plane.kube.get(Deployments, { namespace: 'services--storefront', name: 'storefront' }),
    ),
  );
const tags = async () => (await deployments()).map(({ spec }) => spec.template.spec.containers[0].image.split(':')[1]);

test('the guide to a fleet release prints what it shows', () =>
  followPage('docs/guides/fleet-release.md', {
    env: sandbox.environment,
    prelude: `lullplane() { '${process.execPath}' '${BIN}' "$@"; }`,
  }));

test('a good release completes in stage order, and each context shows its own cluster', async () => {
  const applied = await lullplane('apply -f - --wait', example);
  expect(applied).toMatchObject({ status: 0, stdout: expect.stringMatching(/canary \d\/1 → prod \d\/2/) });
  const moments = [];
  for (const { name: cluster } of sandbox.fleet) {
    const [pull, group] = await Promise.all([
      sandbox.client.get({ kind: 'ImageListPullJob', name: 'storefront-images', cluster }),
      sandbox.client.get({ kind: 'ServiceGroup', name: 'storefront', cluster }),
    ]);
    moments.push(
      pull.metadata.creationTimestamp,
      group.metadata.creationTimestamp,
      group.status.conditions[0].lastTransitionTime,
    );
  }
  expect(moments).toEqual(moments.toSorted());
  const shown = await succeed('kubectl', ['--context', 'sandbox-3', 'get', 'deployments', '-A', '-o', 'yaml'], {
    env: sandbox.environment,
  });
  expect(shown).toContain('value: sandbox-3');
});

test('a crashing release never reaches the second stage', async () => {
  const diff = await lullplane('diff -f -', withTag('crash'));
  expect(diff.stdout).toContain('~ ServiceGroup default/storefront on sandbox, sandbox-2, sandbox-3');
  const applied = await lullplane('apply -f - --wait', withTag('crash'));
  expect(applied).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/RolledBack.*sandbox: ServiceGroup default\/storefront/),
  });
  expect(await tags()).toEqual(['1', '1', '1']);
  expect((await deployments()).slice(1).map(({ metadata }) => metadata.generation)).toEqual([1, 1]);
  expect((await lullplane('rollback rollout storefront --wait')).status).toBe(0);
  const revisions = await lullplane('revisions rollout storefront');
  expect(revisions.stdout).toMatch(/\n1 .* yes .*\n2 .* no .*\n3 .* yes .*back to 1/);
});

test('a cluster that is down is skipped, and catches up', async () => {
  const { client, fleet } = sandbox;
  const cluster = { kind: 'Cluster', name: 'sandbox-2' };
  const connectBy = (kubeconfigSecret) => client.patch(cluster, { spec: { connection: { kubeconfigSecret } } });
  await storeKubeconfig(client, 'closed', kubeconfigFor('https://127.0.0.1:1', fleet[1].plane.tls.cert, 'token'));
  await connectBy('closed');
  await client.wait(cluster, { for: { phase: 'Unreachable' } });
  await lullplane('apply -f -', withTag(2));
  await expect
    .poll(async () => (await client.get(ROLLOUT)).status.heldUpBy, SLOW)
    .toMatchObject([{ cluster: 'sandbox-2', reason: 'ClusterUnreachable' }]);
  expect((await lullplane('skip rollout storefront sandbox-2 --wait')).status).toBe(0);
  expect(await tags()).toEqual(['2', '1', '2']);
  await connectBy('sandbox-2');
  await expect.poll(tags, SLOW).toEqual(['2', '2', '2']);
});

test("a tenant cannot reach another's namespace in any cluster", async () => {
  await sandbox.client.patch(
    { kind: 'Cluster', name: 'sandbox-3' },
    { spec: { access: [{ namespaces: ['default', 'services--*'] }] } },
  );
  const trespass = withTag(3).replace(
    '{ name: storefront-images }',
    '{ name: storefront-images, namespace: other-team }',
  );
  expect((await lullplane('apply -f - --wait', trespass)).stderr).toMatch(
    /InvalidChild: on cluster sandbox-3, spec\.resources\[0\].*other-team/,
  );
  expect(await sandbox.client.list({ cluster: '*', namespace: 'other-team', kind: 'ImageListPullJob' })).toEqual([]);
});

test('a set prunes what has left its files, and diff says so first', async () => {
  const pulls = (...names) =>
    names
      .map((name) => JSON.stringify({ kind: 'ImageListPullJob', metadata: { name }, spec: { images: ['redis:7'] } }))
      .join('\n---\n');
  await lullplane('apply -f - --set caches', pulls('a', 'b'));
  expect((await lullplane('diff -f - --set caches --prune', pulls('a'))).stdout).toContain(
    '- ImageListPullJob default/b',
  );
  expect((await lullplane('apply -f - --set caches --prune', '')).status).toBe(1);
  expect((await lullplane('apply -f - --set caches --prune --wait', pulls('a'))).stdout).toContain(
    'imagelistpulljob/b is gone',
  );
  expect((await lullplane('get pulls -l lullplane.io/set=caches -o name')).stdout).toBe('imagelistpulljob/a\n');
});
