import { type EC2Client, type Filter, paginateDescribeInstances } from '@aws-sdk/client-ec2';
import { chunks, type Kube, type Live, Nodes, objectType } from '../../../kit/index.ts';
import {
  type Claim,
  clusterTag,
  EKS_CLUSTER,
  type Instance,
  instanceIdIn,
  instanceIdOf,
  type Inventory,
  type KarpenterVersion,
  LINKED,
  MANAGED_BY,
  poolIn,
  PROVISIONER,
  type Provisioner,
} from '../inventory.ts';

export type Ec2 = EC2Client;

interface ClaimModel {
  spec?: { nodeClassRef?: { group?: string } };
  status?: { providerID?: string };
}

export const Machines = objectType<ClaimModel>('karpenter.sh/v1alpha5', 'Machine');
const Provisioners = objectType<Pick<Provisioner, 'spec'>>('karpenter.sh/v1alpha5', 'Provisioner');
const nodeClaims = (version: string) => objectType<ClaimModel>(`karpenter.sh/${version}`, 'NodeClaim');

const LIVE_STATES = {
  Name: 'instance-state-name',
  Values: ['pending', 'running', 'stopping', 'stopped', 'shutting-down'],
};
const MAX_FILTER_VALUES = 190;

export interface Installed {
  version: KarpenterVersion;
  /** Machines count, and may be linked. Old CRDs survive upgrades, so this is false wherever v1 is served. */
  hasMachines: boolean;
}

export async function detectKarpenter(kube: Kube): Promise<Installed | undefined> {
  // Any sign of v1 is enough to forbid writing.
  if ((await kube.serves(nodeClaims('v1'))) || (await kube.serves(objectType('karpenter.sh/v1', 'NodePool'))))
    return { version: 'v1', hasMachines: false };
  const [hasClaims, ...alpha] = await Promise.all(
    [nodeClaims('v1beta1'), Machines, Provisioners].map((type) => kube.serves(type)),
  );
  const hasMachines = alpha.every(Boolean);
  return hasClaims || hasMachines ? { version: hasClaims ? 'v1beta1' : 'v1alpha5', hasMachines } : undefined;
}

/** Any failure ends the whole look: half a listing would show the other half as missing. */
export async function takeInventory(
  kube: Kube,
  ec2: Ec2,
  { version, hasMachines }: Installed,
  clusterName: string,
): Promise<Inventory> {
  // EC2 first, so that the cluster's side is the fresher.
  const instances = new Map<string, Instance>();
  const collect = async (filter: Filter) => {
    for (const instance of await describeInstances(ec2, [filter])) instances.set(instance.id, instance);
  };
  await collect({ Name: 'tag-key', Values: [clusterTag(clusterName)] });
  await collect({ Name: `tag:${EKS_CLUSTER}`, Values: [clusterName] });

  const hasNodeClaims = version !== 'v1alpha5';
  const claimTypes = [...(hasNodeClaims ? [nodeClaims(version)] : []), ...(hasMachines ? [Machines] : [])];
  const claims = (await Promise.all(claimTypes.map((type) => kube.listAs(type, {}, claimOf)))).flat();
  const nodes = await kube.listAs(Nodes, {}, (node) => ({
    ...memberOf(node),
    providerID: node.spec?.providerID ?? '',
    isManaged: MANAGED_BY in (node.metadata.annotations ?? {}),
  }));
  const provisioners = hasMachines ? await kube.list(Provisioners) : [];
  const nodePools = hasNodeClaims
    ? await kube.listAs(objectType(`karpenter.sh/${version}`, 'NodePool'), {}, ({ metadata }) => metadata.name)
    : [];

  const named = [
    ...nodes.filter(({ pool }) => pool).map(({ providerID }) => instanceIdIn(providerID)),
    ...claims.map(instanceIdOf),
  ];
  const missing = [...new Set(named)].filter((id): id is string => id !== undefined && !instances.has(id));
  // As a filter, since InstanceIds fails on any unknown id.
  for (const Values of chunks(missing, MAX_FILTER_VALUES)) await collect({ Name: 'instance-id', Values });

  return {
    version,
    hasMachines,
    instances: [...instances.values()],
    nodes,
    claims,
    provisioners: new Map(provisioners.map((provisioner) => [provisioner.metadata.name, provisioner])),
    nodePools: new Set(nodePools),
  };
}

/** By Karpenter's own query, as EC2's tag filters lag behind the tags. */
export async function listedByKarpenter(ec2: Ec2, clusterName: string): Promise<Set<string>> {
  const instances = await describeInstances(
    ec2,
    [PROVISIONER, clusterTag(clusterName)].map((key) => ({ Name: 'tag-key', Values: [key] })),
  );
  return new Set(
    instances.filter(({ tags }) => PROVISIONER in tags && clusterTag(clusterName) in tags).map(({ id }) => id),
  );
}

async function describeInstances(ec2: Ec2, filters: Filter[]): Promise<Instance[]> {
  const instances: Instance[] = [];
  const pages = paginateDescribeInstances({ client: ec2, pageSize: 1000 }, { Filters: [...filters, LIVE_STATES] });
  for await (const page of pages) {
    for (const { InstanceId: id = '', Tags = [], Placement, LaunchTime, State } of (page.Reservations ?? []).flatMap(
      ({ Instances = [] }) => Instances,
    )) {
      const tags = Object.fromEntries(Tags.map(({ Key = '', Value = '' }) => [Key, Value]));
      const providerID = `aws:///${Placement?.AvailabilityZone}/${id}`;
      // A copy: the parser's strings are slices that would keep each whole page in memory.
      instances.push(
        structuredClone({
          id,
          providerID,
          tags,
          pool: poolIn(tags),
          createdAt: LaunchTime?.getTime() ?? 0,
          isTerminating: State?.Name === 'shutting-down',
        }),
      );
    }
  }
  return instances;
}

const memberOf = ({ metadata }: Live) => ({
  name: metadata.name,
  pool: poolIn(metadata.labels),
  createdAt: Date.parse(metadata.creationTimestamp ?? ''),
  isTerminating: metadata.deletionTimestamp !== undefined,
});

function claimOf(claim: Live<ClaimModel>): Claim {
  return {
    ...memberOf(claim),
    kind: claim.kind === 'Machine' ? 'Machine' : 'NodeClaim',
    providerID: claim.status?.providerID || undefined,
    linkedTo: claim.metadata.annotations?.[LINKED],
    isForeign: (claim.spec?.nodeClassRef?.group ?? 'karpenter.k8s.aws') !== 'karpenter.k8s.aws',
  };
}
