// The real etcd, API server, controller manager and scheduler, on loopback.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatKubeconfig } from '../../../lib/cluster/kubeconfig.ts';
import { ServiceAccounts } from '../../../lib/kube/builtin.ts';
import { Connection } from '../../../lib/kube/connection.ts';
import { Kube } from '../../../lib/kube/kube.ts';
import { freePort, type Place } from '../processes.ts';
import { objectKeys } from './etcd.ts';

export const ADMIN = 'admin';

export interface ControlPlane {
  server: string;
  /** A second API server on the same etcd, with its watch cache on. It starts on first use. */
  cachingServer(): Promise<string>;
  /** The serving certificate with its CA, and its key, in PEM. */
  tls: { cert: string; key: string };
  /** As cluster admin. */
  kube: Kube;
  tokens: Record<string, string>;
  etcdUrl: string;
  /** Up to this revision, etcd holds only what the API server makes for itself. */
  bootRevision: number;
  kubeconfigFile: string;
}

export function kubeconfigFor(server: string, ca: string, token: string): string {
  return formatKubeconfig({
    cluster: { server, caData: Buffer.from(ca).toString('base64'), skipTLSVerify: false },
    user: { token },
  });
}

const flags = (values: Record<string, string | number | boolean>) =>
  Object.entries(values).map(([name, value]) => `--${name}=${value}`);

/** `users` get a token each, and no rights. With `egressSocket`, traffic for pods and kubelets goes there. */
export async function startControlPlane(
  processes: Place,
  options: { users: string[]; egressSocket?: string },
): Promise<ControlPlane> {
  const write = (name: string, content: string) => {
    writeFileSync(join(processes.directory, name), content, { mode: 0o600 });
    return join(processes.directory, name);
  };
  const [etcdUrl, peerUrl] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const etcd = processes.start('etcd', [
    'etcd',
    ...flags({
      'data-dir': join(processes.directory, 'etcd'),
      'listen-client-urls': etcdUrl,
      'advertise-client-urls': etcdUrl,
      'listen-peer-urls': peerUrl,
      'initial-advertise-peer-urls': peerUrl,
      'initial-cluster': `default=${peerUrl}`,
      'unsafe-no-fsync': true,
      'max-txn-ops': 10_000,
    }),
  ]);
  await etcd.ready(async () => (await fetch(`${etcdUrl}/health`)).ok);

  const tokens = Object.fromEntries([ADMIN, ...options.users].map((user) => [user, randomUUID()]));
  const tokenLines = Object.entries(tokens).map(
    ([user, token]) => `${token},${user},${user}${user === ADMIN ? ',system:masters' : ''}`,
  );
  const signingKey = write(
    'service-account.key',
    generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'sec1', format: 'pem' }).toString(),
  );
  const read = (name: string) => readFileSync(join(processes.directory, name), 'utf8');
  const adminToken = tokens[ADMIN] ?? '';
  const connectTo = (server: string) =>
    new Connection(async () => ({
      cluster: { server, caData: Buffer.from(read('apiserver.crt')).toString('base64'), skipTLSVerify: false },
      user: { token: adminToken },
      expiresAt: Infinity,
    }));
  const startApiServer = async (name: string, hasWatchCache: boolean) => {
    const port = await freePort();
    const url = `https://127.0.0.1:${port}`;
    const apiServer = processes.start(
      name,
      [
        'kube-apiserver',
        ...flags({
          'etcd-servers': etcdUrl,
          'bind-address': '127.0.0.1',
          'advertise-address': '127.0.0.1',
          'endpoint-reconciler-type': 'none',
          'secure-port': port,
          'cert-dir': processes.directory,
          'token-auth-file': write('tokens.csv', tokenLines.join('\n')),
          'authorization-mode': 'RBAC',
          'service-account-issuer': url,
          'service-account-key-file': signingKey,
          'service-account-signing-key-file': signingKey,
          'service-cluster-ip-range': '10.96.0.0/16',
          'kubelet-preferred-address-types': 'InternalIP',
          'allow-privileged': true,
          'watch-cache': hasWatchCache,
          'enable-priority-and-fairness': false,
          ...(options.egressSocket && {
            'egress-selector-config-file': write('egress.json', egressConfig(options.egressSocket)),
          }),
        }),
      ],
      { GOGC: '200' },
    );

    await apiServer.ready(async () => {
      const probe = connectTo(url);
      const reply = await probe
        .send({ path: '/readyz', signal: AbortSignal.timeout(5000) })
        .finally(() => probe.close());
      return reply.status === 200;
    });
    return url;
  };
  // With the cache on, this etcd fails the controllers' watches with "Too large resource version".
  const server = await startApiServer('kube-apiserver', false);
  const kube = new Kube(connectTo(server));
  const tls = { cert: read('apiserver.crt'), key: read('apiserver.key') };
  const kubeconfigFile = write('kubeconfig', kubeconfigFor(server, tls.cert, adminToken));

  const bootRevision = Math.max(...(await objectKeys(etcdUrl)).map(({ modRevision }) => modRevision));

  const component = { kubeconfig: kubeconfigFile, 'leader-elect': false, 'secure-port': 0 };
  const scheduler = {
    apiVersion: 'kubescheduler.config.k8s.io/v1',
    kind: 'KubeSchedulerConfiguration',
    leaderElection: { leaderElect: false },
    clientConnection: { kubeconfig: kubeconfigFile, qps: 1000, burst: 1000 },
  };
  processes.start('kube-scheduler', [
    'kube-scheduler',
    ...flags({ config: write('scheduler.json', JSON.stringify(scheduler)), 'secure-port': 0 }),
  ]);
  const controllers = processes.start('kube-controller-manager', [
    'kube-controller-manager',
    // Simulated nodes send no heartbeat, which the lifecycle controller would punish.
    ...flags({
      ...component,
      controllers: `*${options.egressSocket ? ',-node-lifecycle-controller' : ''}`,
      'kube-api-qps': 1000,
      'kube-api-burst': 1000,
      'service-account-private-key-file': signingKey,
      // It creates this directory, by default under /usr.
      'flex-volume-plugin-dir': join(processes.directory, 'volume-plugins'),
    }),
  ]);
  await controllers.ready(
    async () => (await kube.get(ServiceAccounts, { namespace: 'default', name: 'default' })) !== undefined,
  );
  let caching: Promise<string> | undefined;
  const cachingServer = () => (caching ??= startApiServer('caching-apiserver', true));
  return { server, cachingServer, tls, kube, tokens, etcdUrl, bootRevision, kubeconfigFile };
}

const egressConfig = (udsName: string) =>
  JSON.stringify({
    apiVersion: 'apiserver.k8s.io/v1beta1',
    kind: 'EgressSelectorConfiguration',
    egressSelections: [
      { name: 'cluster', connection: { proxyProtocol: 'HTTPConnect', transport: { uds: { udsName } } } },
    ],
  });
