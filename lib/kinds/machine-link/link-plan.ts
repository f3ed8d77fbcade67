// Each instance's next step towards being linked, from fresh reads alone. Pure.
import {
  type Claim,
  clusterTag,
  type Instance,
  type Inventory,
  isYoung,
  LINKED,
  MANAGED_BY,
  type Match,
  membersOf,
  NODE_POOL,
  type Provisioner,
  PROVISIONER,
} from './inventory.ts';
import type { Spec } from './schema.ts';

export type LinkStep = { instanceId: string } & (
  | { do: 'tag'; tags: Record<string, string> }
  | { do: 'create'; machine: ReturnType<typeof renderMachine> }
  | { do: 'wait' }
  | { do: 'skip'; reason: string }
);

export const IGNORED_AFTER_SECONDS = 900;

/** A linked Machine that Karpenter has not taken up: it is down, or too new to read Machines. */
export const ignoredMachine = ({ claims }: Inventory, now: number): Claim | undefined =>
  claims.find(
    (claim) =>
      claim.linkedTo && !claim.providerID && !claim.isTerminating && !isYoung(claim, IGNORED_AFTER_SECONDS, now),
  );

/**
 * Karpenter terminates an instance that has a Machine but is not in its listing, or is tagged managed-by but has no
 * Machine that it has seen. Hence the order: into the listing, then the Machine, then the tag.
 * `listed`: the instances that Karpenter's own EC2 query returns.
 */
export function planLinks(
  inventory: Inventory,
  matches: Match[],
  listed: ReadonlySet<string>,
  spec: Spec,
  now: number,
): LinkStep[] {
  return matches.flatMap((match): LinkStep[] => {
    const { instanceId, instance, nodes, claims } = match;
    const isListed = listed.has(instanceId);
    const name = instance?.tags[PROVISIONER] ?? nodes.find(({ pool }) => pool?.kind === 'Provisioner')?.pool?.name;
    if (!instance || !name || instance.isTerminating || MANAGED_BY in instance.tags) return [];
    if (
      NODE_POOL in instance.tags ||
      claims.some(({ kind }) => kind === 'NodeClaim') ||
      (!isListed && nodes.some(({ isManaged }) => isManaged))
    )
      return [];

    const provisioner = inventory.provisioners.get(name);
    const reason = reasonToSkip(match, instance, provisioner, spec, now);
    if (reason || !provisioner) return [{ instanceId, do: 'skip', reason: reason ?? 'PoolMissing' }];
    if (!isListed)
      return [
        PROVISIONER in instance.tags
          ? { instanceId, do: 'wait' }
          : { instanceId, do: 'tag', tags: { [PROVISIONER]: name } },
      ];
    const [machine] = claims;
    if (!machine) return [{ instanceId, do: 'create', machine: renderMachine(instance, provisioner) }];
    return [
      machine.providerID
        ? { instanceId, do: 'tag', tags: { [MANAGED_BY]: spec.clusterName, [PROVISIONER]: name } }
        : { instanceId, do: 'wait' },
    ];
  });
}

function reasonToSkip(
  match: Match,
  instance: Instance,
  provisioner: Provisioner | undefined,
  spec: Spec,
  now: number,
): string | undefined {
  const { nodes, claims } = match;
  const reasons = {
    DuplicateProviderID: nodes.length > 1 || claims.length > 1,
    Terminating:
      membersOf(match).some(({ isTerminating }) => isTerminating) ||
      provisioner?.metadata.deletionTimestamp !== undefined,
    // Never added by us: it is what puts an instance at this cluster's mercy.
    TagsMissing: !(clusterTag(spec.clusterName) in instance.tags),
    // A Machine whose Node never registers is terminated, and a Node registers only by the exact text.
    InvalidProviderID: nodes.some(({ providerID }) => providerID !== instance.providerID),
    InstanceWithoutNode: nodes.length === 0 && !spec.linkWithoutNode,
    TooYoung: isYoung(instance, spec.graceSeconds, now),
  };
  return Object.entries(reasons).find(([, applies]) => applies)?.[0];
}

/** Its name comes from the instance, so no crash can make two. It is Karpenter's, and carries no mark of ours. */
export function renderMachine({ id, providerID }: Instance, { metadata: { name, uid }, spec = {} }: Provisioner) {
  const legacyProvider =
    spec.provider === undefined ? {} : { 'compatibility.karpenter.sh/provider': JSON.stringify(spec.provider) };
  return {
    metadata: {
      name: `link-${id}`,
      labels: { ...spec.labels, [PROVISIONER]: name },
      annotations: { ...spec.annotations, ...legacyProvider, [LINKED]: providerID },
      ownerReferences: [
        { apiVersion: 'karpenter.sh/v1alpha5', kind: 'Provisioner', name, uid, blockOwnerDeletion: true },
      ],
      finalizers: ['karpenter.sh/termination'],
    },
    spec: {
      taints: spec.taints,
      startupTaints: spec.startupTaints,
      requirements: spec.requirements,
      kubelet: spec.kubeletConfiguration,
      machineTemplateRef: spec.providerRef,
    },
  };
}
