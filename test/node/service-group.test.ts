import { expect, onTestFailed, test } from 'vitest';
import { Pods } from '../../lib/kube/builtin.ts';
import { busybox, client, kube, logOf, printLogs, SLOW } from './stack.ts';

const namespace = 'services--shop';
const small = { image: busybox, resources: { cpu: 0.1, mem: 32 } };

test('two services start, and are healthy once the kubelet has run their probes', async () => {
  onTestFailed(printLogs);
  const services = [
    {
      ...small,
      name: 'api',
      cmd: 'mkdir /www && echo ok > /www/health && exec httpd -f -vv -p "$SELF_PORT" -h /www',
      ports: [{ port: 8080, protocol: 'HTTP' }],
      healthCheck: { http: { port: 8080, path: '/health' } },
    },
    {
      ...small,
      name: 'worker',
      cmd: 'echo "api is at $API_HOST:$API_PORT"; touch /started /probes; exec tail -f /probes',
      depends: ['api'],
      healthCheck: { exec: { cmd: 'test -e /started && echo probed >> /probes' } },
    },
  ];
  const { resource } = await client.apply({ kind: 'ServiceGroup', metadata: { name: 'shop' }, spec: { services } });

  const healthy = services.map(({ name }) => ({ name, phase: 'Healthy', readyReplicas: 1 }));
  await expect.poll(async () => (await client.get(resource))?.status, SLOW).toMatchObject({ services: healthy });

  const pods: any[] = await kube.list(Pods, { namespace });
  const running = [{ ready: true, restartCount: 0 }];
  expect(pods.map(({ status }) => status.containerStatuses)).toMatchObject([running, running]);
  const [api, worker] = pods.map((pod) => () => logOf(pod.metadata.name, pod.spec.containers[0].name, namespace));
  await expect.poll(api, SLOW).toMatch(/url:\/health\n.*response:200/);
  await expect.poll(worker, SLOW).toContain(`api is at api.${namespace}.svc.cluster.local:8080\nprobed\n`);

  // Following it gives each line once, by the real kubelet's timestamps.
  let followed = await client.logs(resource, { pod: 'worker', cursor: '' });
  const first = followed.log;
  await expect.poll(worker, SLOW).toContain(`${first}probed\n`);
  const before = await worker();
  followed = await client.logs(resource, { pod: followed.pod, cursor: followed.cursor });
  const joined = first + followed.log;
  expect([joined.startsWith(before), (await worker()).startsWith(joined)]).toEqual([true, true]);
});
