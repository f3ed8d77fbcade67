import { imagePullJobs } from '../../../lib/kinds/image-list-pull-job/children.ts';
import { Nodes } from '../../../lib/kube/builtin.ts';

export const Children = imagePullJobs('apps.kruise.io/v1beta1');

export const pullJob = (spec = {}, metadata = {}) => ({
  apiVersion: 'apps.kruise.io/v1beta1',
  kind: 'ImageListPullJob',
  metadata: { name: 'warm', ...metadata },
  spec: { images: ['nginx:1.27', 'redis:7'], ...spec },
});

export const childrenOf = async (world): Promise<any[]> =>
  (await world.kube.list(Children)).toSorted((a, b) => a.spec.image.localeCompare(b.spec.image));

/** Fails the scenario if a pod is ever created beyond the parallelism of its image, or beside another on its node. */
export function enforceParallelism(world, parallelism: number) {
  const running = new Map<string, { image: string; node: string }>();
  const seen = { created: 0, peak: 0 };
  world.lambdas.interceptors.push(async ({ service, writes, method, path, body }) => {
    if (service !== 'kube' || !writes) return undefined;
    const name = path.split('?')[0].split('/').at(-1);
    if (method === 'DELETE') return void running.delete(name);
    const { spec } = JSON.parse(body);
    const pod = { image: spec.containers[0].image, node: spec.nodeName };
    running.set(name, pod);
    const rivals = () => [
      [...running.values()].filter(({ image }) => image === pod.image).length,
      [...running.values()].filter(({ node }) => node === pod.node).length,
    ];
    // Pods also go with their node, so only the API server can confirm an excess.
    if (rivals()[0] > parallelism || rivals()[1] > 1) {
      const others = [...running].filter(
        ([other, { image, node }]) => other !== name && (image === pod.image || node === pod.node),
      );
      for (const [other, { node }] of others) if (!(await world.kube.get(Nodes, { name: node }))) running.delete(other);
    }
    const [ofImage, onNode] = rivals();
    if (ofImage > parallelism || onNode > 1)
      world.lambdas.violations.push(`${ofImage} pods pull ${pod.image}, and ${onNode} are on ${pod.node}`);
    Object.assign(seen, { created: seen.created + 1, peak: Math.max(seen.peak, ofImage) });
    return undefined;
  });
  return seen;
}
