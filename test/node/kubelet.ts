// A real kubelet and containerd. They rely on the namespaces and mounts that run.sh makes.
import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { stringify as toml } from 'smol-toml';
import type { ControlPlane } from '../../infra/sandbox/cluster/control-plane.ts';
import type { Processes } from '../../infra/sandbox/processes.ts';
import { Nodes } from '../../lib/kube/builtin.ts';

export const NODE = 'real-node';

const BRIDGE = 'pods0';
const NODE_IP = '10.88.0.1';
const SOCKET = '/run/containerd/containerd.sock';

const execute = promisify(execFile);
const ctr = async (...args: string[]) =>
  (await execute('ctr', ['--address', SOCKET, '--namespace', 'k8s.io', ...args])).stdout;

/** The images of which containerd holds every blob. */
export async function storedImages(): Promise<string[]> {
  const rows = (await ctr('images', 'check')).split('\n').map((row) => row.split(/\s+/));
  return rows.filter((cells) => cells.includes('complete')).map(([reference]) => reference);
}

/** Returns the directory of the CNI configuration. */
async function startPodNetwork(processes: Processes): Promise<string> {
  await execute('ip', ['link', 'add', BRIDGE, 'type', 'bridge']);
  await execute('ip', ['address', 'add', `${NODE_IP}/24`, 'dev', BRIDGE]);
  await execute('ip', ['link', 'set', BRIDGE, 'up']);
  // In place of the cluster's DNS: every name is the node's, and no query is passed on.
  processes.start('dnsmasq', [
    'dnsmasq',
    '--no-daemon',
    '--conf-file=/dev/null',
    '--no-resolv',
    '--no-hosts',
    '--bind-interfaces',
    `--listen-address=${NODE_IP}`,
    `--address=/#/${NODE_IP}`,
    '--local=/#/',
  ]);
  const directory = join(processes.directory, 'cni');
  const ipam = { type: 'host-local', subnet: '10.88.0.0/24', gateway: NODE_IP };
  const network = { cniVersion: '1.0.0', name: 'pods', plugins: [{ type: 'bridge', bridge: BRIDGE, ipam }] };
  mkdirSync(directory);
  writeFileSync(join(directory, 'pods.conflist'), JSON.stringify(network));
  return directory;
}

async function startContainerd(processes: Processes, pauseImage: string) {
  const file = join(processes.directory, 'containerd.toml');
  const cri = {
    sandbox_image: pauseImage,
    disable_cgroup: true,
    disable_apparmor: true,
    disable_hugetlb_controller: true,
    restrict_oom_score_adj: true,
    containerd: { snapshotter: 'native' },
    cni: { bin_dir: '/usr/lib/cni', conf_dir: await startPodNetwork(processes) },
  };
  const plugins = {
    'io.containerd.grpc.v1.cri': cri,
    'io.containerd.internal.v1.opt': { path: join(processes.directory, 'opt') },
  };
  writeFileSync(file, toml({ version: 2, grpc: { address: SOCKET }, plugins }));
  const containerd = processes.start('containerd', ['containerd', '--config', file]);
  await containerd.ready(async () => (await ctr('version')).includes('Server'));
}

export async function startKubelet(processes: Processes, plane: ControlPlane, pauseImage: string): Promise<void> {
  await startContainerd(processes, pauseImage);
  const file = join(processes.directory, 'kubelet.json');
  const config = {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    address: NODE_IP,
    authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
    authorization: { mode: 'AlwaysAllow' },
    containerRuntimeEndpoint: `unix://${SOCKET}`,
    featureGates: { KubeletInUserNamespace: true },
    cgroupsPerQOS: false,
    enforceNodeAllocatable: [],
    failSwapOn: false,
    localStorageCapacityIsolation: false,
    makeIPTablesUtilChains: false,
    resolvConf: '',
    clusterDNS: [NODE_IP],
    clusterDomain: 'cluster.local',
    volumePluginDir: join(processes.directory, 'volume-plugins'),
    // However full the host is, nothing is evicted.
    evictionHard: { 'memory.available': '0%' },
    imageGCHighThresholdPercent: 100,
    nodeStatusUpdateFrequency: '2s',
    syncFrequency: '3s',
  };
  writeFileSync(file, JSON.stringify(config));
  const kubelet = processes.start('kubelet', [
    'kubelet',
    `--config=${file}`,
    `--kubeconfig=${plane.kubeconfigFile}`,
    `--hostname-override=${NODE}`,
    `--node-ip=${NODE_IP}`,
  ]);
  await kubelet.ready(async () => {
    const node = await plane.kube.get(Nodes, { name: NODE });
    const isReady = node?.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
    return isReady === true && !node?.spec?.taints?.length;
  });
}
