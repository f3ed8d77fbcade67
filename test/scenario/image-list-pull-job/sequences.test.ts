import * as fc from 'fast-check';
import { sequenceTested } from '../../harness/sequences.ts';
import { pullJob } from './fixtures.ts';

const spec = fc.record({
  images: fc.subarray(['nginx', 'redis:7', 'busybox', 'Not-Valid'], { minLength: 1, maxLength: 3 }),
  imagePullPolicy: fc.constantFrom('Always', 'IfNotPresent'),
  parallelism: fc.integer({ min: 1, max: 3 }),
  completionPolicy: fc.constant({ type: 'Never' }),
});

sequenceTested('ImageListPullJob with Kruise', {
  manifests: spec.map((drawn) => pullJob(drawn)),
  // Children's names derive from the uid; their images tell them apart.
  normalise: (state) =>
    Object.fromEntries(
      Object.entries(state).map(([key, object]) => [
        key.startsWith('ImagePullJob') ? `${object.spec.image} ${object.labels['controller-revision-hash']}` : key,
        object,
      ]),
    ),
});

sequenceTested('ImageListPullJob with pods', {
  manifests: spec.map((drawn) => pullJob({ ...drawn, backend: 'pods' })),
  quickRuns: 1,
});
