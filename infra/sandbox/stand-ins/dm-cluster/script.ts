// Runs a container's real start script with sh, and reports what it would execute.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export type Outcome = { log: string[] } & (
  | { state: 'started'; program: string; flags: Record<string, string> }
  | { state: 'waiting' }
  | { state: 'exited'; code: number }
);

const PROGRAMS = ['dm-master', 'dm-worker'];
const SLEEPING = 75;
const MARK = 'lullplane-exec:';

/** The first sleep ends the run, to be repeated when an input changes. Every name resolves. */
export const INSTANT = `sleep() { exit ${SLEEPING}; }; getent() { :; }; nslookup() { :; }`;

export interface ScriptRun {
  root: string;
  /** The script's path inside the container. */
  path: string;
  env: Record<string, string>;
  shell?: string[];
  prelude?: string;
}

/** Without root there is no chroot, so the script's absolute paths are moved below `root`, and it gets no PATH. */
export function runScript({ root, path, env, shell = ['/bin/sh'], prelude = INSTANT }: ScriptRun): Outcome {
  if (!existsSync(join(root, path))) return { state: 'exited', code: 2, log: [`sh: can't open '${path}'`] };
  for (const program of PROGRAMS) {
    const report = `#!/bin/sh\nfor word in ${program} "$@"; do printf '${MARK}%s\\n' "$word"; done\n`;
    writeFileSync(join(root, program), report, { mode: 0o755 });
  }
  const script = readFileSync(join(root, path), 'utf8').replaceAll(
    /(?<=[\s="'])\/(?=etc\/|var\/|dm-master\b|dm-worker\b)/g,
    './',
  );
  const [command = 'sh', ...options] = shell;
  const { status, stdout, stderr } = spawnSync(command, [...options, '-c', `${prelude}\n${script}`], {
    cwd: root,
    env: { ...env, PATH: '/nonexistent' },
    encoding: 'utf8',
    timeout: 20_000,
  });
  const lines = `${stdout}${stderr}`.split('\n').filter(Boolean);
  const log = lines.filter((line) => !line.startsWith(MARK));
  const [program, ...words] = lines.filter((line) => line.startsWith(MARK)).map((line) => line.slice(MARK.length));
  if (!program) return status === SLEEPING ? { state: 'waiting', log } : { state: 'exited', code: status ?? 137, log };
  const flags = words.map((word): [string, string] => {
    const [name = '', ...value] = word.split('=');
    return [name.replace(/^--?/, ''), value.join('=').replace(/^\.\//, '/')];
  });
  return { state: 'started', program, flags: Object.fromEntries(flags), log };
}
