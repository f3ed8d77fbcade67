// What esbuild makes for a stack: its functions, the plugin for osls, and its kinds for this process.
import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { withoutGeneratedClient, withoutUnusedImports } from './patches.mjs';

/** @typedef {{ steps: Record<string, { load(): unknown }>, actions?(): unknown }} LazyKind */

/** @satisfies {import('esbuild').BuildOptions} */
const FOR_NODE = { bundle: true, platform: 'node', logLevel: 'silent', write: false };

/**
 * Imports TypeScript on any Node.js. What it imports on demand cannot be loaded.
 * @param {string} file @param {string} scratch A folder from which the file's packages can be found.
 * @returns {Promise<Record<string, unknown>>}
 */
export async function importSource(file, scratch) {
  const { outputFiles } = await build({
    ...FOR_NODE,
    entryPoints: [file],
    format: 'esm',
    packages: 'external',
    plugins: [leavingOut(() => true)],
  });
  const compiled = join(scratch, `kinds-${randomUUID()}.mjs`);
  mkdirSync(scratch, { recursive: true });
  writeFileSync(compiled, outputFiles[0]?.contents ?? '');
  /** @type {Promise<unknown>} */
  const loading = import(pathToFileURL(compiled).href);
  return /** @type {Record<string, unknown>} */ (await loading.finally(() => rmSync(compiled)));
}

/**
 * @param {(path: string, importer: string) => boolean} isLeftOut Asked of each import on demand.
 * @returns {import('esbuild').Plugin}
 */
const leavingOut = (isLeftOut) => ({
  name: 'leaving-out',
  setup: (plugin) =>
    plugin.onResolve({ filter: /^\./ }, ({ kind, path, importer }) =>
      kind === 'dynamic-import' && isLeftOut(path, importer) ? { path, external: true } : undefined,
    ),
});

/** @param {unknown[]} loaders */
const pathsIn = (loaders) =>
  loaders.flatMap((load) => [...String(load).matchAll(/import\(["']([^"']+)/g)].map(([, path]) => path));

/**
 * A definition names the code of all its steps, and esbuild would put every one into every function.
 * @param {readonly LazyKind[]} kinds @param {string} [name] The function whose own code is kept.
 */
export function withoutOthersCode(kinds, name) {
  const loaders = kinds.flatMap((kind) => [
    ...Object.entries(kind.steps).map(([step, declared]) => ({ of: step, load: Reflect.get(declared, 'load') })),
    { of: 'run-action', load: Reflect.get(kind, 'actions') },
  ]);
  const own = pathsIn(loaders.filter(({ of }) => of === name).map(({ load }) => load));
  const others = pathsIn(loaders.map(({ load }) => load)).filter((path) => !own.includes(path));
  return leavingOut(
    (path, importer) => others.includes(path) && readFileSync(importer, 'utf8').includes('defineKind('),
  );
}

/** @param {string} entry @param {string} outdir @param {import('esbuild').Plugin[]} [plugins] */
export async function bundleFunction(entry, outdir, plugins = [], { trimmed = true } = {}) {
  const { outputFiles, metafile } = await build({
    ...FOR_NODE,
    entryPoints: { index: entry },
    outdir,
    absWorkingDir: dirname(entry),
    outExtension: { '.js': '.mjs' },
    // What is imported on demand (a sign-in's SDK, tracing) stays out of the start-up.
    splitting: true,
    minify: true,
    // For lib/engine/logged-error.ts.
    sourcemap: 'external',
    sourcesContent: false,
    metafile: true,
    target: 'node24',
    format: 'esm',
    mainFields: ['module', 'main'],
    banner: {
      js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
    },
    plugins: [...plugins, withoutGeneratedClient, ...(trimmed ? [withoutUnusedImports] : [])],
  });
  // esbuild makes a chunk even for an import in code that it has dropped.
  const reached = new Set(Object.keys(metafile.outputs).filter((path) => basename(path) === 'index.mjs'));
  for (const path of reached)
    for (const each of metafile.outputs[path]?.imports ?? []) if (!each.external) reached.add(each.path);
  const kept = new Set([...reached].map((path) => resolve(dirname(entry), path)));
  mkdirSync(outdir, { recursive: true });
  for (const { path, contents } of outputFiles) if (kept.has(path.replace(/\.map$/, ''))) writeFileSync(path, contents);
}

/**
 * osls loads only CommonJS, on whichever Node.js runs it.
 * @param {string} entry @param {string} outfile @param {import('esbuild').Plugin[]} plugins
 */
export async function bundlePlugin(entry, outfile, plugins) {
  await build({
    ...FOR_NODE,
    write: true,
    entryPoints: [entry],
    outfile,
    footer: { js: 'module.exports = module.exports.default;' },
    plugins: [...plugins, withoutGeneratedClient],
  });
}
