import { expect, test } from 'vitest';
import { validateManifest } from '../../../lib/client/index.ts';
import { normaliseImage } from '../../../lib/kinds/image-list-pull-job/image-reference.ts';
import { childName } from '../../../lib/kinds/image-list-pull-job/revision.ts';
import { pullJob } from '../../scenario/image-list-pull-job/fixtures.ts';

const DIGEST = `sha256:${'a'.repeat(64)}`;

test.each([
  ['nginx', 'docker.io/library/nginx:latest'],
  ['index.docker.io/nginx:1', 'docker.io/library/nginx:1'],
  ['bitnami/redis', 'docker.io/bitnami/redis:latest'],
  ['localhost/app', 'localhost/app:latest'],
  ['registry:5000/a/b_c:V1', 'registry:5000/a/b_c:V1'],
  [`quay.io/app:1@${DIGEST}`, `quay.io/app@${DIGEST}`],
  ['Nginx', undefined],
  ['a'.repeat(64), undefined],
  ['nginx:', undefined],
  ['a//b', undefined],
  ['app@sha256:abc', undefined],
  [`${'ab'.repeat(100)}!`, undefined],
])('the image %s is %s', (reference, normalised) => {
  expect(normaliseImage(reference)).toBe(normalised);
});

test.each([
  [{ images: Array.from({ length: 256 }, (_, index) => `image${index}`) }, 'spec.images'],
  [{ images: ['nginx', 'docker.io/library/nginx:latest'] }, 'spec.images[1]'],
  [{ selector: { names: ['a', 'a'] } }, 'spec.selector.names'],
  [{ selector: { names: ['a'], matchLabels: { a: 'b' } } }, 'spec.selector'],
  [{ selector: { names: ['a'] }, podSelector: { matchLabels: { a: 'b' } } }, 'spec.podSelector'],
  [{ selector: { matchExpressions: [{ key: 'a', operator: 'In' }] } }, 'spec.selector.matchExpressions[0].values'],
  [{ parallelism: -1 }, 'spec.parallelism'],
  [{ parallelism: '10%' }, 'spec.parallelism'],
  [{ pullPolicy: { timeoutSeconds: 0 } }, 'spec.pullPolicy.timeoutSeconds'],
  [{ pullPolicy: { backoffLimit: -1 } }, 'spec.pullPolicy.backoffLimit'],
  [{ completionPolicy: { activeDeadlineSeconds: 599 } }, 'spec.completionPolicy.activeDeadlineSeconds'],
  [{ completionPolicy: { ttlSecondsAfterFinished: -1 } }, 'spec.completionPolicy.ttlSecondsAfterFinished'],
  [
    { completionPolicy: { type: 'Never', ttlSecondsAfterFinished: 1 } },
    'spec.completionPolicy.ttlSecondsAfterFinished',
  ],
])('invalid spec %# is refused at its field', (spec, path) => {
  expect(validateManifest(pullJob(spec)).problems?.map((problem) => problem.path)).toEqual([path]);
});

test("a long parent's children still have valid names, which no release may change", () => {
  expect(childName(`${'a'.repeat(44)}.-b`, ['uid', 'image', 'hash'])).toMatchInlineSnapshot(
    `"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-e2d6a436b3abd479"`,
  );
});
