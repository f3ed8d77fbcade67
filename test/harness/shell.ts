import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { Processes } from '../../infra/sandbox/processes.ts';

export const BIN = resolve('infra/toolchain/lullplane.mjs');

/** A user's shell, with none of the harness's settings, and an AWS endpoint that leads nowhere. */
export const USER_ENV = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) =>
        !/^(AWS_(?!CA_BUNDLE)|LULLPLANE_(?!CACHE)|POWERTOOLS_|VITEST|NODE_ENV|FORCE_COLOR|npm_(?!config))/.test(name),
    ),
  ),
  AWS_ENDPOINT_URL: 'http://127.0.0.1:1',
  AWS_REGION: 'us-east-1',
  AWS_ACCESS_KEY_ID: 'dummy',
  AWS_SECRET_ACCESS_KEY: 'dummy',
  AWS_EC2_METADATA_DISABLED: 'true',
};

export function scratchDirectory(): string {
  const directory = mkdtempSync(join(tmpdir(), 'lullplane-scratch-'));
  new Processes(directory).removeDirectoryOnExit();
  return directory;
}

export async function run(program: string, args: string[], { env = {}, input = '', cwd = '.' } = {}) {
  const child = spawn(program, args, { env: { ...USER_ENV, ...env }, cwd });
  child.stdin.on('error', () => {}).end(input);
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
  return { status, stdout, stderr };
}

/** Like `run`, but any status other than 0 fails the test with the output. */
export async function succeed(...args: Parameters<typeof run>): Promise<string> {
  const { status, stdout, stderr } = await run(...args);
  if (status !== 0) throw new Error(`${args[0]} ${args[1].join(' ')} exited ${status}\n${stdout}${stderr}`);
  return stdout;
}

/** A long-running command, whose output so far can be read. */
export function start(args: string[], env = {}) {
  const child = spawn(process.execPath, [BIN, ...args], { env: { ...USER_ENV, ...env } });
  const started = { child, output: '', exited: once(child, 'exit').then(([status]) => status) };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (started.output += chunk));
  return started;
}
