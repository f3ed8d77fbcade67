import * as fc from 'fast-check';
import { sequenceTested } from '../../harness/sequences.ts';
import { addFleet, appOf, inWorld, shop, stagesOf } from './fixtures.ts';

sequenceTested('Rollout', {
  inWorld,
  manifests: fc
    .tuple(fc.subarray(['db', 'web'], { minLength: 1 }), fc.constantFrom(1, 2), fc.constantFrom(0, 10))
    .map(([names, tag, bakeSeconds]) =>
      shop('', {
        resources: names.map((name) => appOf(`${name}:${tag}`, name)),
        stages: stagesOf({ bakeSeconds }, { maxConcurrent: 1 }),
      }),
    ),
  prepare: addFleet,
  quickRuns: 1,
});
