// The built functions, managing a cluster of one real node. All test files share it; it ends with the namespaces.
import { mkdtempSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startControlPlane } from '../../infra/sandbox/cluster/control-plane.ts';
import { Processes } from '../../infra/sandbox/processes.ts';
import { startSandbox } from '../../infra/sandbox/sandbox.ts';
import { startKubelet } from './kubelet.ts';
import { busyboxImage, startRegistry } from './registry.ts';

if (!process.env.LULLPLANE_PRIVATE_NODE)
  throw new Error(
    'run these tests with npm run test:node: outside its namespaces, a kubelet would change this machine',
  );

export const SLOW = { timeout: 60_000, interval: 500 };

const processes = new Processes(mkdtempSync(join(tmpdir(), 'node-')));
const [plane, openRegistry, lockedRegistry] = await Promise.all([
  startControlPlane(processes, { users: [] }),
  startRegistry(processes, 'registry'),
  startRegistry(processes, 'private-registry', { user: 'puller', password: crypto.randomUUID() }),
]);
const pause = await openRegistry.push('pause', { ...busyboxImage(), entrypoint: ['sleep', '86400'] });
const [sandbox] = await Promise.all([
  startSandbox({ directory: processes.directory, kubeconfig: plane.kubeconfigFile }, processes),
  startKubelet(processes, plane, pause),
]);

export const { kube } = plane;
export const { client } = sandbox;
export const registry = openRegistry;
export const privateRegistry = lockedRegistry;
export const busybox = await registry.push('busybox', busyboxImage());

export const logOf = (pod: string, container: string, namespace = 'default'): Promise<string> =>
  kube.text({ path: `/api/v1/namespaces/${namespace}/pods/${pod}/log?container=${container}` });

/** The logs go with the namespaces, so a failed test shows their ends. */
export function printLogs(): void {
  for (const name of ['containerd', 'kubelet', 'functions'])
    console.error(`${name}:\n${readFileSync(join(processes.directory, `${name}.log`), 'utf8').slice(-1500)}`);
}
