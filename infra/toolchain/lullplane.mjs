#!/usr/bin/env node
// The `lullplane` command. It runs on Node.js 20. For a sandbox or tests, it brings Node.js 24 and the other programs itself.
import module from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { IS_CHECKOUT, main, provideModules, ROOT, run } from './launch.mjs';
import { findProgram, providePrograms, SetupError } from './programs.mjs';

/** What a kind's definition or the command line may use of Node.js 24. */
const POLYFILLS = ['iterator', 'set', 'map/group-by', 'object/group-by', 'array/from-async', 'promise/with-resolvers'];

const args = process.argv.slice(2);
const command = args.some((arg) => /^(-h|--help)$/.test(arg))
  ? ''
  : args.slice(0, args[0] === 'sandbox' ? 2 : 1).join(' ');
const startsServers = ['demo', 'sandbox up', 'test'].includes(command);
const usesBundles = ['demo', 'sandbox up', 'build', 'deploy'].includes(command);
const hasOwnCluster = args.some((arg) => arg.startsWith('--kubeconfig'));

await main(async () => {
  if (startsServers && !hasOwnCluster && process.platform !== 'linux' && !findProgram('kube-apiserver')) {
    const instead = command === 'test' ? '' : '; pass --kubeconfig with a cluster of your own (kind, minikube)';
    throw new SetupError(`the simulated cluster needs Linux${instead}`);
  }
  // A checkout runs its TypeScript as it is.
  const needsNode24 = startsServers || IS_CHECKOUT;
  if (needsNode24) await providePrograms(['node']);
  await provideModules();
  if (startsServers) await providePrograms(hasOwnCluster ? ['moto'] : ['moto', 'kubernetes', 'etcd', 'kubectl']);
  if (usesBundles && IS_CHECKOUT) await (await import('./build.mjs')).buildSandbox();

  const entry = join(ROOT, IS_CHECKOUT ? 'infra/cli.ts' : 'dist/infra/cli.js');
  if (Number.parseInt(process.versions.node) >= 24) module.enableCompileCache();
  else if (needsNode24) return run('node', [entry, ...args]);
  else {
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
    for (const name of POLYFILLS) {
      const path = name.includes('/') ? name : `${name}/index`;
      await import(`core-js/es/${path}.js`);
    }
  }
  await import(pathToFileURL(entry).href);
  return Number(process.exitCode ?? 0);
});
