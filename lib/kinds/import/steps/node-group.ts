import type { Cloud } from '../../../kit/index.ts';
import type { NodeGroup } from '../nodes/node-group.ts';
import type { NodePlace } from '../status.ts';

/** Loaded on demand, as most imports share nodes and need no EKS client. */
export async function nodeGroupAt(cloud: Cloud, place: NodePlace): Promise<NodeGroup> {
  return place.cloud === 'eks'
    ? (await import('../nodes/eks-node-group.ts')).eksNodeGroup(cloud, place)
    : (await import('../nodes/gke-node-pool.ts')).gkeNodePool(cloud, place);
}
