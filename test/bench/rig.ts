// The built bundles, an emulator and a real API server, with nothing simulated that would use the two cores.
import { readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { ROOT } from '../../infra/root.ts';
import { startEmulator } from '../../infra/sandbox/aws/emulator.ts';
import { followStream } from '../../infra/sandbox/aws/stream.ts';
import { emulatorEnvironment, emulatorSettings, startMoto } from '../../infra/sandbox/aws/moto.ts';
import { provision } from '../../infra/sandbox/aws/provision.ts';
import { kubeconfigFor } from '../../infra/sandbox/cluster/control-plane.ts';
import { hostStarter, STACK } from '../../infra/sandbox/sandbox.ts';
import { storeKubeconfig } from '../../lib/client/clusters.ts';
import { Lullplane, parseStreamRecord } from '../../lib/client/index.ts';
import { objectType, pathOf } from '../../lib/kube/types.ts';
import { tableOf } from '../../lib/client/stack.ts';

export const Children = objectType('apps.kruise.io/v1alpha1', 'ImagePullJob');

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Of the processes whose command line contains `marker`, and matches `program`. */
export function cpuSeconds(marker: string, program = /^/): number {
  const ticksOf = (pid) => {
    try {
      const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
      const command = readFileSync(`/proc/${pid}/cmdline`, 'utf8');
      return command.includes(marker) && program.test(command) ? Number(fields[11]) + Number(fields[12]) : 0;
    } catch {
      return 0;
    }
  };
  return (
    readdirSync('/proc')
      .filter((pid) => /^\d+$/.test(pid))
      .reduce((sum, pid) => sum + ticksOf(pid), 0) / 100
  );
}

export async function startStack(processes, plane, emulator: 'moto' | 'fast', { watch = true, without = '' } = {}) {
  const before = new Set(processes.running());
  const template = JSON.parse(readFileSync(join(ROOT, 'dist/template.json'), 'utf8'));
  const endpoint = await (emulator === 'moto'
    ? startMoto(processes)
    : startEmulator(processes, template, { takesCommands: true }));
  const { outputs, plan } = await provision(template, STACK, emulatorSettings(endpoint));
  const { port } = new URL(endpoint);
  const mappings = plan.mappings.filter(({ EventSourceArn }) => !EventSourceArn.endsWith(`${STACK}-${without}`));
  hostStarter(processes, { plan: { ...plan, mappings }, root: ROOT, allowedHosts: [] }, endpoint)();

  const client = new Lullplane(outputs, { stack: STACK, cluster: 'bench', aws: emulatorSettings(endpoint) });
  const register = async (name: string, server = plane.server) => {
    await storeKubeconfig(client, name, kubeconfigFor(server, plane.tls.cert, plane.tokens.admin));
    const { resource } = await client.apply({
      kind: 'Cluster',
      metadata: { name },
      spec: { connection: { kubeconfigSecret: name }, watch },
    });
    await client.wait(resource);
  };
  await register('bench');
  const stream = followStream(outputs.TableStreamArn, emulatorSettings(endpoint), 1000);
  return {
    client,
    /** Returns once a stream consumer has heard that each of these lists has ended. With no node to pull on, ours calls that a failure. */
    async untilFinished(lists: any[]) {
      const left = new Set(lists.map(({ metadata }) => metadata.name));
      const end = performance.now() + 120_000;
      while (left.size > 0 && performance.now() < end)
        for (const { resource, to } of ((await stream.next()).value as unknown[]).flatMap(parseStreamRecord))
          if (to === 'Succeeded' || to === 'Failed') left.delete(resource.name);
      if (left.size > 0) throw new Error(`${left.size} lists did not end`);
    },
    /** A type is watched within three seconds of a resource first needing it. */
    async watchChildren() {
      const { resource } = await client.apply(imageList(10, 'Never') as any);
      await client.wait(resource, { for: { phase: 'Running' }, failOnStall: false });
      await sleep(4000);
    },
    register,
    table: tableOf(outputs, emulatorSettings(endpoint)),
    environment: { ...emulatorEnvironment(endpoint), ...Object.values(plan.functions)[0].Environment.Variables },
    cpu: () => ({
      functions: cpuSeconds(join(processes.directory, 'functions.json')),
      emulator: cpuSeconds(emulator === 'moto' ? `\0${port}\0` : `"port":${port},`),
    }),
    /** Forgets every job, so that none is polled during the next run. */
    async forgetJobs() {
      const jobs = await client.list({ kind: 'ImageListPullJob', cluster: '*' });
      await client.execute(
        jobs.map(({ kind, metadata: { cluster, name } }) => ({ action: 'delete', cluster, kind, name, orphan: true })),
        { timeoutMs: 300_000 },
      );
      while ((await client.list({ kind: 'ImageListPullJob', cluster: '*' })).length > 0) await sleep(500);
    },
    stop: () =>
      Promise.all(
        processes
          .running()
          .filter((started) => !before.has(started))
          .map((started) => started.stop()),
      ),
  };
}

/** Begins to watch, and returns the way to wait until `count` events have passed `counts`. */
export async function watchFor(
  plane,
  type,
  count: number,
  counts: (event: string) => boolean,
  accept = 'application/json',
) {
  const { resourceVersion } = (await plane.kube.json({ path: pathOf(type), query: { limit: 1 } })).metadata;
  const { url, options } = await plane.kube.connection.address(
    `${pathOf(type)}?watch=true&timeoutSeconds=180&resourceVersion=${resourceVersion}`,
  );
  const response: any = await new Promise((resolve, reject) =>
    request(url, { ...options, headers: { ...options.headers, accept } }, resolve)
      .on('error', reject)
      .end(),
  );
  return async () => {
    let seen = 0;
    for await (const line of createInterface(response)) if (counts(line) && (seen += 1) === count) break;
    response.destroy();
    if (seen < count) throw new Error(`only ${seen} of ${count} events came`);
  };
}

/** Milliseconds from the start of `submit` until the API server has announced `count` new children. */
export async function timeToChildren(
  plane,
  count: number,
  submit: () => Promise<unknown>,
  counts = (_event: string) => true,
): Promise<number> {
  const metadataOnly = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1';
  const added = await watchFor(
    plane,
    Children,
    count,
    (line) => line.startsWith('{"type":"ADDED"') && counts(line),
    metadataOnly,
  );
  const started = performance.now();
  const [elapsed] = await Promise.all([added().then(() => performance.now() - started), submit()]);
  return elapsed;
}

let listsMade = 0;

export const imageList = (images = 10, type = 'Always') => ({
  apiVersion: 'apps.kruise.io/v1alpha1',
  kind: 'ImageListPullJob',
  metadata: { name: `list-${(listsMade += 1)}`, namespace: 'default' },
  spec: {
    images: Array.from({ length: images }, (_, index) => `registry.example.com/app-${index}:1`),
    selector: { matchLabels: { pool: 'none' } },
    completionPolicy: { type },
  },
});
