// `lullplane sandbox up | env | down`. A sandbox's directory holds its logs and its state.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { messageOf } from '../../lib/api/values.ts';
import { onRun } from '../../lib/cli/options.ts';
import { findProject } from '../project/project.ts';
import { ROOT } from '../root.ts';
import { conflictingAwsVariables } from './aws/moto.ts';
import { listenOnLoopback } from './processes.ts';

interface SandboxFlags {
  dir?: string;
  detach?: boolean;
  kubeconfig?: string;
  clusters?: number;
  schedules?: string;
}

interface State {
  pid: number;
  /** Where the sandbox says its pid, which proves that the pid is still its own. */
  port: number;
  /** Present once it is up. */
  environment?: Record<string, string>;
}

/** Each takes about 500 MB. */
const MAX_CLUSTERS = 10;
const DEFAULT_DIRECTORY = join(process.env.XDG_STATE_HOME ?? join(homedir(), '.local', 'state'), 'lullplane');

/** Everything goes in a folder of its own, so that removing it can never take a user's file. */
const directoryOf = ({ dir = DEFAULT_DIRECTORY }: SandboxFlags) => resolve(dir, 'lullplane-sandbox');
const stateFile = (directory: string) => join(directory, 'state.json');
const dirFlag = ({ dir }: SandboxFlags) => (dir ? ` --dir ${quote(dir)}` : '');
const quote = (value: string) => (/^[\w./:=-]+$/.test(value) ? value : `'${value.replaceAll("'", String.raw`'\''`)}'`);

export function addSandboxCommands(program: Command): void {
  const sandbox = program.command('sandbox').description('run the whole stack on this machine');
  const command = (name: string, description: string) =>
    sandbox
      .command(name)
      .description(description)
      .option('--dir <directory>', 'where its files go; each directory is a sandbox of its own');

  const up = command('up', 'start a sandbox, with the cluster "sandbox" registered')
    .option('--detach', 'return once it is up')
    .option('--kubeconfig <file>', 'use this cluster instead of a simulated one')
    .addOption(
      new Option('--clusters <count>', 'simulate so many: sandbox, sandbox-2, …')
        .argParser(parseClusters)
        .conflicts('kubeconfig'),
    )
    .option('--schedules <file>', "run these schedules, as the stack's parameter of that name does");
  onRun<SandboxFlags>(up, async (_args, flags) => {
    if (await running(directoryOf(flags)))
      throw new Error(`a sandbox is running there already; stop it with "lullplane sandbox down${dirFlag(flags)}"`);
    await (flags.detach ? startDetached() : serve(flags));
    if (flags.detach) console.log(howToUse(flags));
  });

  onRun<SandboxFlags>(command('env', 'print shell exports for a running sandbox'), async (_args, flags) => {
    const environment = (await running(directoryOf(flags)))?.environment;
    if (!environment)
      throw new Error(`no sandbox is up; start one with "lullplane sandbox up --detach${dirFlag(flags)}"`);
    const { PATH = '', ...variables } = environment;
    for (const name of conflictingAwsVariables(process.env)) console.log(`unset ${name}`);
    for (const [name, value] of Object.entries(variables)) console.log(`export ${name}=${quote(value)}`);
    // The shell's own PATH, not this process's: the launcher may have put another Node.js on that.
    console.log(`export PATH=${quote(PATH)}:"$PATH"`);
  });

  onRun<SandboxFlags>(command('down', 'stop a sandbox and remove its files'), async (_args, flags) => {
    const directory = directoryOf(flags);
    const state = await running(directory);
    if (state) process.kill(state.pid, 'SIGTERM');
    while (state && (await answers(state))) await sleep(100);
    if (existsSync(stateFile(directory))) rmSync(directory, { recursive: true, force: true });
    console.log(state ? 'The sandbox is down.' : 'No sandbox was running.');
  });
}

function parseClusters(given: string): number {
  if (!/^[1-9]\d*$/.test(given) || Number(given) > MAX_CLUSTERS)
    throw new InvalidArgumentError(`Give 1 to ${MAX_CLUSTERS}.`);
  return Number(given);
}

const howToUse = (flags: SandboxFlags) =>
  `The sandbox is up; its logs are in ${directoryOf(flags)}. To use it:\n  eval "$(npx lullplane sandbox env${dirFlag(flags)})"`;

async function serve(flags: SandboxFlags): Promise<void> {
  const directory = directoryOf(flags);
  if (existsSync(directory) && !existsSync(stateFile(directory)) && readdirSync(directory).length > 0)
    throw new Error(`${directory} holds other files; choose another --dir`);
  rmSync(directory, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  const port = await listenOnLoopback(
    createServer((socket) => socket.on('error', () => {}).end(String(process.pid))).unref(),
  );
  const save = (environment?: State['environment']) =>
    writeFileSync(stateFile(directory), JSON.stringify({ pid: process.pid, port, environment } satisfies State));
  save();

  const { withSandbox } = await import('./foreground.ts');
  const stayUp = async ({ environment }: { environment: Record<string, string> }) => {
    save({ ...environment, PATH: linkCommands(directory) });
    if (process.send) process.send({});
    else console.log(`${howToUse(flags)}\nCtrl-C stops it.`);
    await new Promise(() => {});
  };
  const start = async () => {
    const project = findProject();
    const build = project.config
      ? await (await import('../project/build.ts')).buildForSandbox(project, join(directory, 'build'))
      : undefined;
    await withSandbox({ ...flags, directory, build }, stayUp, 0);
  };
  await start().catch((error: unknown) => {
    process.send?.({ error: messageOf(error) });
    throw error;
  });
}

/** A folder that puts `lullplane` and `kubectl` on a shell's PATH. */
function linkCommands(directory: string): string {
  const bin = join(directory, 'bin');
  mkdirSync(bin);
  writeFileSync(
    join(bin, 'lullplane'),
    `#!/bin/sh\nexec ${quote(process.execPath)} ${quote(join(ROOT, 'infra/toolchain/lullplane.mjs'))} "$@"\n`,
    { mode: 0o755 },
  );
  const kubectl = (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, 'kubectl'))
    .find((path) => existsSync(path));
  if (kubectl) writeFileSync(join(bin, 'kubectl'), `#!/bin/sh\nexec ${quote(kubectl)} "$@"\n`, { mode: 0o755 });
  return bin;
}

async function startDetached(): Promise<void> {
  const entry = join(import.meta.dirname, `../cli.${import.meta.filename.slice(-2)}`);
  const args = process.argv.slice(2).filter((arg) => arg !== '--detach');
  const child = spawn(process.execPath, [entry, ...args], {
    detached: true,
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const giveUp = () => child.kill('SIGTERM');
  process.once('SIGINT', giveUp).once('SIGTERM', giveUp);
  const ended = once(child, 'exit').then(() => [
    { error: 'the sandbox ended while starting; run it without --detach to see why' },
  ]);
  const [{ error }] = (await Promise.race([once(child, 'message'), ended])) as [{ error?: string }];
  if (child.connected) child.disconnect();
  child.unref();
  if (error) throw new Error(error);
}

async function running(directory: string): Promise<State | undefined> {
  const state = existsSync(stateFile(directory))
    ? (JSON.parse(readFileSync(stateFile(directory), 'utf8')) as State)
    : undefined;
  return state && (await answers(state)) ? state : undefined;
}

async function answers({ pid, port }: State): Promise<boolean> {
  return (
    (await text(connect({ host: '127.0.0.1', port, signal: AbortSignal.timeout(10_000) })).catch(() => '')) ===
    String(pid)
  );
}
