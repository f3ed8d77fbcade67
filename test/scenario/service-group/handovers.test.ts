// Claims, replicas and runs that pass from one workload, group or version to the next.
import { expect } from 'vitest';
import { CronJobs, Deployments, Jobs, Pods, StatefulSets } from '../../../lib/kube/builtin.ts';
import { pathOf } from '../../../lib/kube/types.ts';
import { scenario } from '../../harness/scenario.ts';
import { autoscale, change, group, namesOf, OWN, podsOf, resync, service } from './fixtures.ts';

const volumes = [{ name: 'data', mountPath: '/data', size: '1Gi' }];
const seed = (fields) => service('seed', { workload: 'Job', ...fields });

for (const [workload, others] of [
  ['Stateful', []],
  ['Replicated', [seed({ depends: ['pg'] })]],
] as const)
  scenario(`a removed ${workload} service stops before another gets its claim`, async (world) => {
    await world.untilReady(await world.apply(group([service('db', { workload, volumes })])));
    const [pod] = await world.kube.list(Pods);
    const { persistentVolumeClaim } = pod.spec.volumes.find((volume) => volume.persistentVolumeClaim);
    const pg = service('pg', { volumes: [{ name: 'data', mountPath: '/data', persistentVolumeClaim }] });
    await world.untilReady(await world.apply(group([pg, ...others])));
    expect(world.kubeWrites().join('\n')).toMatch(/DELETE.*(deployments|statefulsets)\/db[^]*deployments\/pg/);
  });

scenario('a StatefulSet rolls again once its strategy is taken away', async (world) => {
  const shop = await world.apply(group([service('db', { workload: 'Stateful' })]));
  await world.untilReady(shop);
  for (const strategy of [{ type: 'OnDelete' }, null])
    await world.untilReady(await change(world, shop, { name: 'db', strategy }));
  expect((await world.kube.list(StatefulSets))[0].spec.updateStrategy.type).toBe('RollingUpdate');
});

scenario("an adoption keeps an autoscaler's replicas, and their pods", async (world) => {
  const shop = await world.apply(group([service('web', { scale: 'external', restartId: 'once' })]));
  await world.untilReady(shop);
  await autoscale(world, `${OWN}/deployments/web`, 3);
  await world.settle();
  const pods = await podsOf(world, 'web');
  await world.untilGone(await world.tell('delete', shop, { orphan: true }));
  const annotations = { 'lullplane.io/adopt': 'true' };
  await world.untilReady(await world.apply(group([service('web', { scale: 'external' })], {}, { annotations })));
  expect([(await world.kube.list(Deployments))[0].spec.replicas, await podsOf(world, 'web')]).toEqual([3, pods]);
});

scenario('an autoscaler that scales a new group up finds the claims of the last', async (world) => {
  const manifest = group([service('db', { workload: 'Stateful', scale: 'external', volumes })]);
  for (const _life of [1, 2]) {
    const shop = await world.apply(manifest);
    await world.untilReady(shop);
    await autoscale(world, `${OWN}/statefulsets/db`, 2);
    await world.settle();
    expect((await resync(world, shop)).status.services).toMatchObject([{ readyReplicas: 2 }]);
    await world.untilGone(await world.tell('delete', shop));
  }
});

scenario('a Job that migrates in an init container is left to end', async (world) => {
  const shop = await world.apply(group([seed({ init: [{ name: 'migrate', image: 'migrate:unready' }] })]));
  await world.untilReason(shop, 'JobRunning');
  await world.settle();
  const pods = await podsOf(world, 'seed');
  await world.untilReason(await change(world, shop, { name: 'seed', image: 'seed:2' }), 'WaitingForEarlierRun');
  await world.advance(5);
  expect(await podsOf(world, 'seed')).toEqual(pods);
});

scenario('a retry while a Job runs does not run it again when it fails', async (world) => {
  const shop = await world.apply(group([seed({ image: 'seed:unready' })]));
  await world.untilReason(shop, 'JobRunning');
  await world.tell('retry', shop);
  await world.advance(2);
  const [{ metadata }] = await world.kube.list(Pods);
  world.cluster.find(metadata).exit(1);
  await world.untilReason(shop, 'JobFailed');
  await world.advance(5);
  expect(await podsOf(world, 'seed')).toEqual([metadata.uid]);
});

scenario("a CronJob's run that cannot start is reported, and goes once the image is mended", async (world) => {
  const report = service('report', { workload: 'CronJob', schedule: '0 0 29 2 *', image: 'report:missing' });
  const shop = await world.apply(group([report]));
  await world.untilReady(shop);
  const [{ metadata, spec }] = await world.kube.list(CronJobs);
  const owner = { apiVersion: 'batch/v1', kind: 'CronJob', name: metadata.name, uid: metadata.uid, controller: true };
  const run = await world.kube.create(Jobs, {
    metadata: { namespace: OWN, name: 'report-1', ownerReferences: [owner] },
    spec: spec.jobTemplate.spec,
  });
  await world.kube.json({
    method: 'PATCH',
    path: `${pathOf(CronJobs, metadata)}/status`,
    contentType: 'application/merge-patch+json',
    body: { status: { active: [{ kind: 'Job', namespace: OWN, name: 'report-1', uid: run.metadata.uid }] } },
  });
  await world.settle();
  await world.untilReason(await world.tell('reconcile', shop), 'ImagePullFailed');
  expect(await namesOf(world, Jobs, OWN)).toEqual(['report-1']);
  await world.untilReady(await change(world, shop, { name: 'report', image: 'report:2' }));
  expect(await namesOf(world, Jobs, OWN)).toEqual([]);
});
