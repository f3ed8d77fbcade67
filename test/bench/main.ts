// npm run bench -- [--peer PATH [--peer-crds DIR]] [--only PART,…] [--limited] [--moto]
import { spawnSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { schemalessCrd, installCrd } from '../../infra/sandbox/cluster/crds.ts';
import { startSimulatedControlPlane } from '../../infra/sandbox/cluster/start.ts';
import { allowOnlyLoopback } from '../../infra/sandbox/loopback.ts';
import { Processes } from '../../infra/sandbox/processes.ts';
import { compareIsolation } from './isolation.ts';
import { installPeer } from './peer.ts';
import { compareStartUp } from './start-up.ts';
import { compareThroughput } from './throughput.ts';
import { compareRepair } from './repair.ts';
import { measureWatcher } from './watcher.ts';

const { values } = parseArgs({
  options: {
    peer: { type: 'string' },
    'peer-crds': { type: 'string' },
    only: { type: 'string', default: 'start-up,isolation,repair,watcher,throughput,cost,fleet' },
    limited: { type: 'boolean' },
    moto: { type: 'boolean' },
  },
});
const wanted = (part: string) => values.only.split(',').includes(part);
const fromCaller = (path: string) => resolve(process.env.INIT_CWD ?? '.', path);
const peer = values.peer && fromCaller(values.peer);

process.env.AWS_EC2_METADATA_DISABLED = 'true';
allowOnlyLoopback();
console.log(`${cpus().length} cores of ${cpus()[0].model}, Node.js ${process.versions.node}`);
if (wanted('start-up')) await compareStartUp();

if (['isolation', 'repair', 'watcher', 'throughput'].some(wanted)) {
  const processes = new Processes(mkdtempSync(join(tmpdir(), 'lullplane-bench-')));
  processes.removeDirectoryOnExit();
  const plane = await startSimulatedControlPlane(processes, []);
  if (peer) await installPeer(plane, fromCaller(values['peer-crds'] ?? join(dirname(peer), 'config/crd/bases')));
  else await installCrd(plane.kube, schemalessCrd('apps.kruise.io', ['v1alpha1'], 'ImagePullJob'));
  const baseline = Number((await plane.kube.json<any>({ path: '/api/v1/podtemplates' })).metadata.resourceVersion);
  if (wanted('isolation')) await compareIsolation(processes, plane, baseline);
  if (wanted('repair')) await compareRepair(processes, plane, baseline, peer);
  if (wanted('watcher')) await measureWatcher(processes, plane, baseline);
  if (wanted('throughput')) await compareThroughput(processes, plane, baseline, peer, values);
  await processes.dispose();
}

// Counting needs the scenario harness, and so its test runner.
const counted = ['cost', 'fleet'].filter(wanted).map((part) => `test/bench/${part}.test.ts`);
const flags = ['run', '--mode', 'bench', '--maxWorkers', '1'];
process.exit(counted.length > 0 ? (spawnSync('vitest', [...flags, ...counted], { stdio: 'inherit' }).status ?? 1) : 0);
