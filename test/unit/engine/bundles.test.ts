import { globSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const carries = (text) => (name) =>
  globSync(`dist/bundles/${name}/*.mjs`).some((file) => readFileSync(file, 'utf8').includes(text));
const hasKubernetesClient = carries('applyToHTTPSOptions');

test('intake, the sweep and the stream consumer carry no Kubernetes client', () => {
  expect(['intake', 'sweep', 'publish-transitions', 'sync-cluster'].filter(hasKubernetesClient)).toEqual([
    'sync-cluster',
  ]);
});

test("a step carries neither undici nor zod's locales", () => {
  expect(['UND_ERR_CONNECT_TIMEOUT', 'Ung\\xFCltige'].filter((text) => carries(text)('sync-dm-status'))).toEqual([]);
});
