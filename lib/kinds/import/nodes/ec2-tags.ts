import { CreateTagsCommand, DescribeInstancesCommand, EC2Client } from '@aws-sdk/client-ec2';
import type { Cloud } from '../../../kit/index.ts';

/** An instance takes 50, and EKS has put some of its own there. */
const MAX_TAGS = 40;
/** Controllers act on these, so they are not for a manifest's labels to set. */
const RESERVED = /(?:^|\.)(?:kubernetes\.io|k8s\.io|k8s\.aws|karpenter\.sh|amazonaws\.com)\//;
const DESCRIPTIVE = 'app.kubernetes.io/';

/** EKS keeps a node group's tags to itself, and costs are charged to its instances. */
export async function tagInstancesOf(
  cloud: Cloud,
  { name, clusterName, region }: { name: string; clusterName: string; region?: string },
  tags: [key: string, value: string][],
): Promise<void> {
  const ec2 = cloud.clusterAccount(EC2Client, region);
  const Filters = [
    { Name: 'tag:eks:cluster-name', Values: [clusterName] },
    { Name: 'tag:eks:nodegroup-name', Values: [name] },
    { Name: 'instance-state-name', Values: ['pending', 'running'] },
  ];
  const { Reservations = [] } = await ec2.send(new DescribeInstancesCommand({ Filters }));
  const Resources = Reservations.flatMap(({ Instances = [] }) =>
    Instances.flatMap(({ InstanceId }) => InstanceId ?? []),
  );
  const Tags = tags
    .filter(([key]) => key.startsWith(DESCRIPTIVE) || !RESERVED.test(key))
    .slice(-MAX_TAGS)
    .map(([Key, Value]) => ({ Key, Value }));
  if (Resources.length > 0) await ec2.send(new CreateTagsCommand({ Resources, Tags }));
}
