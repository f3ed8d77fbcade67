import { globSync, readFileSync } from 'node:fs';
import { build } from 'esbuild';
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

test('nothing that the source imports on demand is CommonJS, whose named exports a chunk loses', async () => {
  const { metafile } = await build({
    entryPoints: globSync('functions/*.ts'),
    outdir: 'unwritten',
    write: false,
    bundle: true,
    format: 'esm',
    packages: 'external',
    platform: 'node',
    metafile: true,
  });
  const onDemand = Object.values(metafile.inputs)
    .flatMap(({ imports }) => imports)
    .filter(({ kind, external }) => kind === 'dynamic-import' && external);
  const packages = [...new Set(onDemand.map(({ path }) => path))];
  const isCommonJs = (name) => {
    const { type, module } = JSON.parse(readFileSync(`node_modules/${name}/package.json`, 'utf8'));
    return type !== 'module' && !module;
  };
  expect(packages).toContain('@aws-sdk/client-sts');
  expect(packages.filter(isCommonJs)).toEqual([]);
});
