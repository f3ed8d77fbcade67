import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';

/**
 * Runs a program until it ends or its standard input closes. The kernel closes that pipe however the parent dies,
 * so not even `kill -9` leaves a server behind.
 */
const WATCHDOG = `exec 3<&0; "$@" </dev/null 3<&- & child=$!; { read -r _ <&3; kill -9 $child; } 2>/dev/null & wait $child`;

const START_TIMEOUT_MS = 120_000;

export interface Started {
  /** Polls `probe` until it is true. Fails, with the end of the log, if the program ends first. */
  ready(probe: () => Promise<boolean>): Promise<void>;
  stop(): Promise<void>;
}

export type Place = Pick<Processes, 'directory' | 'start' | 'removeDirectoryOnExit'>;

/** The programs of one sandbox. Each logs to `<directory>/<name>.log`. */
export class Processes {
  readonly directory: string;
  readonly #children = new Map<ChildProcess, Pick<Started, 'stop'>>();
  readonly #janitors = new Map<string, ChildProcess>();
  #isDisposed = false;

  constructor(directory: string) {
    this.directory = directory;
  }

  /** For programs whose files would clash with the others'. They end with those. */
  within(folder: string): Place {
    const directory = join(this.directory, folder);
    mkdirSync(directory, { recursive: true });
    return {
      directory,
      start: (name, ...rest) => this.start(join(folder, name), ...rest),
      removeDirectoryOnExit: (other) => this.removeDirectoryOnExit(other),
    };
  }

  start(name: string, command: string[], env: NodeJS.ProcessEnv = {}): Started {
    if (this.#isDisposed) throw new Error('the sandbox is ending');
    const logFile = join(this.directory, `${name}.log`);
    const log = openSync(logFile, 'a');
    const { PATH, HOME, LANG } = process.env;
    // None of the user's credentials or profiles, and a process group of its own, which Ctrl-C does not reach.
    const child = spawn('sh', ['-c', WATCHDOG, 'sh', ...command], {
      env: { PATH, HOME, LANG, ...env },
      stdio: ['pipe', log, log],
      detached: true,
    });
    closeSync(log);
    const stop = () => this.#stop(child);
    this.#children.set(
      child.on('exit', () => this.#children.delete(child)),
      { stop },
    );

    return {
      ready: async (probe) => {
        const started = performance.now();
        let refusal = '';
        const noteRefusal = (error: unknown) => {
          refusal = ` (${inspect(error).slice(0, 600)})`;
          return false;
        };
        while (!(await probe().catch(noteRefusal))) {
          if (!this.#children.has(child) || performance.now() - started > START_TIMEOUT_MS) {
            throw new Error(
              `${name} did not start${refusal}. The end of its log:\n${readFileSync(logFile, 'utf8').slice(-1500)}`,
            );
          }
          await sleep(100);
        }
      },
      stop,
    };
  }

  /** Removes a directory once this process is gone, whatever ends it, unless `dispose` has by then. */
  removeDirectoryOnExit(directory = this.directory): void {
    // The marker tells this directory from a successor of the same name.
    const marker = `.owner-${process.pid}`;
    writeFileSync(join(directory, marker), '');
    const script = 'read -r _; sleep 1; [ -e "$1/$2" ] && rm -rf "$1"';
    const janitor = spawn('sh', ['-c', script, 'sh', directory, marker], {
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
    });
    this.#janitors.set(directory, janitor);
    janitor.unref();
    (janitor.stdin as unknown as { unref(): void }).unref();
  }

  running(): Pick<Started, 'stop'>[] {
    return [...this.#children.values()];
  }

  async stopAll(): Promise<void> {
    await Promise.all(this.running().map((started) => started.stop()));
  }

  async dispose(): Promise<void> {
    this.#isDisposed = true;
    await this.stopAll();
    for (const [directory, janitor] of this.#janitors) {
      rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
      janitor.kill('SIGKILL');
    }
  }

  async #stop(child: ChildProcess): Promise<void> {
    if (!this.#children.has(child)) return;
    const exited = once(child, 'exit');
    child.stdin?.destroy();
    await exited;
  }
}

export async function listenOnLoopback(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

/**
 * For programs that cannot pick a port themselves. It is drawn from below the kernel's ephemeral range, so no
 * outgoing connection takes it before the program binds.
 */
export async function freePort(): Promise<number> {
  for (;;) {
    // fetch refuses port 10080.
    const port = 11_000 + Math.floor(Math.random() * 20_000);
    const server = createServer().listen(port, '127.0.0.1');
    if (
      await once(server, 'listening').then(
        () => true,
        () => false,
      )
    ) {
      await once(server.close(), 'close');
      return port;
    }
  }
}
