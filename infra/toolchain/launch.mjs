import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { exclusively } from './lock.mjs';
import { SetupError } from './programs.mjs';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** An installed package has its build in `dist`, and no sources. */
export const IS_CHECKOUT = existsSync(join(ROOT, 'functions'));

/**
 * Runs a program to its end, and returns its exit status.
 * @param {string} program @param {string[]} args @param {import('node:child_process').SpawnOptions} [options]
 * @returns {Promise<number>}
 */
export function run(program, args, options = {}) {
  const PATH = join(ROOT, 'node_modules', '.bin') + delimiter + process.env.PATH;
  const child = spawn(program, args, { stdio: 'inherit', ...options, env: { ...process.env, PATH, ...options.env } });
  // The child cleans up, and this process ends after it.
  const forward = (/** @type {NodeJS.Signals} */ signal) => child.kill(signal);
  process.on('SIGINT', forward).on('SIGTERM', forward);
  return new Promise((resolve, reject) => {
    child.on('error', reject).on('exit', (status, signal) => {
      process.off('SIGINT', forward).off('SIGTERM', forward);
      resolve(status ?? 128 + (signal ? constants.signals[signal] : 0));
    });
  });
}

/**
 * Runs `npm ci` in a checkout whose `node_modules` is missing or older than its lock file. With
 * `trustInstalled`, only if it is missing: npm itself may be in the middle of installing.
 */
export async function provideModules({ trustInstalled = false } = {}) {
  if (!IS_CHECKOUT || (trustInstalled && existsSync(join(ROOT, 'node_modules', 'esbuild')))) return;
  const stamp = join(ROOT, 'node_modules', '.lullplane-lock');
  const wanted = createHash('sha256')
    .update(readFileSync(join(ROOT, 'package-lock.json')))
    .digest('hex');
  const isCurrent = () => existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted;
  if (isCurrent()) return;
  await exclusively(join(ROOT, 'dist'), 'modules', async () => {
    if (isCurrent()) return;
    console.error('Installing npm packages (once)');
    const args = ['ci', '--ignore-scripts', '--include=dev', '--no-audit', '--no-fund', '--loglevel=error'];
    if ((await run('npm', args, { cwd: ROOT, stdio: ['ignore', 2, 2] })) !== 0)
      throw new SetupError('npm ci failed; see above');
    writeFileSync(stamp, wanted);
  });
}

/** @param {() => Promise<number>} task */
export async function main(task) {
  try {
    if (process.platform === 'win32') throw new SetupError('Windows is not supported; run this inside WSL');
    process.exitCode = await task();
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    console.error(`lullplane: ${error.message}`);
    process.exitCode = 1;
  }
}
