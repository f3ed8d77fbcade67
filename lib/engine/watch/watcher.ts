// One invocation's watch over a shard of clusters. All that it does starts from `tick`, by the clock.
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { FORMAT } from '../../store/items.ts';
import { BEAT_MS, type MemberItem, type ShardItem, watchKeys } from '../../store/watch.ts';
import { table } from '../backend.ts';
import { ClusterWatch, type Shard } from './cluster-watch.ts';

/** `replaces` is the owner that the sender found, so that a late or repeated message takes nothing over. */
export const WatchMessage = z.object({ shard: z.int().min(0), replaces: z.string().optional() });
export type WatchMessage = z.infer<typeof WatchMessage>;

export const POLL_MS = 3_000;
/** One that dies sooner after each start must never look sound. */
const FIRST_BEAT_MS = 5_000;

export class Watcher implements Shard {
  /** Replaced by whoever runs the ticks. */
  nudge = (): void => {};
  readonly #shard: number;
  readonly #endsAt: number;
  readonly #owner = randomUUID();
  readonly #clusters = new Map<string, ClusterWatch>();
  #beatDueAt = Date.now() + FIRST_BEAT_MS;
  #pollDueAt = 0;
  #hasBeaten = false;
  #isOver = false;

  private constructor(shard: number, endsAt: number) {
    this.#shard = shard;
    this.#endsAt = endsAt;
  }

  /** Nothing if another has taken the shard first. */
  static async start({ shard, replaces }: WatchMessage, endsAt: number): Promise<Watcher | undefined> {
    const watcher = new Watcher(shard, endsAt);
    const owner = watcher.#owner;
    const taken = await table().update<ShardItem>(watchKeys.shard(shard), {
      set: { format: FORMAT, owner, takenAt: Date.now(), endsAt },
      when: `#owner = :owner OR ${replaces ? '#owner = :replaces' : 'attribute_not_exists(#owner)'}`,
      values: { owner, replaces },
      quiet: true,
    });
    return taken && watcher;
  }

  /** When a tick is next needed, besides one in every `POLL_MS`. */
  get dueAt(): number {
    return Math.min(this.#beatDueAt, ...[...this.#clusters.values()].map(({ dueAt }) => dueAt));
  }

  /** What its clusters have under way. */
  get tasks(): Promise<unknown>[] {
    return [...this.#clusters.values()].flatMap(({ tasks }) => tasks);
  }

  /** False once it is over: it has a successor, no cluster or no time. */
  async tick(): Promise<boolean> {
    if (Date.now() >= this.#pollDueAt) await this.#readMembers();
    if (Date.now() >= this.#beatDueAt) await this.#beat();
    if (this.#isOver || this.#clusters.size === 0 || Date.now() >= this.#endsAt) return false;
    for (const cluster of this.#clusters.values()) cluster.tick();
    return true;
  }

  async vouch(): Promise<void> {
    if (!this.#hasBeaten) await this.#beat();
  }

  close(): void {
    for (const cluster of this.#clusters.values()) cluster.close();
  }

  async #beat(): Promise<void> {
    const kept = await table().update<ShardItem>(watchKeys.shard(this.#shard), {
      set: { beatAt: Date.now() },
      when: '#owner = :owner',
      values: { owner: this.#owner },
      quiet: true,
    });
    [this.#isOver, this.#hasBeaten, this.#beatDueAt] = [!kept, true, Date.now() + BEAT_MS];
  }

  async #readMembers(): Promise<void> {
    const members = await table().below<MemberItem>(watchKeys.member(this.#shard));
    this.#pollDueAt = Date.now() + POLL_MS;
    for (const [name, watch] of this.#clusters) {
      const member = members.find(({ cluster }) => cluster === name);
      if (member && !watch.isClosed) watch.member = member;
      else if (this.#clusters.delete(name)) watch.close();
    }
    for (const member of members)
      if (!this.#clusters.has(member.cluster)) this.#clusters.set(member.cluster, new ClusterWatch(member, this));
    // So that the next cluster to join starts a watcher at once.
    if (members.length === 0)
      await table().delete(watchKeys.shard(this.#shard), { when: '#owner = :owner', values: { owner: this.#owner } });
  }
}
