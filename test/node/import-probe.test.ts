import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFailed, test } from 'vitest';
import { renderProbeScript } from '../../lib/kinds/import/pod.ts';
import { Pods } from '../../lib/kube/builtin.ts';
import { busybox, kube, logOf, printLogs, SLOW } from './stack.ts';

const POD = { namespace: 'default', name: 'import-probe' };

const stateOf = async (container: string) =>
  (await kube.get(Pods, POD))?.status?.containerStatuses?.find(({ name }) => name === container)?.state;

test("an Import's probe waits under busybox until the database's port opens", async () => {
  onTestFailed(printLogs);
  const probe = {
    name: 'probe',
    image: busybox,
    command: ['sh', '-c', renderProbeScript()],
    env: [
      { name: 'CLUSTER_NAME', value: 'orders' },
      { name: 'SQL_PORT', value: '4000' },
    ],
    securityContext: { runAsUser: 1000, capabilities: { drop: ['ALL'] } },
  };
  const database = {
    name: 'database',
    image: busybox,
    command: ['sh', '-c', 'until grep -q open /pod/labels; do sleep 1; done; exec httpd -f -p 127.0.0.1:4000'],
    volumeMounts: [{ name: 'pod', mountPath: '/pod' }],
  };
  await kube.create(Pods, {
    metadata: POD,
    spec: {
      restartPolicy: 'Never',
      hostAliases: [{ ip: '127.0.0.1', hostnames: ['orders-tidb'] }],
      containers: [probe, database],
      volumes: [
        { name: 'pod', downwardAPI: { items: [{ path: 'labels', fieldRef: { fieldPath: 'metadata.labels' } }] } },
      ],
    },
  });

  await expect.poll(() => stateOf('probe'), SLOW).toHaveProperty('running');
  await sleep(3000);
  expect(await stateOf('probe')).toHaveProperty('running');

  await kube.patch(Pods, POD, { metadata: { labels: { port: 'open' } } });
  // Well before the script would give up, which also ends with 0.
  await expect
    .poll(() => stateOf('probe'), { ...SLOW, timeout: 45_000 })
    .toMatchObject({ terminated: { exitCode: 0 } });
  expect(await logOf(POD.name, 'probe')).not.toContain('does not answer');
});
