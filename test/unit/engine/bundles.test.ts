import { globSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { bundleFunction } from '../../../infra/toolchain/bundle.mjs';
import { scratchDirectory } from '../../harness/shell.ts';

const carries = (text) => (name) => {
  const files = globSync(`dist/bundles/${name}/*.mjs`);
  expect(files, `the bundle of ${name}`).toContain(`dist/bundles/${name}/index.mjs`);
  return files.some((file) => readFileSync(file, 'utf8').includes(text));
};
const hasKubernetesClient = carries('applyToHTTPSOptions');

test('intake, the sweep and the stream consumer carry no Kubernetes client', () => {
  expect(['intake', 'sweep', 'publish-transitions', 'sync-cluster'].filter(hasKubernetesClient)).toEqual([
    'sync-cluster',
  ]);
});

test("a step carries neither undici nor zod's locales", () => {
  expect(['UND_ERR_CONNECT_TIMEOUT', 'Ung\\xFCltige'].filter((text) => carries(text)('sync-dm-status'))).toEqual([]);
});

test("a function carries no other step's code", () => {
  const names = ['link-machines', 'sync-cluster', 'intake', 'sweep', 'pull-images'];
  expect(names.filter(carries('reservationSet'))).toEqual(['link-machines']);
});

test.each([
  ['has changed', 'lib/esm/helpers/index.js', 'which no longer has'],
  ['has moved', 'dist/helpers.js', 'which is not there'],
])('the build fails if a file that it patches %s', async (_how, path, wanted) => {
  const root = scratchDirectory();
  const parser = join(root, 'node_modules/@aws-lambda-powertools/parser');
  mkdirSync(dirname(join(parser, path)), { recursive: true });
  writeFileSync(join(parser, 'package.json'), JSON.stringify({ exports: { './helpers': `./${path}` } }));
  writeFileSync(join(parser, path), 'export const helper = 1;');
  writeFileSync(join(root, 'entry.js'), "export * from '@aws-lambda-powertools/parser/helpers';");
  await expect(bundleFunction(join(root, 'entry.js'), join(root, 'out'))).rejects.toThrow(wanted);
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
  expect(packages).toContain('@aws-lambda-powertools/tracer');
  expect(packages.filter(isCommonJs)).toEqual([]);
});
