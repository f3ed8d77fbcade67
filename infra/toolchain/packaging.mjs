// From bundles to what is deployed. `root` holds a serverless.yml, and the bundles in its `dist`.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { SetupError } from './programs.mjs';

export const oslsProgram = () => createRequire(import.meta.url).resolve('osls/bin/serverless.js');

/**
 * Zipped here, as osls would search node_modules once for every function.
 * @param {string} root
 */
export function writeArtifacts(root) {
  mkdirSync(join(root, 'dist/artifacts'), { recursive: true });
  for (const name of readdirSync(join(root, 'dist/bundles'))) {
    const folder = `dist/bundles/${name}`;
    const files = readdirSync(join(root, folder)).map(
      (file) => /** @type {const} */ ([`${folder}/${file}`, readFileSync(join(root, folder, file))]),
    );
    // Readable by Lambda's user, and dated alike so that unchanged code is not deployed again.
    const options = { os: 3, attrs: 0o100644 << 16, mtime: '2020-01-01' };
    writeFileSync(
      join(root, `dist/artifacts/${name}.zip`),
      zipSync(Object.fromEntries(files), { ...options, level: 1 }),
    );
  }
}

/**
 * Returns the template's text.
 * @param {string} root @param {string[]} args @param {Record<string, string>} [variables]
 */
export function packageTemplate(root, args, variables = {}) {
  const output = mkdtempSync(join(tmpdir(), 'lullplane-package-'));
  // Packaging needs no account, so it gets none of the user's settings.
  const env = {
    PATH: process.env.PATH,
    HOME: output,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_ENDPOINT_URL: 'http://127.0.0.1:1',
    ...variables,
  };
  try {
    const { status, stdout, stderr } = spawnSync(
      process.execPath,
      [oslsProgram(), 'package', '--package', join(output, 'out'), ...args],
      { cwd: root, env, encoding: 'utf8' },
    );
    if (status !== 0) throw new SetupError(`osls package failed:\n${stdout}${stderr}`);
    return readFileSync(join(output, 'out', 'cloudformation-template-update-stack.json'), 'utf8');
  } finally {
    rmSync(output, { recursive: true, force: true });
  }
}
