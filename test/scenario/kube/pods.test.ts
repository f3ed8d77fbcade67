import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { setNodeReady } from '../../../infra/sandbox/cluster/nodes.ts';
import { Pods, Secrets, StatefulSets } from '../../../lib/kube/builtin.ts';
import { PodUnreachable } from '../../../lib/kube/errors.ts';
import { PodHttp } from '../../../lib/kube/pod-http.ts';
import { readPodLog } from '../../../lib/kube/pod-log.ts';
import { scenario } from '../../harness/scenario.ts';

const endpoint = { namespace: 'default', name: 'echo-0', port: 8080 };

/** A StatefulSet whose pod answers with its mounted Secret and the request. */
async function startEcho(world) {
  const requests: string[] = [];
  world.cluster.standIns.push({
    plays: ({ image }) => image === 'echo',
    start(runtime) {
      runtime.log(`I am ${runtime.env.NAME}`);
      const greeting = readFileSync(join(runtime.root, 'etc/echo/greeting'), 'utf8');
      const answer = async (request, response) => {
        requests.push(request.method);
        response
          .writeHead(request.url === '/absent' ? 404 : 200)
          .end(`${greeting} ${request.method} ${request.url} ${await text(request)}`);
      };
      runtime.serve(
        8080,
        createServer((request, response) => void answer(request, response)),
      );
      return {};
    },
  });
  const metadata = { namespace: 'default', name: 'echo' };
  const container = {
    name: 'main',
    image: 'echo',
    env: [{ name: 'NAME', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }],
    volumeMounts: [
      { name: 'config', mountPath: '/etc/echo' },
      { name: 'data', mountPath: '/data' },
    ],
  };
  await world.kube.create(Secrets, { metadata, stringData: { greeting: 'hello' } });
  await world.kube.create(StatefulSets, {
    metadata,
    spec: {
      selector: { matchLabels: { app: 'echo' } },
      template: {
        metadata: { labels: { app: 'echo' } },
        spec: { containers: [container], volumes: [{ name: 'config', secret: { secretName: 'echo' } }] },
      },
      volumeClaimTemplates: [
        {
          metadata: { name: 'data' },
          spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
        },
      ],
    },
  });
  await world.until(async () => (await world.kube.get(StatefulSets, metadata)).status.readyReplicas === 1);
  return requests;
}

for (const route of ['proxy', 'portForward'] as const) {
  scenario(`a pod's answers come back whole by ${route}, refusals included`, async (world) => {
    await startEcho(world);
    const pods = new PodHttp(world.kube, route);
    const body = 'é'.repeat(100_000);
    expect(await pods.request(endpoint, { method: 'POST', path: '/tasks?t=%60a%60', body })).toMatchObject({
      status: 200,
      body: `hello POST /tasks?t=%60a%60 ${body}`,
    });
    expect((await pods.request(endpoint, { path: '/absent' })).status).toBe(404);
    await expect(pods.request({ ...endpoint, port: 9 }, { path: '/' })).rejects.toThrow(PodUnreachable);
    expect(await readPodLog(world.kube, endpoint)).toBe('I am echo-0\n');

    await setNodeReady(world.kube, (await world.kube.get(Pods, endpoint))!.spec!.nodeName!, false);
    await world.settle();
    await expect(pods.request(endpoint, { path: '/' })).rejects.toThrow(PodUnreachable);
  });
}

scenario('behind a blocked proxy a read finds port-forward, and a write is never sent twice', async (world) => {
  const requests = await startEcho(world);
  const pods = new PodHttp(world.kube, 'auto');
  world.cluster.proxyBlocked = true;
  world.kube.connection.podRoute = 'proxy';

  await expect(pods.request(endpoint, { method: 'POST', path: '/' })).rejects.toThrow(PodUnreachable);
  await pods.request(endpoint, { path: '/' });
  await pods.request(endpoint, { method: 'POST', path: '/' });
  expect(requests).toEqual(['GET', 'POST']);
});
