import { schemalessCrd } from '../../../infra/sandbox/cluster/crds.ts';
import { addNode } from '../../../infra/sandbox/cluster/nodes.ts';
import { Provisioners } from '../../../infra/sandbox/stand-ins/machine-link/index.ts';
import { hasSamples, sample } from '../../harness/samples.ts';

export const CLUSTER_TAG = { 'kubernetes.io/cluster/prod': 'owned' };
export const OF_DEFAULT = { 'karpenter.sh/provisioner-name': 'default' };

export const machineLink = (spec = {}) => ({
  kind: 'MachineLink',
  metadata: { name: 'karpenter' },
  spec: { clusterName: 'prod', region: 'us-east-1', mode: 'Link', graceSeconds: 0, ...spec },
});

/** Karpenter's real CRDs where the samples are present. */
const crd = (plural, version, kind) =>
  hasSamples
    ? sample(`crds/karpenter.sh_${plural}.yaml`)
    : schemalessCrd('karpenter.sh', [version], kind, { scope: 'Cluster' });
export const withMachines = {
  nodes: [],
  crds: (standard) => [
    ...standard,
    crd('machines', 'v1alpha5', 'Machine'),
    crd('provisioners', 'v1alpha5', 'Provisioner'),
  ],
};
export const withBothGenerations = {
  nodes: [],
  crds: (standard) => [
    ...withMachines.crds(standard),
    crd('nodeclaims', 'v1', 'NodeClaim'),
    crd('nodepools', 'v1', 'NodePool'),
  ],
};

export async function launchWithNode(world, name, tags) {
  const instance = await world.standIns.karpenter.launch(tags);
  await addNode(world.kube, name, { labels: OF_DEFAULT, providerID: instance.providerID });
  return instance;
}

/** A Provisioner, an instance that Karpenter lists, and one that only its Node ties to it. */
export async function unlinkedFleet(
  world,
  provisioner: any = { metadata: { name: 'default' }, spec: { providerRef: { name: 'default' } } },
) {
  await world.kube.create(Provisioners, provisioner);
  return [
    await launchWithNode(world, 'listed', { ...CLUSTER_TAG, ...OF_DEFAULT }),
    await launchWithNode(world, 're-owned', CLUSTER_TAG),
  ];
}

/** The emulator draws instance ids at random. */
export const withoutInstanceIds = (state): any =>
  Object.entries(state)
    .map((entry) => JSON.stringify(entry).replaceAll(/i-[0-9a-f]{17}/g, 'i-…'))
    .toSorted();
