// A fleet of Clusters in front of the one API server, and a team's own kind whose health the test decides.
import { kubeconfigFor } from '../../../infra/sandbox/cluster/control-plane.ts';
import { STACK } from '../../../infra/sandbox/sandbox.ts';
import { conditionOf } from '../../../lib/api/resource.ts';
import { clusterSecretName } from '../../../lib/api/stack.ts';
import { dataImport, rollout } from '../../../lib/kinds/index.ts';
import { ConfigMaps, defineKind, defineStack, ready, reconciling, stalled, z } from '../../../lib/kit/index.ts';
import { harnessOf } from '../../harness/scenario.ts';

/** Images that crash, as `image` or as `image on cluster`. `:slow` never starts. */
export const crashing = new Set<string>();

export const app = defineKind({
  kind: 'App',
  apiVersions: ['example.com/v1'],
  spec: z.strictObject({ image: z.string(), replicas: z.int().max(9).default(1), region: z.string().optional() }),
  owns: { maps: ConfigMaps },
  render: ({ resource: { metadata, spec } }) => ({
    maps: [{ metadata: { name: `${metadata.name}.${metadata.cluster}` }, data: { image: spec.image } }],
  }),
  assess(_objects, { resource: { metadata, spec } }) {
    if (spec.image.endsWith(':bad') || crashing.has(`${spec.image} on ${metadata.cluster}`))
      return { phase: 'Broken', health: stalled('Crashing', `${spec.image} crashes`), status: {} };
    if (spec.image.endsWith(':slow'))
      return { phase: 'Starting', health: reconciling('Starting', 'no pod yet'), status: {} };
    return { phase: 'Running', health: ready('Running', spec.image), status: {} };
  },
});

export const { scenario, crashTested, inWorld } = harnessOf(defineStack({ kinds: [rollout, app, dataImport] }));

export const SHOP = { kind: 'Rollout', name: 'shop' };
export const appOf = (image: string, name = 'web', spec = {}) => ({
  kind: 'App',
  metadata: { name },
  spec: { image, ...spec },
});
export const webOn = (cluster: string) => ({ kind: 'App', name: 'web', cluster });

export const stagesOf = (canary = {}, prod = {}) => [
  { name: 'canary', clusterSelector: { matchLabels: { ring: 'canary' } }, ...canary },
  { name: 'prod', clusterSelector: { matchLabels: { ring: 'prod' } }, ...prod },
];

export const shop = (image: string, spec = {}, metadata = {}) => ({
  kind: 'Rollout',
  metadata: { name: 'shop', ...metadata },
  spec: { resources: [appOf(image)], stages: stagesOf(), ...spec },
});

export async function addCluster(world, name: string, labels, spec = {}) {
  const { gateway, tls } = world.plane;
  world.lambdas.secrets.set(clusterSecretName(STACK, name), kubeconfigFor(gateway.kubeUrl, tls.cert, `token-${name}`));
  const manifest = {
    kind: 'Cluster',
    metadata: { name, labels },
    spec: { connection: { kubeconfigSecret: name }, ...spec },
  };
  await world.untilReady(await world.apply(manifest));
}

export const relabel = (world, name: string, labels) =>
  world.patch({ kind: 'Cluster', name }, { metadata: { labels } });

/** The canary `c1`, and `p1` to `pN`. Returns the set of those that are down. */
export async function addFleet(world, prods = 2, spec = {}): Promise<Set<string>> {
  crashing.clear();
  const down = new Set<string>();
  world.lambdas.interceptors.push(({ service, headers }) =>
    service === 'kube' && down.has(headers.authorization?.split('token-')[1]) ? 'drop' : undefined,
  );
  await addCluster(world, 'c1', { ring: 'canary' }, spec);
  for (let number = 1; number <= prods; number += 1) await addCluster(world, `p${number}`, { ring: 'prod' }, spec);
  return down;
}

/** What runs in the API server, by `resource.cluster`. */
export const running = async (world): Promise<Record<string, string>> =>
  Object.fromEntries(
    (await world.kube.list(ConfigMaps, { labelSelector: 'lullplane.io/owner' })).map(({ metadata, data }) => [
      metadata.name,
      data.image,
    ]),
  );

export const everywhere = (image: string, clusters = ['c1', 'p1', 'p2']) =>
  Object.fromEntries(clusters.map((cluster) => [`web.${cluster}`, image]));

/** Every write of an App's object so far, in order, as `resource.cluster image`. */
export const writes = (world): string[] =>
  world.lambdas.calls
    .filter(({ service, writes: isWrite, path }) => service === 'kube' && isWrite && path.includes('/configmaps/'))
    .map(
      ({ method, path, body }) =>
        `${path.split('?')[0].split('/').at(-1)} ${method === 'DELETE' ? 'deleted' : JSON.parse(body).data.image}`,
    );

export const release = async (world, manifest, phase = 'Completed') =>
  world.untilPhase(await world.apply(manifest), phase);

export const ask = (world, request: string, input = {}, sender?) =>
  world.command({ action: 'request', ...world.client.resolve(SHOP), request, input }, sender);

export const messageOf = ({ status }) => conditionOf(status, 'Ready')?.message;
export const problemsOf = ({ problems = [] }: any) =>
  problems.map(({ path, message }) => `${path}: ${message}`).join('\n');
