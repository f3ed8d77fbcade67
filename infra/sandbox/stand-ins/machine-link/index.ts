import { DescribeInstancesCommand, EC2Client, RunInstancesCommand } from '@aws-sdk/client-ec2';
import { clusterTag, instanceIdIn, LINKED, PROVISIONER } from '../../../../lib/kinds/machine-link/inventory.ts';
import { Nodes } from '../../../../lib/kube/builtin.ts';
import { objectType } from '../../../../lib/kube/types.ts';
import { schemalessCrd } from '../../cluster/crds.ts';
import type { ClusterAccess, StandIn } from '../../cluster/stand-in.ts';

export const Machines = objectType<{ status?: { providerID?: string } }>('karpenter.sh/v1alpha5', 'Machine');
export const Provisioners = objectType('karpenter.sh/v1alpha5', 'Provisioner');

/** Karpenter v0.30, as far as linking goes: it looks a linked Machine's instance up, and says so in its status. */
export class KarpenterStandIn implements StandIn {
  readonly crds = ['Machine', 'Provisioner'].map((kind) =>
    schemalessCrd('karpenter.sh', ['v1alpha5'], kind, { scope: 'Cluster' }),
  );
  readonly unrepeatable: string[] = [];
  readonly violations: string[] = [];
  /** Set to play a Karpenter that is down. */
  stopped = false;
  readonly #cluster: ClusterAccess;
  readonly #ec2: EC2Client;

  constructor(cluster: ClusterAccess) {
    this.#cluster = cluster;
    this.#ec2 = new EC2Client(cluster.aws);
  }

  /** A Provisioner, and a node of its whose instance has no Machine. */
  async seed(): Promise<void> {
    const { kube } = this.#cluster;
    const { providerID } = await this.launch({ [clusterTag('sandbox')]: 'owned', [PROVISIONER]: 'default' });
    const provisioner = { metadata: { name: 'default' }, spec: { providerRef: { name: 'default' } } };
    await kube.create(Provisioners, provisioner);
    await kube.patch(
      Nodes,
      { name: 'worker-c' },
      { metadata: { labels: { [PROVISIONER]: 'default' } }, spec: { providerID } },
    );
  }

  async launch(tags: Record<string, string>): Promise<{ id: string; providerID: string }> {
    const Tags = Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
    const request = {
      ImageId: 'ami-12345678',
      MinCount: 1,
      MaxCount: 1,
      TagSpecifications: Tags.length > 0 ? [{ ResourceType: 'instance' as const, Tags }] : undefined,
    };
    const { InstanceId: id = '', Placement } =
      (await this.#ec2.send(new RunInstancesCommand(request))).Instances?.[0] ?? {};
    return { id, providerID: `aws:///${Placement?.AvailabilityZone}/${id}` };
  }

  async tagsOf(id: string): Promise<Record<string, string>> {
    const { Reservations } = await this.#ec2.send(new DescribeInstancesCommand({ InstanceIds: [id] }));
    return Object.fromEntries(
      (Reservations?.[0]?.Instances?.[0]?.Tags ?? []).map(({ Key = '', Value = '' }) => [Key, Value]),
    );
  }

  async tick(): Promise<void> {
    for (const { metadata, status } of this.stopped ? [] : await this.#cluster.list(Machines)) {
      const providerID = metadata.annotations?.[LINKED];
      if (!providerID || status?.providerID) continue;
      const tags = await this.tagsOf(instanceIdIn(providerID) ?? '');
      const isListed = PROVISIONER in tags && Object.keys(tags).some((key) => key.startsWith(clusterTag('')));
      if (!isListed)
        this.violations.push(
          `Karpenter would terminate ${providerID}: it has a Machine, but not the tags that it is listed by`,
        );
      if ('karpenter.sh/managed-by' in tags)
        this.violations.push(
          `Karpenter would terminate ${providerID}: it was tagged managed-by before its Machine was seen`,
        );
      await this.#cluster.kube.patch(Machines, metadata, { status: { providerID } }, 'status');
      this.unrepeatable.push(`adopted an instance of ${metadata.labels?.[PROVISIONER]}`);
    }
  }
}
