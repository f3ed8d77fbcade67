// The package as a user gets it: outside the checkout, on Node.js 20.
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { expect } from 'vitest';
import { exclusively } from '../../infra/toolchain/lock.mjs';
import { findProgram, providePrograms } from '../../infra/toolchain/programs.mjs';
import { scratchDirectory, succeed } from './shell.ts';

/** A user's machine, which has Node.js 20 and conda. */
export async function userMachine() {
  const before = process.env.PATH;
  await providePrograms(['node20']);
  const [node, folders] = [findProgram('node')!, process.env.PATH!.split(delimiter)];
  process.env.PATH = before;
  // The launcher's own Node.js must not hide that of the machine.
  const PATH = folders
    .filter((each) => !each.endsWith('/node/links') && !each.includes('node_modules'))
    .join(delimiter);
  const env = { PATH, NO_COLOR: '1', npm_config_prefer_offline: 'true', XDG_STATE_HOME: scratchDirectory() };
  expect(await succeed('node', ['--version'], { env })).toMatch(/^v20\./);
  return { env, node };
}

/** Packed once for all the workers of a test run. */
export async function packedFile(): Promise<string> {
  const folder = resolve('dist/packed');
  const file = join(folder, `${process.ppid}.tgz`);
  await exclusively(dirname(folder), 'pack', async () => {
    if (existsSync(file)) return;
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder);
    await succeed('npm', ['pack', '--pack-destination', folder], await userMachine());
    const { name, version } = JSON.parse(readFileSync('package.json', 'utf8'));
    renameSync(join(folder, `${name}-${version}.tgz`), file);
  });
  return file;
}

async function installAlone() {
  const [cwd, { env, node }] = [scratchDirectory(), await userMachine()];
  writeFileSync(join(cwd, 'package.json'), '{"type": "module", "private": true}');
  await succeed('npm', ['install', await packedFile()], { cwd, env });
  const bin = join(cwd, 'node_modules/.bin/lullplane');
  /** No conda, and nothing that it has installed. */
  const bare = { PATH: scratchDirectory(), LULLPLANE_CACHE: scratchDirectory() };
  const lullplane = (args: string[], more = {}) => succeed(node, [bin, ...args], { cwd, env: { ...more, ...bare } });
  return { cwd, env, node, bin, bare, lullplane };
}

let installed: ReturnType<typeof installAlone> | undefined;

/** A program that depends on the package and on nothing else. */
export const sdkOnlyProgram = () => (installed ??= installAlone());
