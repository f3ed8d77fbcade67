// Watchers on the harness's clock. Each of a watcher's ticks runs as an invocation, so that it is judged and can be killed.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Watcher } from '../../lib/engine/watch/watcher.ts';

/** Runs `work` as the watch function, and says whether that failed or was killed. */
type AsFunction = (work: () => Promise<unknown>) => Promise<boolean>;

const LIFE_MS = 870_000;
/** In real time. Work that takes longer, as with a cluster that hangs, goes on by itself. */
const PATIENCE_MS = 1_000;

export class Watchers {
  /** Set it to `POLL_MS` to count every request; by default a watcher looks for new clusters only when time passes. */
  tickEveryMs = Infinity;
  /** While true, none can start. */
  areBroken = false;
  readonly running = new Map<Watcher, { tickedAt: number; isNudged: boolean }>();
  readonly #asFunction: AsFunction;

  constructor(asFunction: AsFunction) {
    this.#asFunction = asFunction;
  }

  async start(body: string): Promise<void> {
    // Only now, as the logger reads its environment when it is loaded.
    const { Watcher, WatchMessage } = await import('../../lib/engine/watch/watcher.ts');
    if (this.areBroken) return;
    await this.#asFunction(async () => {
      const watcher = await Watcher.start(WatchMessage.parse(JSON.parse(body)), Date.now() + LIFE_MS);
      if (!watcher) return;
      const state = { tickedAt: 0, isNudged: false };
      watcher.nudge = () => (state.isNudged = true);
      this.running.set(watcher, state);
    });
  }

  /** False if none had anything to do. */
  async tick(): Promise<boolean> {
    const due = [...this.running].filter(([, { tickedAt, isNudged }]) => isNudged || tickedAt !== Date.now());
    for (const [watcher, state] of due) {
      Object.assign(state, { tickedAt: Date.now(), isNudged: false });
      let goesOn = false;
      const hasFailed = await this.#asFunction(async () => {
        goesOn = await watcher.tick();
        await Promise.race([Promise.all(watcher.tasks), sleep(PATIENCE_MS, undefined, { ref: false })]);
      });
      if (hasFailed || !goesOn) this.kill(watcher);
    }
    return due.length > 0;
  }

  nextTickAt(): number {
    const times = [...this.running].flatMap(([{ dueAt }, { tickedAt }]) => [dueAt, tickedAt + this.tickEveryMs]);
    return Math.min(...times.filter((at) => at > Date.now()));
  }

  /** All of them, by default. */
  kill(one?: Watcher): void {
    for (const watcher of one ? [one] : this.running.keys()) {
      watcher.close();
      this.running.delete(watcher);
    }
  }
}
