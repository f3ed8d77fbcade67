// The rendered pods and start scripts, in an image whose DM programs print their arguments.
import { beforeEach, expect, test } from 'vitest';
import { type Component, dataDirectory, GRANT, MASTER, WORKER } from '../../lib/kinds/dm-cluster/names.ts';
import { renderConfigMaps } from '../../lib/kinds/dm-cluster/render/config-maps.ts';
import { renderTemplate } from '../../lib/kinds/dm-cluster/render/pod-template.ts';
import { ConfigMaps, Pods } from '../../lib/kube/builtin.ts';
import { part } from '../unit/dm-cluster/fixtures.ts';
import { busyboxImage } from './registry.ts';
import { busybox, kube, logOf, printLogs, registry, SLOW } from './stack.ts';

beforeEach(({ onTestFailed }) => onTestFailed(printLogs));

const FAKE = `#!/bin/sh
printf 'argument %s\\n' "$0" "$@"
echo "running as process $$"
exec sleep 86400
`;
const image = await registry.push('dm', busyboxImage({ '/dm-master': FAKE, '/dm-worker': FAKE }));

/** The first pod of a component, as its StatefulSet would make it, with an empty directory for its claim. */
async function startPod(cluster: string, component: Component, { annotations = {}, ...own }: any = {}) {
  const baseImage = image.slice(0, image.lastIndexOf(':'));
  const version = image.slice(baseImage.length + 1);
  const member = { replicas: 1, baseImage, ...own };
  const rendered = { ...part(component, { version, master: member, worker: member }), cluster, namespace: 'default' };
  const [configMap] = renderConfigMaps(rendered);
  const { metadata, spec }: any = renderTemplate(rendered, configMap.metadata.name);
  const pod = { namespace: 'default', name: `${cluster}-${component}-0` };
  await kube.create(ConfigMaps, configMap);
  await kube.create(Pods, {
    metadata: { ...metadata, ...pod, annotations: { ...metadata.annotations, ...annotations } },
    spec: { ...spec, volumes: [...spec.volumes, { name: component, emptyDir: {} }] },
  });

  const log = () => logOf(pod.name, component);
  return {
    log,
    grant: (flag: string) => kube.patch(Pods, pod, { metadata: { annotations: { [GRANT]: flag } } }),
    async commandLine() {
      await expect.poll(log, SLOW).toContain('running as process 1\n');
      const text = await log();
      expect(text).not.toContain('does not resolve');
      return [...text.matchAll(/^argument (.*)$/gm)].map(([, argument]) => argument);
    },
  };
}

const hostOf = (cluster: string) => `${cluster}-dm-master-0.${cluster}-dm-master-peer`;
const founding = (cluster: string) => `--initial-cluster=${cluster}-dm-master-0=http://${hostOf(cluster)}:8291`;
const masterCommand = (cluster: string, start: string) => [
  '/dm-master',
  `--name=${cluster}-dm-master-0`,
  '--data-dir=/var/lib/dm-master',
  '--peer-urls=http://0.0.0.0:8291',
  `--advertise-peer-urls=http://${hostOf(cluster)}:8291`,
  '--master-addr=:8261',
  `--advertise-addr=${hostOf(cluster)}:8261`,
  '--config=/etc/dm-master/dm-master.toml',
  start,
];

test.each([
  ['founding', founding('founding')],
  ['joining', '--join=http://first.peers:8261,http://second.peers:8261'],
])('an empty master waits for its %s grant, and starts with it', async (cluster, flag) => {
  const master = await startPod(cluster, MASTER);
  await expect.poll(master.log, SLOW).toMatch(/waiting for the annotation \S+\n$/);

  await master.grant(flag);

  expect(await master.commandLine()).toEqual(masterCommand(cluster, flag));
});

test('a master with data rejoins, even with a grant to found', async () => {
  const earlierRun = {
    name: 'earlier-run',
    image: busybox,
    command: ['mkdir', '-p', `${dataDirectory(MASTER)}/member/wal`],
    volumeMounts: [{ name: MASTER, mountPath: dataDirectory(MASTER) }],
  };
  const master = await startPod('old', MASTER, {
    initContainers: [earlierRun],
    annotations: { [GRANT]: founding('old') },
  });

  expect(await master.commandLine()).toEqual(masterCommand('old', '--join=http://old-dm-master:8261'));
});

test("a worker joins through the masters' Service", async () => {
  const worker = await startPod('orders', WORKER);

  expect(await worker.commandLine()).toEqual([
    '/dm-worker',
    '--name=orders-dm-worker-0',
    '--join=orders-dm-master:8261',
    '--advertise-addr=orders-dm-worker-0.orders-dm-worker-peer:8262',
    '--worker-addr=0.0.0.0:8262',
    '--config=/etc/dm-worker/dm-worker.toml',
  ]);
});
