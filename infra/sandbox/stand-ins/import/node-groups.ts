// The emulator's EKS makes node groups but no nodes. This adds a group's node when a pod waits for it.
import { DescribeNodegroupCommand, EKSClient, ListClustersCommand, type Nodegroup } from '@aws-sdk/client-eks';
import { NODE_LABEL } from '../../../../lib/kinds/import/pod.ts';
import { Nodes, Pods } from '../../../../lib/kube/builtin.ts';
import { addNode } from '../../cluster/nodes.ts';
import type { ClusterAccess } from '../../cluster/stand-in.ts';

const GROUP_LABEL = 'eks.amazonaws.com/nodegroup';

export async function tickNodeGroups({ kube, list, aws }: ClusterAccess): Promise<void> {
  const [pods, nodes] = await Promise.all([list(Pods), list(Nodes)]);
  const wanted = new Set(pods.flatMap(({ spec }) => spec?.nodeSelector?.[NODE_LABEL] ?? []));
  const present = new Map(nodes.map(({ metadata }) => [metadata.labels?.[NODE_LABEL] ?? '', metadata]));
  const missing = [...wanted].filter((name) => !present.has(name));
  const idle = [...present].filter(([name, { labels }]) => name && labels?.[GROUP_LABEL] && !wanted.has(name));
  if (missing.length + idle.length === 0) return;

  const eks = new EKSClient(aws);
  try {
    for (const name of missing) {
      const group = await findGroup(eks, name);
      const taints = group?.taints?.map(({ key = '', value }) => ({ key, value, effect: 'NoSchedule' }));
      if (group) await addNode(kube, name, { labels: { ...group.labels, [GROUP_LABEL]: name }, taints });
    }
    for (const [name, node] of idle) if (!(await findGroup(eks, name))) await kube.delete(Nodes, node);
  } finally {
    eks.destroy();
  }
}

async function findGroup(eks: EKSClient, nodegroupName: string): Promise<Nodegroup | undefined> {
  for (const clusterName of (await eks.send(new ListClustersCommand())).clusters ?? []) {
    try {
      return (await eks.send(new DescribeNodegroupCommand({ clusterName, nodegroupName }))).nodegroup;
    } catch (error) {
      if ((error as Error).name !== 'ResourceNotFoundException') throw error;
    }
  }
  return undefined;
}
