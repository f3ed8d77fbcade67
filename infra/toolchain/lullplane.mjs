#!/usr/bin/env node
// The `lullplane` command. It starts on Node.js 20, and brings Node.js 24 and the sandbox's programs itself.
import module from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { IS_CHECKOUT, main, provideModules, ROOT, run } from './launch.mjs';
import { findProgram, providePrograms, SetupError } from './programs.mjs';

const args = process.argv.slice(2);
const startsSandbox =
  (args[0] === 'demo' || (args[0] === 'sandbox' && args[1] === 'up')) && !args.some((arg) => /^(-h|--help)$/.test(arg));
const hasOwnCluster = args.some((arg) => arg.startsWith('--kubeconfig'));

await main(async () => {
  if (startsSandbox && !hasOwnCluster && process.platform !== 'linux' && !findProgram('kube-apiserver')) {
    throw new SetupError(
      'the simulated cluster needs Linux; pass --kubeconfig with a cluster of your own (kind, minikube)',
    );
  }
  await providePrograms(['node']);
  await provideModules();
  if (startsSandbox) {
    await providePrograms(hasOwnCluster ? ['moto'] : ['moto', 'kubernetes', 'etcd', 'kubectl']);
    if (IS_CHECKOUT) await (await import('./build.mjs')).buildSandbox();
  }
  const entry = join(ROOT, IS_CHECKOUT ? 'infra/cli.ts' : 'dist/infra/cli.js');
  if (Number.parseInt(process.versions.node) < 24)
    return run('node', [entry, ...args], { env: { PATH: process.env.PATH } });
  module.enableCompileCache();
  await import(pathToFileURL(entry).href);
  return Number(process.exitCode ?? 0);
});
