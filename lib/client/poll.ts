import { setTimeout as sleep } from 'node:timers/promises';

export interface PollOptions {
  /** 60 seconds by default. */
  timeoutMs?: number;
  signal?: AbortSignal;
}

const MAX_INTERVAL_MS = 2_000;

/** Yields until time runs out, at least once: often at first, since most commands take milliseconds. */
export async function* polls({ timeoutMs = 60_000, signal }: PollOptions): AsyncGenerator<void> {
  const started = performance.now();
  for (;;) {
    yield;
    const elapsed = performance.now() - started;
    if (elapsed >= timeoutMs) return;
    await sleep(Math.min(MAX_INTERVAL_MS, 40 + elapsed / 8, timeoutMs - elapsed), undefined, { signal });
  }
}
