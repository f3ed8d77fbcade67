import * as fc from 'fast-check';
import { expect } from 'vitest';
import { Machines } from '../../../infra/sandbox/stand-ins/machine-link/index.ts';
import { sequenceTested } from '../../harness/sequences.ts';
import { machineLink, unlinkedFleet, withMachines, withoutInstanceIds } from './fixtures.ts';

sequenceTested('MachineLink', {
  ...withMachines,
  manifests: fc
    .record({ mode: fc.constantFrom('Link', 'Link', 'Report'), intervalSeconds: fc.constantFrom(120, 300, 5) })
    .map((spec) => machineLink(spec)),
  prepare: unlinkedFleet,
  // A link is never undone, so Machines stay like retained volumes; each must still be its instance's only one.
  normalise: (state) =>
    withoutInstanceIds(Object.fromEntries(Object.entries(state).filter(([key]) => !key.startsWith('Machine ')))),
  async check(world) {
    const linked = (await world.kube.list(Machines)).map(
      ({ metadata }) => metadata.annotations?.['karpenter.sh/linked'],
    );
    const standing = await world.get({ kind: 'MachineLink', name: 'karpenter' });
    expect(new Set(linked).size).toBe(standing?.spec.mode === 'Link' ? 2 : linked.length);
    expect(world.standIns.karpenter.unrepeatable).toHaveLength(linked.length);
  },
  quickRuns: 1,
});
