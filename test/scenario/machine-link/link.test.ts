import { expect } from 'vitest';
import { Machines } from '../../../infra/sandbox/stand-ins/machine-link/index.ts';
import { hasSamples, sample } from '../../harness/samples.ts';
import { scenario } from '../../harness/scenario.ts';
import {
  CLUSTER_TAG,
  launchWithNode,
  machineLink,
  OF_DEFAULT,
  unlinkedFleet,
  withBothGenerations,
  withMachines,
} from './fixtures.ts';
import { generatedListing } from './listing.ts';

const outsideWrites = (world) =>
  world.lambdas.calls.filter(({ service, writes }) => writes && (service === 'kube' || service === 'ec2'));

scenario(
  'an instance enters the listing, then gets its Machine, and is tagged only once Karpenter has seen that',
  withMachines,
  async (world) => {
    const [, reOwned] = await unlinkedFleet(world);
    const stranger = await launchWithNode(world, 'stranger', {});
    const writesFor = ({ id }) =>
      outsideWrites(world)
        .filter(({ body }) => body.includes(id))
        .map(({ operation, body }) =>
          [operation, ...(body.match(/managed-by|provisioner-name(?=&)/g) ?? [])].join(' '),
        );

    world.standIns.karpenter.stopped = true;
    const link = await world.apply(machineLink());
    await world.advance(120);
    expect(writesFor(reOwned)).toEqual(['CreateTags provisioner-name', 'POST']);
    world.standIns.karpenter.stopped = false;
    const { status } = await world.untilReady(link);

    expect(writesFor(reOwned)).toEqual([
      'CreateTags provisioner-name',
      'POST',
      'CreateTags managed-by provisioner-name',
    ]);
    expect(await world.standIns.karpenter.tagsOf(reOwned.id)).toEqual({
      ...CLUSTER_TAG,
      ...OF_DEFAULT,
      'karpenter.sh/managed-by': 'prod',
    });
    expect([status.counts.linked, world.metric('MachinesLinked'), status.skipped]).toEqual([
      2,
      2,
      [{ instanceId: stranger.id, reason: 'TagsMissing' }],
    ]);

    world.lambdas.calls.length = 0;
    await world.advance(301);
    await world.untilGone(await world.tell('delete', link));
    expect([outsideWrites(world), (await world.kube.list(Machines)).length]).toEqual([[], 2]);
  },
);

scenario(
  'a Machine that Karpenter ignores stalls the link, and no other is made until it is seen',
  withMachines,
  async (world) => {
    await unlinkedFleet(world);
    world.standIns.karpenter.stopped = true;
    const link = await world.apply(machineLink());
    await world.untilReason(link, 'MachineIgnored', { seconds: 1200 });
    await launchWithNode(world, 'late', { ...CLUSTER_TAG, ...OF_DEFAULT });
    await world.advance(301);
    expect(await world.kube.list(Machines)).toHaveLength(2);

    world.standIns.karpenter.stopped = false;
    expect((await world.untilReady(link, { seconds: 900 })).status.counts.linked).toBe(3);
  },
);

scenario(
  "the real CRD keeps all of a published Provisioner's fields in the Machine",
  { ...withMachines, skip: !hasSamples },
  async (world) => {
    const provisioner = sample('manifests/karpenter/provisioner-all-fields.yaml');
    const [{ id, providerID }] = await unlinkedFleet(world, {
      ...provisioner,
      metadata: { name: 'default', labels: { 'gitops/owner': 'flux' } },
    });
    await world.untilReady(await world.apply(machineLink()));

    const { labels, annotations, taints, startupTaints, requirements, kubeletConfiguration, providerRef } =
      provisioner.spec;
    const machine: any = await world.kube.get(Machines, { name: `link-${id}` });
    expect(machine.spec).toEqual({
      taints,
      startupTaints,
      requirements,
      kubelet: kubeletConfiguration,
      machineTemplateRef: providerRef,
    });
    expect([machine.metadata.labels, machine.metadata.annotations]).toEqual([
      { ...labels, ...OF_DEFAULT },
      { ...annotations, 'karpenter.sh/linked': providerID },
    ]);
    expect(machine.metadata).toMatchObject({
      finalizers: ['karpenter.sh/termination'],
      ownerReferences: [{ kind: 'Provisioner', name: 'default', blockOwnerDeletion: true }],
    });
  },
);

