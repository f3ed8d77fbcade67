// Every resource of a stack, in memory. It reads each once, and afterwards only those that the feed names.
import pMap from 'p-map';
import { isTrue, keyOf, type ObservedResource, refOf } from '../api/resource.ts';
import { Feed } from '../store/feed.ts';
import {
  CLUSTERS_LIST_KEY,
  DUE_INDEX,
  DUE_SHARDS,
  type ScheduleItem,
  STALE_AFTER_SECONDS,
  TROUBLE,
} from '../store/items.ts';
import type { Table } from '../store/table.ts';
import type { Lullplane } from './client.ts';
import { Reader, unlessDenied } from './reader.ts';
import { tableOf } from './stack.ts';

/** Few at first, so that there is something to show. */
const KEYS_PER_STEP = { first: 100, later: 400 };
const INDEX_LAG_MS = 60_000;
const OVERDUE_CHECK_MS = 10_000;
/** After so long without a refresh, the feed may hold more than the table. */
const RELOAD_AFTER_MS = 6 * 3_600_000;

export class Mirror {
  /** By key, the one read longest ago first. */
  readonly resources = new Map<string, ObservedResource>();
  readonly feed: Feed;
  readonly #table: Table;
  readonly #reader: Reader;
  readonly #unread = new Set<string>();
  #startedAt: number | undefined;
  #unlisted: string[] = [];
  /** Absent until everything has been read once. */
  #cursor: number | undefined;
  #followedAt = 0;
  #checkedAt = 0;
  #running: Promise<void> | undefined;

  constructor({ outputs, aws, kinds }: Lullplane) {
    this.#table = tableOf(outputs, aws);
    this.#reader = new Reader(this.#table, kinds);
    this.feed = new Feed(this.#table);
  }

  /** Whether it has every resource, as of the last refresh. */
  get isComplete(): boolean {
    return this.#cursor !== undefined && this.#unread.size === 0;
  }

  /** How many are known to be left to read. */
  get unread(): number {
    return this.#unread.size;
  }

  /** Takes one short step towards the present, or joins the one under way. */
  refresh(): Promise<void> {
    return (this.#running ??= this.#step().finally(() => (this.#running = undefined)));
  }

  /** Progress and messages change without a transition, so a viewer names the resources that it shows. */
  async refreshIfDue(keys: string[]): Promise<void> {
    const isDue = ({ status, metadata: { stale, nextReconcileTime } }: ObservedResource) =>
      stale || isTrue(status, 'Reconciling') || Date.parse(nextReconcileTime ?? '') <= Date.now();
    await this.#read(
      keys.filter((key) => this.resources.has(key) && isDue(this.resources.get(key) as ObservedResource)),
    );
  }

  async #step(): Promise<void> {
    if (this.#cursor !== undefined && Date.now() - this.#followedAt > RELOAD_AFTER_MS) this.#forget();
    const size = KEYS_PER_STEP[this.resources.size < KEYS_PER_STEP.first ? 'first' : 'later'];
    if (this.#startedAt === undefined) await this.#start();
    else if (this.#unlisted.length > 0) await this.#list();
    else if (this.#unread.size === 0) await this.#follow(this.#startedAt);
    const keys = [...this.#unread].slice(0, size);
    await this.#read(keys);
    for (const key of keys) this.#unread.delete(key);
  }

  /** What is in trouble comes first. */
  async #start(): Promise<void> {
    const startedAt = Date.now();
    const lists = [TROUBLE.stalled, TROUBLE.failed, CLUSTERS_LIST_KEY];
    const [stalled = [], failed = [], clusters = []] = await Promise.all(lists.map((it) => this.#table.listKeys(it)));
    for (const key of [...stalled, ...failed, ...clusters]) this.#unread.add(key);
    this.#unlisted = [...new Set(clusters.map((key) => refOf(key).cluster))];
    this.#startedAt = startedAt;
  }

  async #list(): Promise<void> {
    const some = this.#unlisted.slice(0, KEYS_PER_STEP.first);
    const lists = await pMap(some, (cluster) => this.#table.listKeys(cluster), { concurrency: 16 });
    for (const key of lists.flat()) if (!this.resources.has(key)) this.#unread.add(key);
    this.#unlisted = this.#unlisted.slice(some.length);
  }

  async #follow(startedAt: number): Promise<void> {
    let cursor = this.#cursor ?? (await this.feed.lastBefore(startedAt - INDEX_LAG_MS));
    for await (const { number, transitions } of this.feed.pagesFrom(cursor + 1)) {
      if (number !== cursor + 1 && this.#cursor !== undefined) return this.#forget();
      cursor = number;
      for (const { resource, uid, sequence } of transitions) {
        const known = this.resources.get(keyOf(resource))?.metadata;
        if (known?.uid !== uid || known.sequence < sequence) this.#unread.add(keyOf(resource));
      }
    }
    [this.#cursor, this.#followedAt] = [cursor, Date.now()];
    if (Date.now() - this.#checkedAt >= OVERDUE_CHECK_MS) await this.#checkOverdue();
  }

  /** A step that does not run leaves no transition, and nor may the one that ends the wait. */
  async #checkOverdue(): Promise<void> {
    const now = Date.now();
    const look = async (shard: number) => {
      const condition = '#dueShard = :shard AND #dueAt <= :now';
      for await (const item of this.#table.query<ScheduleItem>(condition, { shard, now }, { index: DUE_INDEX })) {
        const isStale = now - (item.overdueSince ?? item.dueAt ?? now) > STALE_AFTER_SECONDS * 1000;
        if (isStale && !this.resources.get(item.pk)?.metadata.stale) this.#unread.add(item.pk);
      }
    };
    await unlessDenied(Promise.all(Array.from({ length: DUE_SHARDS }, (_, shard) => look(shard))));
    const stale = [...this.resources].filter(([, { metadata }]) => metadata.stale);
    for (const [key] of stale.slice(0, KEYS_PER_STEP.first)) this.#unread.add(key);
    this.#checkedAt = now;
  }

  async #read(keys: string[]): Promise<void> {
    const before = keys.map((key) => this.resources.get(key));
    const found = await this.#reader.resources(keys);
    const byKey = new Map(found.map((it) => [keyOf({ kind: it.kind, ...it.metadata }), it]));
    for (const [index, key] of keys.entries()) {
      const [fresh, known] = [byKey.get(key), this.resources.get(key)];
      // Two reads of one key may overtake each other.
      const isOlder =
        fresh && fresh.metadata.uid === known?.metadata.uid && fresh.metadata.sequence < known.metadata.sequence;
      if (isOlder || (before[index] && !known)) continue;
      this.resources.delete(key);
      if (fresh) this.resources.set(key, fresh);
    }
  }

  #forget(): void {
    this.resources.clear();
    this.#unread.clear();
    [this.#startedAt, this.#cursor] = [undefined, undefined];
  }
}
