import { EC2Client } from '@aws-sdk/client-ec2';
import { Stall, type Surroundings } from '../../../kit/index.ts';
import type { machineLink } from '../definition.ts';
import { matchUp } from '../inventory.ts';
import { ignoredMachine, planLinks } from '../link-plan.ts';
import { detectKarpenter, listedByKarpenter, takeInventory } from './observe.ts';

/** Looks, and plans. It writes nothing. */
export async function scan({ resource: { spec }, kube, cloud, now }: Surroundings<typeof machineLink>) {
  const installed = await detectKarpenter(kube);
  if (!installed) throw new Stall('KarpenterNotInstalled', 'the cluster serves neither Machines nor NodeClaims');
  const ec2 = cloud.clusterAccount(EC2Client, spec.region);
  const isLinking = spec.mode === 'Link' && installed.hasMachines;
  const listed = isLinking ? await listedByKarpenter(ec2, spec.clusterName) : undefined;
  const inventory = await takeInventory(kube, ec2, installed, spec.clusterName);
  const matches = matchUp(inventory);
  const ignored = listed && ignoredMachine(inventory, now);
  const planned = listed ? planLinks(inventory, matches, listed, spec, now) : [];
  return { installed, ec2, inventory, matches, ignored, planned };
}
