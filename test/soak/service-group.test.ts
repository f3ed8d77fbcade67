import pMap from 'p-map';
import { expect } from 'vitest';
import { addNode } from '../../infra/sandbox/cluster/nodes.ts';
import { limits } from '../../lib/api/limits.ts';
import { jsonBytes } from '../../lib/api/values.ts';
import { Pods } from '../../lib/kube/builtin.ts';
import { runApart } from '../harness/apart.ts';
import { json } from '../harness/gateway.ts';
import { scenario } from '../harness/scenario.ts';
import { group, service } from '../scenario/service-group/fixtures.ts';

const NODES = 1000;
const PODS = 30_000;

scenario('a group of 100 services on 1,000 nodes fits the memory and item limits', async (world) => {
  const services = Array.from({ length: 100 }, (_, index) => service(`service-${index}`, { ports: [{ port: 80 }] }));
  const manifest = group(services, { serviceDiscoveryMode: 'GLOBAL' });
  const shop = { kind: 'ServiceGroup', name: 'shop' };
  const checkMemory = runApart(world, ['sync-service-group', 'sync-cluster']);
  await world.apply(manifest);
  await world.untilReady(shop);

  const labels = Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`example.com/label-${index}`, 'value']));
  await pMap(Array.from({ length: NODES - 3 }), (_, index) => addNode(world.kube, `node-${index}`, { labels }), {
    concurrency: 16,
  });
  await world.patch(shop, { spec: { claimRetention: 'Delete' } });
  const resource = await world.untilReady(shop);
  expect(resource.status.services).toHaveLength(100);
  expect(jsonBytes(resource.status)).toBeLessThan(limits.statusBytes);

  // So many real pods would take the control plane hours here, so their list is made of copies of one.
  const [pod]: any[] = await world.kube.list(Pods);
  const containers = [{ ...pod.spec.containers[0], env: pod.spec.containers[0].env.slice(0, 40) }];
  world.lambdas.interceptors.push(({ caller, path }) => {
    if (caller !== 'sync-cluster' || !path.startsWith('/api/v1/pods')) return undefined;
    const start = Number(/continue=(\d+)/.exec(path)?.[1] ?? 0);
    const items = Array.from({ length: 250 }, (_, index) => ({
      ...pod,
      spec: { ...pod.spec, containers, nodeName: `node-${(start + index) % 500}` },
    }));
    return json({ items, metadata: { continue: start + 250 < PODS ? String(start + 250) : undefined } });
  });
  const cluster = { kind: 'Cluster', name: 'test' };
  await world.tell('reconcile', cluster);
  await world.drain();
  const nodes: any[] = [...(await world.client.details(await world.get(cluster))).values()];
  expect(nodes).toHaveLength(NODES);
  expect(nodes.reduce((sum, { requests }) => sum + requests.cpu, 0)).toBe(PODS / 2);

  const largestItem = Math.max(...world.lambdas.database.stream.map(({ dynamodb }) => jsonBytes(dynamodb.NewImage)));
  console.log(`status: ${jsonBytes(resource.status)} bytes; largest item: ${largestItem} bytes`);
  expect(largestItem).toBeLessThan(400_000);
  checkMemory();
});
