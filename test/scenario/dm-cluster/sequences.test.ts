import * as fc from 'fast-check';
import { expect } from 'vitest';
import { sequenceTested } from '../../harness/sequences.ts';
import { dm, readiness } from './fixtures.ts';

const spec = fc.record({
  version: fc.constantFrom('v8.5.0', 'v8.5.0', 'v8.5.7', 'v1.0.0'),
  suspendAction: fc.constantFrom(null, null, null, { suspendStatefulSet: true }),
  master: fc.record({
    replicas: fc.integer({ min: 1, max: 4 }),
    config: fc.constantFrom('', 'rpc-timeout = "40s"'),
    service: fc.constantFrom(null, { type: 'NodePort' }),
  }),
  worker: fc.option(fc.record({ replicas: fc.integer({ min: 0, max: 2 }), recoverFailover: fc.constant(true) })),
});

sequenceTested('DMCluster', {
  manifests: spec.map((drawn) => dm(JSON.parse(JSON.stringify(drawn)))),
  quickRuns: 1,
  isSettled: (resource) => ['Ready', 'Suspended'].includes(readiness(resource).reason),
  // Claims are retained. So are the ConfigMaps of a suspended cluster, which one that never ran does not have.
  normalise(state) {
    const isRunning = 'StatefulSet default/a-dm-master' in state;
    const isRetained = (key) => key.startsWith('PersistentVolumeClaim') || (!isRunning && key.startsWith('ConfigMap'));
    return Object.fromEntries(Object.entries(state).filter(([key]) => !isRetained(key)));
  },
  check: (world) => expect(world.standIns.dm.ensembles.length).toBeLessThanOrEqual(1),
});
