import * as fc from 'fast-check';
import { sequenceTested } from '../../harness/sequences.ts';
import { group, ports, service } from './fixtures.ts';

const fields = fc.record({
  workload: fc.constantFrom('Replicated', 'PerNode'),
  ports: fc.constantFrom([], ports),
  meshEnable: fc.boolean(),
});
const services = fc
  .tuple(fc.subarray(['web', 'api'], { minLength: 1 }), fields)
  .map(([names, drawn]) => names.map((name) => service(name, drawn)));

sequenceTested('ServiceGroup in a shared namespace', {
  manifests: services.map((drawn) => group(drawn, { projectNamespace: 'project' })),
  namespaces: ['project'],
  quickRuns: 1,
  // The controllers count rollouts in annotations.
  normalise: (state) =>
    JSON.parse(
      JSON.stringify(state, (key, value) => (/\/revision$|template\.generation$/.test(key) ? undefined : value)),
    ),
});