scenario(
  "another Machine under a link's name is a conflict, and its instance is not tagged",
  withMachines,
  async (world) => {
    const [{ id }] = await unlinkedFleet(world);
    await world.kube.create(Machines, { metadata: { name: `link-${id}` }, spec: {} } as any);
    expect((await world.untilReady(await world.apply(machineLink()))).status.skipped).toEqual([
      { instanceId: id, reason: 'Conflict' },
    ]);
    expect(await world.standIns.karpenter.tagsOf(id)).not.toHaveProperty(['karpenter.sh/managed-by']);
  },
);

scenario(
  'where karpenter.sh/v1 is served, nothing is written in either mode, although the old CRDs remain',
  withBothGenerations,
  async (world) => {
    await unlinkedFleet(world);
    for (const mode of ['Link', 'Report']) {
      const { status } = await world.untilReady(await world.apply(machineLink({ mode })));
      expect(status.karpenterApi).toBe('karpenter.sh/v1');
      expect(status.conditions).toContainEqual(expect.objectContaining({ type: 'LinkSupported', status: 'False' }));
      expect(status.findings.filter(({ type }) => type === 'InstanceWithoutClaim')).toHaveLength(2);
    }
    expect(outsideWrites(world)).toEqual([]);
  },
);

scenario(
  'a cluster without Karpenter says so',
  { crds: (standard) => standard.filter(({ spec }) => spec.group !== 'karpenter.sh') },
  async (world) => {
    expect(
      (await world.untilReason(await world.apply(machineLink()), 'KarpenterNotInstalled')).status.findings,
    ).toBeUndefined();
  },
);

scenario(
  '5,000 instances are read in pages of 1,000, and a failed page keeps the last report',
  withMachines,
  async (world) => {
    const listing = generatedListing(world, 5000);
    const link = await world.apply(machineLink({ mode: 'Report' }));
    const { status } = await world.untilReady(link);
    expect([status.counts, status.findings.length, listing.pages]).toEqual([
      { instances: 5000, nodes: 0, claims: 0, linked: 0, findings: 15_000 },
      100,
      6,
    ]);

    listing.failingPage = 1;
    const failed = await world.untilReason(await world.tell('reconcile', link), 'StepFailed');
    expect([failed.status.counts, failed.status.findings]).toEqual([status.counts, status.findings]);
  },
);

scenario('each new finding is told once, and a preview of Link lists its instances', withMachines, async (world) => {
  const fleet = await unlinkedFleet(world);
  const link = await world.apply(machineLink({ mode: 'Report' }));
  const told = () =>
    world.transitions(link).flatMap(({ type, reason, message }) => (type === 'Action' ? `${reason} ${message}` : []));
  const { status } = await world.untilReady(link);
  expect([told().length, status.findings.length, 'told' in status]).toEqual([5, 5, false]);

  const stranger = await launchWithNode(world, 'stranger', {});
  await world.advance(700);
  expect(told().slice(5)).toEqual(
    ['InstanceWithoutClaim', 'NodeWithoutClaim', 'TagsMissing'].map((type) => `${type} ${stranger.id} of pool default`),
  );

  const { answer } = await world.command({ action: 'apply', manifest: machineLink(), preview: true });
  expect(Object.fromEntries(answer.objects.map(({ name, note }) => [name, note]))).toEqual({
    ...Object.fromEntries(fleet.map(({ id }) => [id, 'would be linked'])),
    [stranger.id]: 'would not be linked: TagsMissing',
  });
  expect(outsideWrites(world)).toEqual([]);
});
