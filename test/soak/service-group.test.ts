import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pMap from 'p-map';
import { expect } from 'vitest';
import { addNode } from '../../infra/sandbox/cluster/nodes.ts';
import { bundle } from '../../infra/toolchain/build.mjs';
import { limits } from '../../lib/api/limits.ts';
import { jsonBytes } from '../../lib/api/values.ts';
import { Pods } from '../../lib/kube/builtin.ts';
import { json } from '../harness/gateway.ts';
import { scenario } from '../harness/scenario.ts';
import { group, service } from '../scenario/service-group/fixtures.ts';

const MEMORY_MB = 256;
const NODES = 1000;
const PODS = 30_000;

const RUN_AND_MEASURE = `
  const { handler } = await import(process.argv[1]);
  await handler(JSON.parse(process.argv[2]), { functionName: 'soak', getRemainingTimeInMillis: () => 60000 });
  console.log((await import('node:fs')).readFileSync('/proc/self/status', 'utf8'));
  process.exit(0);`;

/**
 * Gives a function's next message to its real bundle, in a process of its own, and returns that process's peak resident
 * memory. The harness's own invocation is held at its first call meanwhile, and then finds the message spent.
 */
async function peakMegabytes(world, name, send) {
  const directory = join(world.plane.directory, name);
  await bundle(`functions/${name}.ts`, directory);
  const { lambdas } = world;
  const invoke = lambdas.invoke.bind(lambdas);
  let [event, peak, reads]: any[] = [];
  lambdas.invoke = (called, given) => ((event = called === name ? given : undefined), invoke(called, given));
  lambdas.interceptors.unshift(async () => {
    if (!event) return;
    const flags = [
      `--max-old-space-size=${Math.floor(0.85 * MEMORY_MB)}`,
      '--max-semi-space-size=12',
      '--input-type=module',
    ];
    const args = [...flags, '-e', RUN_AND_MEASURE, join(directory, 'index.mjs'), JSON.stringify(event)];
    [event, lambdas.invoke, lambdas.calls.length] = [undefined, invoke, 0];
    const { stdout } = await promisify(execFile)(process.execPath, args);
    reads = lambdas.calls.filter((call) => call.service === 'kube').length;
    peak = Number(/VmHWM:\s*(\d+)/.exec(stdout)?.[1]) / 1024;
  });
  await send();
  await world.until(() => peak);
  console.log(`${name}: ${Math.round(peak)} MB at most, over ${reads} Kubernetes requests`);
  expect(reads).toBeGreaterThan(5);
  return peak;
}

scenario(
  'a group of 100 services on 1,000 nodes fits the memory and item limits',
  { skip: process.platform !== 'linux' },
  async (world) => {
    const services = Array.from({ length: 100 }, (_, index) => service(`service-${index}`, { ports: [{ port: 80 }] }));
    const manifest = group(services, { serviceDiscoveryMode: 'GLOBAL' });
    const shop = { kind: 'ServiceGroup', name: 'shop' };
    const peaks = [await peakMegabytes(world, 'sync-service-group', () => world.apply(manifest))];
    await world.untilReady(shop);

    const labels = Object.fromEntries(
      Array.from({ length: 20 }, (_, index) => [`example.com/label-${index}`, 'value']),
    );
    await pMap(Array.from({ length: NODES - 3 }), (_, index) => addNode(world.kube, `node-${index}`, { labels }), {
      concurrency: 16,
    });
    peaks.push(
      await peakMegabytes(world, 'sync-service-group', () => world.patch(shop, { spec: { claimRetention: 'Delete' } })),
    );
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
    peaks.push(await peakMegabytes(world, 'sync-cluster', () => world.tell('reconcile', cluster)));
    const nodes: any[] = [...(await world.client.details(await world.get(cluster))).values()];
    expect(nodes).toHaveLength(NODES);
    expect(nodes.reduce((sum, { requests }) => sum + requests.cpu, 0)).toBe(PODS / 2);

    const largestItem = Math.max(...world.lambdas.database.stream.map(({ dynamodb }) => jsonBytes(dynamodb.NewImage)));
    console.log(`status: ${jsonBytes(resource.status)} bytes; largest item: ${largestItem} bytes`);
    expect(largestItem).toBeLessThan(400_000);
    expect(Math.max(...peaks)).toBeLessThan(MEMORY_MB);
  },
);
