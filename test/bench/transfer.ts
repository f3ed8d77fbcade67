// What a large cluster's inventory moves and computes, measured on the real API server's replies.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { get } from 'node:https';
import { buffer } from 'node:stream/consumers';
import pMap from 'p-map';
import { addNode } from '../../infra/sandbox/cluster/nodes.ts';
import { Nodes, Pods } from '../../lib/kube/builtin.ts';
import { demandOf } from '../../lib/kube/demand.ts';
import type { Call } from '../../infra/testing/index.ts';
import type { Plane } from '../../infra/testing/plane.ts';

/** Lists come in pages of 500, each compressed on its own, so a fifth of the pods stands for all. */
export const LARGE = { nodes: 170, pods: 5_000, podsMade: 1_000 };

const hex = (seed: string, length = 64) => createHash('sha256').update(seed).digest('hex').slice(0, length);
const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));

/** The size of a call's reply as it travels, asked for again with the call's own headers. */
export async function wireBytes({ server, tls, tokens }: Plane, { path, headers }: Call): Promise<number> {
  const options = { ca: tls.cert, headers: { ...headers, authorization: `Bearer ${tokens.admin}` } };
  const [response] = await once(get(server + path, options), 'response');
  return (await buffer(response)).length;
}

/** Digests and ids do not compress, so nodes list a kubelet's 50 images, and only three pods are alike. */
export async function fillCluster({ kube }: Plane): Promise<void> {
  const makeNode = async (index: number) => {
    const name = `node-${hex(`node ${index}`, 17)}`;
    const labels = Object.fromEntries(
      times(20, (label) => [`example.com/label-${label}`, hex(`${label} ${index % 3}`, 12)]),
    );
    const images = times(50, (slot) => {
      const app = slot < 15 ? slot : 15 + (Number.parseInt(hex(`${index} ${slot}`, 6), 16) % 500);
      const repository = `registry.example.com/team/app-${app}`;
      return {
        names: [`${repository}@sha256:${hex(repository)}`, `${repository}:1.${app}`],
        sizeBytes: 1e8 + app * 7919,
      };
    });
    await addNode(kube, name, { labels });
    await kube.patch(Nodes, { name }, { status: { images } }, 'status');
  };
  const makePod = (index: number) => {
    const app = `app-${hex(`app ${Math.floor(index / 3)}`, 10)}`;
    const annotations = Object.fromEntries(times(4, (id) => [`example.com/id-${id}`, hex(`${index} ${id}`)]));
    const env = times(30, (variable) => ({
      name: `SETTING_NUMBER_${variable}`,
      value: `${hex(app + variable, 8)}.example.com`,
    }));
    const container = { name: 'app', image: `registry.example.com/${app}@sha256:${hex(app)}`, env };
    return kube.create(Pods, {
      metadata: { namespace: 'default', name: `${app}-${index}`, labels: { app }, annotations },
      spec: { schedulerName: 'none', containers: [{ ...container, resources: { requests: { cpu: '100m' } } }] },
    });
  };
  await pMap(times(LARGE.nodes, Number), makeNode, { concurrency: 8 });
  await pMap(times(LARGE.podsMade, Number), makePod, { concurrency: 8 });
}

/** Of receiving, unpacking and parsing a list, for each byte of its JSON. */
export async function cpuSecondsPerByte({ kube }: Plane): Promise<number> {
  const { length } = await kube.text({ path: '/api/v1/pods' });
  const before = process.cpuUsage();
  for (let round = 0; round < 5; round += 1) await kube.listAs(Pods, {}, ({ spec }) => demandOf(spec));
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1e6 / 5 / length;
}
