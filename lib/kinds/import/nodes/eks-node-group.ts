import {
  type AMITypes,
  CreateNodegroupCommand,
  DeleteNodegroupCommand,
  DescribeNodegroupCommand,
  EKSClient,
} from '@aws-sdk/client-eks';
import { awsStatusOf, type Cloud, isRefusal, messageOf } from '../../../kit/index.ts';
import { type NodeGroup, NodeGroupRefused, type NodeGroupState, NodeQuotaReached } from './node-group.ts';

export interface EksPlace {
  name: string;
  clusterName: string;
  region?: string;
  nodeRole: string;
  subnet: string;
  amiType?: string;
}

const MAX_TAGS = 50;
const STATES: Record<string, NodeGroupState['state']> = {
  ACTIVE: 'ready',
  UPDATING: 'ready',
  DELETING: 'deleting',
  CREATE_FAILED: 'failed',
  DELETE_FAILED: 'failed',
  DEGRADED: 'failed',
};

const fitting = (tags: Record<string, string>) => Object.entries(tags).filter(([key]) => key.length <= 128);
const isNamed = (error: unknown, ...names: string[]) => error instanceof Error && names.includes(error.name);

export function eksNodeGroup(cloud: Cloud, place: EksPlace): NodeGroup {
  const eks = cloud.clusterAccount(EKSClient, place.region);
  const id = { clusterName: place.clusterName, nodegroupName: place.name };
  return {
    async look() {
      try {
        const { nodegroup } = await eks.send(new DescribeNodegroupCommand(id));
        const issues = nodegroup?.health?.issues?.map(({ code, message }) => `${code}: ${message}`).join('; ');
        return { state: STATES[nodegroup?.status ?? ''] ?? 'creating', problem: issues || nodegroup?.status };
      } catch (error) {
        if (isNamed(error, 'ResourceNotFoundException')) return { state: 'absent' };
        throw error;
      }
    },
    async create({ machineType, diskGiB, labels, taint, tags }) {
      const command = new CreateNodegroupCommand({
        ...id,
        nodeRole: place.nodeRole,
        subnets: [place.subnet],
        amiType: place.amiType as AMITypes | undefined,
        instanceTypes: [machineType],
        diskSize: diskGiB,
        capacityType: 'ON_DEMAND',
        scalingConfig: { minSize: 1, maxSize: 1, desiredSize: 1 },
        labels,
        taints: [{ ...taint, effect: 'NO_SCHEDULE' }],
        tags: Object.fromEntries(fitting(tags).slice(-MAX_TAGS)),
      });
      await eks.send(command).catch((error: unknown) => {
        if (isNamed(error, 'ResourceInUseException')) return;
        if (isNamed(error, 'ResourceLimitExceededException')) throw new NodeQuotaReached(messageOf(error));
        throw isRefusal(awsStatusOf(error)) ? new NodeGroupRefused(messageOf(error)) : error;
      });
    },
    async tagNodes(tags) {
      const { tagInstancesOf } = await import('./ec2-tags.ts');
      try {
        await tagInstancesOf(cloud, place, fitting(tags));
        return undefined;
      } catch (error) {
        if (isRefusal(awsStatusOf(error))) return messageOf(error);
        throw error;
      }
    },
    async delete() {
      await eks.send(new DeleteNodegroupCommand(id)).catch((error: unknown) => {
        if (!isNamed(error, 'ResourceNotFoundException', 'ResourceInUseException')) throw error;
      });
    },
  };
}
