import * as fc from 'fast-check';
import { expect } from 'vitest';
import { sequenceTested } from '../../harness/sequences.ts';
import { importOf, kindsLeft, prepare } from './fixtures.ts';

const spec = fc.record({
  cancel: fc.constantFrom(false, false, false, true),
  filter: fc.constantFrom(['shop.*'], ['shop.*'], ['shop.orders'], ['no rule']),
});

sequenceTested('Import', {
  manifests: spec.map((drawn) => importOf(drawn)),
  prepare: async (world) => Object.assign(await prepare(world), { refusesFilledTables: false }),
  isSettled: ({ status }) => status.resourcesReleased,
  quickRuns: 1,
  async check(world) {
    const transitions = world.transitions({ kind: 'Import', name: 'orders' });
    const submitters = new Set(transitions.flatMap(({ reason, uid }) => (reason === 'TaskSubmitted' ? uid : [])));
    expect(world.standIns.lightning.tasks, 'one task for each incarnation that began').toHaveLength(submitters.size);
    expect(transitions.filter(({ to }) => to === 'Failed')).toEqual([]);
    expect(await kindsLeft(world)).toEqual([]);
  },
});
