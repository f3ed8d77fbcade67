import { setTimeout as sleep } from 'node:timers/promises';
import type { Transition } from '../api/events.ts';
import { type LabelSelector, matchesSelector } from '../api/kubernetes.ts';
import { retentionDays } from '../api/limits.ts';
import { principalOf } from '../cluster/access.ts';
import type { Feed } from '../store/feed.ts';
import { CursorRefused } from './errors.ts';

export interface EventFilter {
  cluster?: string;
  kind?: string;
  namespace?: string;
  selector?: LabelSelector;
  /** An IAM unique id, with or without its session's name. */
  sender?: string;
}

export interface EventOptions extends EventFilter {
  /** From a snapshot or an earlier batch. Without it or `since`, all that is kept. */
  cursor?: string;
  since?: Date;
  /** Wait for more at the end, until `signal` aborts. */
  follow?: boolean;
  signal?: AbortSignal;
}

export interface EventBatch {
  /** In order for each resource. Empty if the filter matched nothing. */
  transitions: Transition[];
  /** Store it once they are handled. */
  cursor: string;
}

const FOLLOW_INTERVAL_MS = 1_000;
const REMEMBERED_RESOURCES = 100_000;

/** Yields at least one batch, so that a reader always gets a cursor. */
export async function* eventBatches(feed: Feed, options: EventOptions): AsyncGenerator<EventBatch> {
  const { cursor, since, follow, signal } = options;
  if (cursor !== undefined && !/^\d{1,12}$/.test(cursor))
    throw new CursorRefused(`${JSON.stringify(cursor)} is no cursor; take one from a snapshot or from events`);
  if (Number.isNaN(since?.getTime() ?? 0)) throw new CursorRefused('since is no valid date');
  let at = cursor === undefined ? await feed.lastBefore(since?.getTime() ?? 0) : Number(cursor);
  const tooOld = () =>
    new CursorRefused(
      `cursor ${at} is too old: the feed keeps ${retentionDays.history} days, and what followed it is gone; start again from a snapshot`,
    );

  // Before the pages, as it is written after them.
  const head = await feed.head();
  if (at > head && (await feed.pagesFrom(at).next()).value?.number !== at)
    throw new CursorRefused(
      `cursor ${at} is past the end of the feed, which is ${head}; it is from another stack or table`,
    );

  const isNew = repeatFilter();
  let hasYielded = false;
  for (;;) {
    for await (const { number, transitions } of feed.pagesFrom(at + 1)) {
      if (number !== at + 1) throw tooOld();
      [at, hasYielded] = [number, true];
      yield { transitions: transitions.filter((each) => matches(options, each) && isNew(each)), cursor: String(at) };
      if (signal?.aborted) return;
    }
    if (at < head) throw tooOld();
    if (!hasYielded) yield { transitions: [], cursor: String(at) };
    hasYielded = true;
    if (!follow || !(await sleep(FOLLOW_INTERVAL_MS, true, { signal }).catch(() => false))) return;
  }
}

function matches(options: EventOptions, { resource, labels, command, time }: Transition): boolean {
  const { selector = {}, sender = command.sender, since } = options;
  return (
    (['cluster', 'kind', 'namespace'] as const).every(
      (field) => (options[field] ?? resource[field]) === resource[field],
    ) &&
    matchesSelector(selector, labels) &&
    [command.sender, principalOf(command.sender)].includes(sender) &&
    Date.parse(time) >= (since?.getTime() ?? 0)
  );
}

/** The stream is delivered at least once, so a page may repeat transitions of an earlier one. */
function repeatFilter(): (transition: Transition) => boolean {
  const last = new Map<string, number>();
  return ({ uid, sequence }) => {
    if (sequence <= (last.get(uid) ?? 0)) return false;
    if (last.size >= REMEMBERED_RESOURCES) last.clear();
    last.set(uid, sequence);
    return true;
  };
}
