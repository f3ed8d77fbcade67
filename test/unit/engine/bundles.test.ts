import { globSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const hasKubernetesClient = (name) =>
  globSync(`dist/bundles/${name}/*.mjs`).some((file) => readFileSync(file, 'utf8').includes('applyToHTTPSOptions'));

test('intake, the sweep and the stream consumer carry no Kubernetes client', () => {
  expect(['intake', 'sweep', 'publish-transitions', 'sync-cluster'].filter(hasKubernetesClient)).toEqual([
    'sync-cluster',
  ]);
});
