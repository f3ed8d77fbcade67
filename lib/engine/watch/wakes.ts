// Folds one cluster's events into wake-ups.
import pMap from 'p-map';
import { stir } from '../schedule.ts';

/** The first event of a resource wakes it at once, and further ones after this long. */
const FOLD_MS = 250;
/** A resource whose objects never come to rest is woken ever less often. */
const QUICK_WAKES = 20;
const MAX_FOLD_MS = 5_000;
/** In a storm, a step is better spent once a resource's objects are quiet: this long for each that waits, beyond a few. */
const QUIET_MS_EACH = 50;
const FEW = 3;
const MAX_RESOURCES = 2_000;
const CONCURRENCY = 8;

interface Entry {
  /** When the last event came that no wake-up has followed yet. */
  seenAt?: number;
  /** When the first of those came. */
  since: number;
  notBefore: number;
  inARow: number;
}

const hasRested = ({ seenAt, notBefore }: Entry) => seenAt === undefined && notBefore + 2 * FOLD_MS < Date.now();

const dueAtOf = ({ seenAt, since, notBefore }: Entry, quietMs: number) =>
  seenAt === undefined ? Infinity : Math.max(notBefore, Math.min(seenAt + quietMs, since + MAX_FOLD_MS));

export class Wakes {
  readonly #entries = new Map<string, Entry>();

  /** False if there is no room to remember it. */
  add(key: string): boolean {
    const known = this.#entries.get(key);
    if (!known && this.#entries.size >= MAX_RESOURCES) return this.#hasMadeRoom() && this.add(key);
    const entry: Entry = known && !hasRested(known) ? known : { since: 0, notBefore: 0, inARow: 0 };
    if (entry.seenAt === undefined) entry.since = Date.now();
    entry.seenAt = Date.now();
    this.#entries.set(key, entry);
    return true;
  }

  #hasMadeRoom(): boolean {
    for (const [key, { seenAt }] of this.#entries) if (seenAt === undefined) return this.#entries.delete(key);
    return false;
  }

  get #quietMs(): number {
    let waiting = 0;
    for (const { seenAt } of this.#entries.values()) if (seenAt !== undefined) waiting += 1;
    return Math.max(0, waiting - FEW) * QUIET_MS_EACH;
  }

  get dueAt(): number {
    const quietMs = this.#quietMs;
    let first = Infinity;
    for (const entry of this.#entries.values()) first = Math.min(first, dueAtOf(entry, quietMs));
    return first;
  }

  /** Sends those that are due, or all. What fails stays for the next time. */
  async flush(all = false): Promise<void> {
    const [now, quietMs] = [Date.now(), this.#quietMs];
    const due: [string, Entry, number][] = [];
    for (const [key, entry] of this.#entries) {
      if (hasRested(entry)) this.#entries.delete(key);
      if (entry.seenAt === undefined || (dueAtOf(entry, quietMs) > now && !all)) continue;
      due.push([key, entry, entry.seenAt]);
      entry.seenAt = undefined;
      entry.inARow += 1;
      entry.notBefore = now + Math.min(MAX_FOLD_MS, FOLD_MS * Math.max(1, entry.inARow - QUICK_WAKES));
    }
    const send = ([key, entry, seenAt]: (typeof due)[number]) =>
      stir(key, seenAt).catch((error: unknown) => {
        entry.seenAt ??= seenAt;
        throw error;
      });
    await pMap(due, send, { concurrency: CONCURRENCY, stopOnError: false });
  }
}
