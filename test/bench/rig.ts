// The built bundles, an emulator and a real API server, with nothing simulated that would use the two cores.
import { readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { ROOT } from '../../infra/root.ts';
import { emulatorSettings, startMoto } from '../../infra/sandbox/aws/moto.ts';
import { provision } from '../../infra/sandbox/aws/provision.ts';
import { kubeconfigFor } from '../../infra/sandbox/cluster/control-plane.ts';
import { freePort } from '../../infra/sandbox/processes.ts';
import { hostStarter, STACK } from '../../infra/sandbox/sandbox.ts';
import { storeKubeconfig } from '../../lib/client/clusters.ts';
import { Lullplane } from '../../lib/client/index.ts';
import { objectType, pathOf } from '../../lib/kube/types.ts';

export const Children = objectType('apps.kruise.io/v1alpha1', 'ImagePullJob');

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Of the processes whose command line contains `marker`. */
function cpuSeconds(marker: string): number {
  const ticksOf = (pid) => {
    try {
      const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(marker)
        ? Number(fields[11]) + Number(fields[12])
        : 0;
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

export async function startStack(processes, plane, emulator: 'moto' | 'fast') {
  const before = new Set(processes.running());
  const motoUrl = await startMoto(processes);
  const { outputs, plan } = await provision(
    JSON.parse(readFileSync(join(ROOT, 'dist/template.json'), 'utf8')),
    STACK,
    emulatorSettings(motoUrl),
  );
  const endpoint = emulator === 'moto' ? motoUrl : `http://127.0.0.1:${await freePort()}`;
  const { port } = new URL(endpoint);
  if (emulator === 'fast') {
    const command = [process.execPath, join(import.meta.dirname, 'fast-emulator.ts'), port, motoUrl];
    await processes
      .start('fast-emulator', command)
      .ready(async () => (await fetch(`${endpoint}/moto-api/data.json`)).ok);
  }
  hostStarter(processes, { plan, root: ROOT, allowedHosts: [] }, endpoint)();

  const client = new Lullplane(outputs, { stack: STACK, cluster: 'bench', aws: emulatorSettings(endpoint) });
  const register = async (name: string, server = plane.server) => {
    await storeKubeconfig(client, name, kubeconfigFor(server, plane.tls.cert, plane.tokens.admin));
    const { resource } = await client.apply({
      kind: 'Cluster',
      metadata: { name },
      spec: { connection: { kubeconfigSecret: name } },
    });
    await client.wait(resource);
  };
  await register('bench');
  return {
    client,
    register,
    cpu: () => ({
      functions: cpuSeconds(join(processes.directory, 'functions.json')),
      emulator: cpuSeconds(`\0${port}\0`),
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

/** Milliseconds from the start of `submit` until the API server has announced `count` new children. */
export async function timeToChildren(
  plane,
  count: number,
  submit: () => Promise<unknown>,
  counts = (_event: string) => true,
): Promise<number> {
  const { resourceVersion } = (await plane.kube.json({ path: pathOf(Children), query: { limit: 1 } })).metadata;
  const { url, options } = await plane.kube.connection.address(
    `${pathOf(Children)}?watch=true&timeoutSeconds=120&resourceVersion=${resourceVersion}`,
  );
  const headers = { ...options.headers, accept: 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1' };
  const response: any = await new Promise((resolve, reject) =>
    request(url, { ...options, headers }, resolve)
      .on('error', reject)
      .end(),
  );

  const started = performance.now();
  const submitted = submit();
  let added = 0;
  for await (const line of createInterface(response))
    if (line.startsWith('{"type":"ADDED"') && counts(line) && (added += 1) === count) break;
  const elapsed = performance.now() - started;
  response.destroy();
  await submitted;
  if (added < count) throw new Error(`only ${added} of ${count} children appeared`);
  return elapsed;
}

let listsMade = 0;

export const imageList = (images = 10) => ({
  apiVersion: 'apps.kruise.io/v1alpha1',
  kind: 'ImageListPullJob',
  metadata: { name: `list-${(listsMade += 1)}`, namespace: 'default' },
  spec: {
    images: Array.from({ length: images }, (_, index) => `registry.example.com/app-${index}:1`),
    selector: { matchLabels: { pool: 'none' } },
    completionPolicy: { type: 'Always' },
  },
});
