import { expect } from 'vitest';
import { afterEveryNewWrite } from '../../../infra/testing/kills.ts';
import { scenario } from '../../harness/scenario.ts';
import { importOf, prepare, putSecret, serveListing, untilReleased } from './fixtures.ts';

scenario('a long listing goes on across invocations, and counts each file once however they die', async (world) => {
  serveListing(world, { tables: 30, filesPerTable: 4, pageSize: 2 });
  world.lambdas.killer = afterEveryNewWrite();
  const target = await world.apply(importOf({ dryRun: true }));
  expect((await untilReleased(world, target)).precheck).toMatchObject({ tables: 30, files: 120, bytes: 120 * 2 ** 20 });
  expect(world.transitions(target).map(({ reason }) => reason)).toContain('Prechecking');
  expect(world.lambdas.kills).toBeGreaterThan(2);
});

scenario('a bucket in another region is followed there', async (world) => {
  world.lambdas.interceptors.push(({ service, headers }) =>
    service === 's3' && !headers.authorization?.includes('/eu-west-1/')
      ? {
          status: 301,
          headers: { 'x-amz-bucket-region': 'eu-west-1' },
          body: '<Error><Code>PermanentRedirect</Code></Error>',
        }
      : undefined,
  );
  serveListing(world, { tables: 1, filesPerTable: 1 });
  expect((await untilReleased(world, await world.apply(importOf({ dryRun: true })))).precheck.region).toBe('eu-west-1');
});

scenario('another store is given no region that it has not named', async (world) => {
  const lightning = Object.assign(await prepare(world), { secondsPerTask: 1 });
  await putSecret(world, 'keys', { accessKeyId: 'TENANTKEYID', secretAccessKey: 'key' });
  const endpoint = world.plane.gateway.awsUrl;
  const spec = {
    provider: { type: 'aws-shared-tier', region: 'eu-west-1' },
    settings: { Import: { source: { endpoint } } },
  };
  await world.untilReady(await world.patch({ kind: 'Cluster', name: 'test' }, { spec }));
  const target = await world.apply(importOf({ source: { credentialsSecretRef: { name: 'keys' } } }));
  expect((await untilReleased(world, target)).phase).toBe('Completed');
  expect(lightning.tasks[0].mydumper['data-source-dir']).not.toContain('region');
});
