// Changes to dependencies as they are bundled. Each fails the build on a version that it does not fit.
import { readFileSync } from 'node:fs';

/** @param {string} path @param {RegExp} expected */
function sourceWith(path, expected) {
  const source = readFileSync(path, 'utf8');
  if (expected.test(source)) return source;
  throw new Error(
    `Lullplane patches ${path}, which no longer has ${expected}; pin that package to the oldest version that lullplane's package.json allows, or upgrade Lullplane`,
  );
}

/**
 * Fails if a package was bundled without a file that is patched, as when a new version moves it.
 * @param {import('esbuild').PluginBuild} plugin @param {RegExp} importOfPackage
 * @param {[file: RegExp, change: (path: string) => string][]} patches
 */
function patch(plugin, importOfPackage, patches) {
  const missed = new Set(patches.map(([file]) => file));
  let isImported = false;
  plugin.onResolve({ filter: importOfPackage }, () => void (isImported = true));
  for (const [filter, change] of patches)
    plugin.onLoad({ filter }, ({ path }) => (missed.delete(filter), { contents: change(path) }));
  plugin.onEnd(() => ({
    errors: isImported ? [...missed].map((file) => ({ text: `Lullplane patches ${file}, which is not there` })) : [],
  }));
}

/** @param {RegExp} statement @param {string} replacement */
const replacing = (statement, replacement) => (/** @type {string} */ path) =>
  sourceWith(path, statement).replace(statement, replacement);

const KUBE_CONFIG = /^@kubernetes\/client-node\/dist\/config\.js$/;

/**
 * KubeConfig imports the index of the whole generated client, megabytes that take seconds to parse, for two names.
 * @type {import('esbuild').Plugin}
 */
export const withoutGeneratedClient = {
  name: 'without-generated-client',
  setup(plugin) {
    const contents =
      "export { createConfiguration } from './configuration.js'; export { ServerConfiguration } from './servers.js';";
    // A name that is missing from this fails the build by itself.
    patch(plugin, KUBE_CONFIG, [[/client-node.dist.gen.index\.js$/, () => contents]]);
  },
};

/**
 * Imports that load far more than is used, and together double a step's start-up.
 * @type {import('esbuild').Plugin}
 */
export const withoutUnusedImports = {
  name: 'without-unused-imports',
  setup(plugin) {
    // Only the generated client's requests use undici.
    const withoutUndici = replacing(/^import .* from 'undici';$/m, '');
    patch(plugin, KUBE_CONFIG, [
      [/client-node.dist.config\.js$/, withoutUndici],
      [/client-node.dist.*isomorphic-fetch\.js$/, withoutUndici],
    ]);
    // In this form, all of zod is kept, with every locale.
    patch(plugin, /^@aws-lambda-powertools\/parser\/helpers$/, [
      [/powertools.parser.lib.esm.helpers.index\.js$/, replacing(/^import \{ z \}/m, 'import * as z')],
    ]);
    // Importing node:http evaluates its lazy exports, and so Node's own undici. Requiring it does not.
    plugin.onResolve({ filter: /^(node:)?http$/ }, ({ namespace }) =>
      namespace === 'required' ? { path: 'node:http', external: true } : { path: 'http', namespace: 'required' },
    );
    plugin.onLoad({ filter: /./, namespace: 'required' }, () => ({
      contents: "module.exports = require('node:http');",
    }));
  },
};
