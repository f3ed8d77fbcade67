import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Place } from '../processes.ts';
import { type ControlPlane, startControlPlane } from './control-plane.ts';
import { ClusterNetwork } from './network.ts';
import { installDefaultStorageClass } from './volumes.ts';

/** A control plane whose pods and kubelets are whatever `network.cluster` simulates. */
export async function startSimulatedControlPlane(
  processes: Place,
  users: string[],
): Promise<ControlPlane & { network: ClusterNetwork }> {
  // A Unix socket's path holds about 100 bytes, too few for some sandbox directories.
  const socketDirectory = mkdtempSync(join(tmpdir(), 'lullplane-socket-'));
  processes.removeDirectoryOnExit(socketDirectory);
  const egressSocket = join(socketDirectory, 'egress');
  const network = new ClusterNetwork();
  await network.listen(egressSocket);
  const plane = await startControlPlane(processes, { users, egressSocket });
  network.serveKubelets(plane.tls);
  await installDefaultStorageClass(plane.kube);
  return { ...plane, network };
}
