import { expect } from 'vitest';
import { BILLING_DUMP } from '../../../infra/sandbox/stand-ins/dm-task/seed.ts';
import { putFiles } from '../../../infra/sandbox/stand-ins/import/seed.ts';
import { json } from '../../../infra/testing/gateway.ts';
import { scenario } from '../../harness/scenario.ts';
import { putSecret } from '../import/fixtures.ts';
import {
  clusterOf,
  importingTaskOf,
  importOf,
  isStalled,
  prepare,
  problemsOf,
  readiness,
  sourceOf,
  TASK,
  taskOf,
  withSource,
} from './fixtures.ts';

async function stalledAs(world, target, reason) {
  const resource = await world.untilReason(target, reason);
  expect(isStalled(resource)).toBe(true);
  return readiness(resource).message;
}

scenario('no task is created from a dry run, a dump with no position, or one that was replaced', async (world) => {
  const { sent } = await withSource(world);
  const put = (metadata) => putFiles(world.aws, 'dumps', 'billing/', { metadata });
  await world.apply(importOf({ dryRun: true }, { name: 'trial' }));
  await world.apply(importingTaskOf({ sources: [{ name: 'billing-mysql', from: { importName: 'trial' } }] }));
  expect(await stalledAs(world, TASK, 'ImportUnusable')).toContain('dry run');

  await put('Started dump at: 2026-01-01 02:00:00\nFinished dump at: 2026-01-01 03:10:00\n');
  await world.apply(importOf());
  await world.apply(importingTaskOf());
  expect(await stalledAs(world, TASK, 'NoDumpPosition')).toContain(
    's3://dumps/billing/metadata gives no binlog position',
  );
  await put('x'.repeat(70_000));
  expect(await stalledAs(world, await world.tell('retry', TASK), 'DumpUnreadable')).toContain(
    'larger than 65536 bytes',
  );

  // The emulator's clock is the real one, which the scenario has left behind.
  await put(BILLING_DUMP.metadata);
  world.lambdas.interceptors.push(async ({ service }, forward) => {
    const reply: any = service === 's3' ? await forward() : undefined;
    return (
      reply && { ...reply, headers: { ...reply.headers, 'last-modified': new Date(Date.now() + 61_000).toUTCString() } }
    );
  });
  expect(await stalledAs(world, await world.tell('retry', TASK), 'DumpReplaced')).toContain(
    'after Import billing began',
  );
  expect(sent('/tasks')).toEqual([]);
  world.lambdas.interceptors.pop();
  await world.untilReady(await world.tell('retry', TASK));
});

const googleIdentity = {
  audience: '//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/aws',
};

scenario("a dump in Google's storage gives its position too", { cluster: { googleIdentity } }, async (world) => {
  await withSource(world);
  const files = Object.entries(BILLING_DUMP).map(([name, content]) => [`billing/${name}`, content]);
  world.standIns.lightning.gcs.set('dumps', Object.fromEntries(files));
  world.lambdas.interceptors.push(({ path }) => {
    const rest = path.split('/storage/v1/b/dumps/o')[1];
    if (rest?.startsWith('?'))
      return json({ items: files.map(([name, content]) => ({ name, size: `${content.length}` })) });
    if (rest === '/billing%2Fmetadata')
      return json({ size: '176', generation: '7', timeCreated: '2026-01-01T03:10:00Z' });
    return rest === '/billing%2Fmetadata?alt=media&generation=7'
      ? { status: 200, headers: {}, body: BILLING_DUMP.metadata }
      : undefined;
  });
  await world.apply(importOf({ source: { uri: 'gs://dumps/billing/' } }));
  const { status }: any = await world.untilReady(await world.apply(importingTaskOf()));
  expect(status.startPositions).toMatchObject([{ binlogName: 'binlog.000042', binlogPos: 1570 }]);
});

scenario('a DM older than v6.5 is refused, and is sent nothing', async (world) => {
  const { requests } = await prepare(world);
  expect(await problemsOf(world, clusterOf({ version: 'v6.1.7' }))).toEqual([
    expect.stringMatching(/^spec.openAPI: needs DM v6.5/),
  ]);
  await world.untilReady(
    await world.apply(clusterOf({ version: 'v6.1.7', openAPI: null, master: { config: 'openapi = true' } })),
  );
  const source = await world.apply(sourceOf());
  expect(await stalledAs(world, source, 'UnsupportedVersion')).toBe(
    'DMCluster dm runs DM v6.1.7, and v6.5 or later is needed',
  );
  expect(await stalledAs(world, await world.apply(taskOf()), 'WaitingForSource')).toContain('v6.1.7');
  for (const target of [TASK, source]) await world.untilGone(await world.tell('delete', target));
  expect(requests).toEqual([]);
});

const rules = {
  access: [{ databaseHosts: ['*.billing.example'] }],
  settings: { Import: { source: { credentialsSecretRef: { name: 'lent' } } } },
};

scenario(
  "a tenant names only the hosts of its rule, and none of the Cluster's keys",
  { cluster: rules },
  async (world) => {
    const { sent } = await prepare(world);
    expect(await problemsOf(world, sourceOf({ host: 'mysql.crm.example' }))).toEqual([
      expect.stringMatching(/^spec.host: .*databaseHosts/),
    ]);
    expect(await problemsOf(world, taskOf())).toEqual([expect.stringMatching(/^spec.target.host: .*databaseHosts/)]);
    await putSecret(world, 'lent', { secretAccessKey: 'only-for-imports' });
    await world.apply(clusterOf());
    await stalledAs(
      world,
      await world.apply(sourceOf({ passwordSecretRef: { name: 'lent', key: 'secretAccessKey' } })),
      'SecretRefused',
    );
    expect(sent('/sources')).toEqual([]);
  },
);
