import type { Cloud } from '../../../cloud/cloud.ts';
import type { NodeGroup } from '../../../cloud/node-group.ts';
import type { NodePlace } from '../status.ts';

/** Loaded on demand, as most imports share nodes and need no EKS client. */
export async function nodeGroupAt(cloud: Cloud, place: NodePlace): Promise<NodeGroup> {
  return place.cloud === 'eks'
    ? (await import('../../../cloud/eks-node-group.ts')).eksNodeGroup(cloud, place)
    : (await import('../../../cloud/gke-node-pool.ts')).gkeNodePool(cloud, place);
}
