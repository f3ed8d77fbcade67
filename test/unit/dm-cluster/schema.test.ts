import { expect, test } from 'vitest';
import { limits } from '../../../lib/api/limits.ts';
import { jsonBytes } from '../../../lib/api/values.ts';
import { assess } from '../../../lib/kinds/dm-cluster/assess.ts';
import { dmCluster } from '../../../lib/kinds/dm-cluster/definition.ts';
import { MAX_FAILOVERS, MAX_MASTERS, MAX_WORKERS } from '../../../lib/kinds/dm-cluster/schema.ts';
import { checkManifest } from '../../../lib/kit/manifest.ts';
import { dm } from '../../scenario/dm-cluster/fixtures.ts';
import { NOW } from './fixtures.ts';

function problemsOf(manifest, previous?) {
  const { value, problems } = checkManifest(dmCluster as any, manifest);
  return problems ?? dmCluster.validate!(value as any, { previous });
}

test.each<[string, string, object, object?]>([
  ['spec.master.replicas', 'is required', { master: { replicas: null } }],
  ['spec.worker.replicas', '0 or more', { worker: { replicas: -1 } }],
  ['spec.master.replica', 'did you mean "replicas"', { master: { replica: 1 } }],
  ['spec.master.requests.cpu', 'quantity', { master: { requests: { cpu: 'two' } } }],
  ['spec.master.requests.cpu', 'its limit', { master: { requests: { cpu: 2 }, limits: { cpu: '500m' } } }],
  ['spec.master.storageSize', 'more than 0', { master: { storageSize: 0 } }],
  ['spec.master.config', 'line 2', { master: { config: 'a = 1\na = 2' } }],
  ['spec.master.config', 'TOML', { master: { config: { list: [null] } } }],
  ['spec.master.version', 'v2.0.0 or later', { master: { version: '1.0.7-hotfix' } }],
  ['spec.master.dataSubDir', 'inside the volume', { master: { dataSubDir: '../x' } }],
  ['spec.master.dataSubDir', 'must be a path', { master: { dataSubDir: 'a"b' } }],
  ['spec.master.additionalContainers[0].image', 'is required', { master: { additionalContainers: [{ name: 'x' }] } }],
  ['spec.master.additionalVolumes[0].name', 'already has', { master: { additionalVolumes: [{ name: 'config' }] } }],
  ['spec.annotations["lullplane.io/start"]', 'reserved', { annotations: { 'lullplane.io/start': '--join=x' } }],
  ['metadata.name', 'at most 42', {}, { name: 'n'.repeat(43) }],
  ['metadata.name', 'start with a letter', {}, { name: '1.a' }],
  [
    'metadata.annotations["dm-worker.tidb.pingcap.com/delete-slots"]',
    'JSON list',
    {},
    { annotations: { 'dm-worker.tidb.pingcap.com/delete-slots': '1' } },
  ],
])('%s is refused: %s', (path, message, spec, metadata) => {
  expect(problemsOf(dm(spec, metadata))).toEqual([{ path, message: expect.stringContaining(message) }]);
});

test.each(['v2.0.0-rc.2', 'nightly', 'latest', 'v10.1.0', 'release-1.0', ''])('version "%s" is accepted', (version) => {
  expect(problemsOf(dm({ version }))).toEqual([]);
});

test("kubectl's output of a live resource applies, and parses to itself", () => {
  const live = dm(
    { discovery: { resources: {} }, configUpdateStrategy: '', master: { image: 'x', service: { port: 1 } } },
    { uid: 'u', resourceVersion: '7' },
  );
  const { value }: any = checkManifest(dmCluster as any, { ...live, status: { master: { synced: true } } });
  expect(dmCluster.spec.parse(value.spec)).toEqual(value.spec);
});

test('what would cut the masters off from their data or each other cannot change', () => {
  const previous = (bootstrapped) => ({ ...dm(), status: { bootstrapped } });
  const tls = dm({ tlsCluster: { enabled: true } });
  expect(problemsOf(tls, previous(false))).toEqual([]);
  expect(problemsOf(tls, previous(true))).toMatchObject([{ path: 'spec.tlsCluster.enabled' }]);
  expect(problemsOf(dm({ master: { dataSubDir: 'x' } }), previous(true))).toMatchObject([
    { path: 'spec.master.dataSubDir' },
  ]);
});

test('the status of the largest cluster fits its item', () => {
  const name = 'n'.repeat(42);
  const [uid, id, createdAt] = ['u'.repeat(36), '1'.repeat(20), new Date(NOW).toISOString()];
  const pods = (role, count) => Array.from({ length: count }, (_, ordinal) => `${name}-dm-${role}-${ordinal}`);
  const [masters, workers] = [pods('master', MAX_MASTERS + MAX_FAILOVERS), pods('worker', MAX_WORKERS + MAX_FAILOVERS)];
  const failures = (names, extra) => ({
    members: {},
    failureMembers: Object.fromEntries(
      names.slice(-MAX_FAILOVERS).map((podName) => [podName, { podName, createdAt, ...extra }]),
    ),
  });
  const status = {
    master: failures(masters, { memberID: id, pvcUID: uid, memberDeleted: false }),
    worker: failures(workers, {}),
  };
  const observed = {
    components: {
      'dm-master': { slots: masters.map((pod) => ({ name: pod, claim: { uid } })) },
      'dm-worker': { slots: [] },
    },
    membership: {
      masters: masters.map((pod) => ({
        name: pod,
        memberID: id,
        alive: true,
        clientURLs: [`https://${pod}.${name}-dm-master-peer:8261`],
      })),
      workers: workers.map((pod) => ({ name: pod, addr: `${pod}.${name}-dm-worker-peer:8262`, stage: 'offline' })),
    },
  };
  const assessed = assess({ ...dm({}, { name }), status } as any, observed as any, NOW);
  expect(Object.keys(assessed.worker.members)).toHaveLength(workers.length);
  expect(jsonBytes(assessed) + 6 * limits.messageCharacters).toBeLessThan(limits.statusBytes);
});
