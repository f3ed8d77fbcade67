import * as fc from 'fast-check';
import { sequenceTested } from '../../harness/sequences.ts';
import { bundleOf, deployment, inNamespace, map, open, service } from './fixtures.ts';

const objects = fc
  .constantFrom('1', '2')
  .chain((version) =>
    fc.subarray([map('a', version), inNamespace('other', map('b')), service('web'), deployment('web')]),
  );

sequenceTested('Bundle', {
  ...open,
  manifests: objects.map((drawn) => bundleOf(drawn)),
  namespaces: ['other'],
  quickRuns: 1,
});
