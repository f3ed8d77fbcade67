import { expect } from 'vitest';
import { Machines } from '../../../infra/sandbox/stand-ins/machine-link/index.ts';
import { crashTested } from '../../harness/scenario.ts';
import { machineLink, unlinkedFleet, withMachines, withoutInstanceIds } from './fixtures.ts';

crashTested(
  'unlinked instances get one Machine each',
  { ...withMachines, normalise: (state) => (state.cluster = withoutInstanceIds(state.cluster)) },
  async (world) => {
    const fleet = await unlinkedFleet(world);
    await world.untilReady(await world.apply(machineLink()));
    expect(await world.kube.list(Machines)).toHaveLength(2);
    return Promise.all(fleet.map(({ id }) => world.standIns.karpenter.tagsOf(id)));
  },
);
