// One cluster's watches. Its work is never awaited, so that a cluster which hangs holds up no other.
import { canonicalJson } from '../../api/hash.ts';
import { clusterRef, keyOf } from '../../api/resource.ts';
import { truncate } from '../../api/values.ts';
import { connectionTo } from '../../cluster/connect.ts';
import type { Connection } from '../../kube/connection.ts';
import { OWNER_ANNOTATION } from '../../kube/marks.ts';
import { WatchClient } from '../../kube/watch.ts';
import { FORMAT, isLive, itemKeys, type ResourceItem, type ValueItem } from '../../store/items.ts';
import {
  BEAT_MS,
  EVERY_OBJECT,
  type MemberItem,
  type Needs,
  type Scope,
  scopeId,
  scopeMark,
  scopeOf,
  watchKeys,
  type WatchState,
  widened,
} from '../../store/watch.ts';
import { table } from '../backend.ts';
import { hurry, hurryCluster } from '../fleet.ts';
import { wake } from '../schedule.ts';
import { decodeCluster } from '../stored-cluster.ts';
import { logger } from '../telemetry.ts';
import { type Listener, ScopeWatch } from './scope-watch.ts';
import { Wakes } from './wakes.ts';

/** Beyond these, what a resource needs is polled. */
const MAX_WATCHES = 360;
const RELOAD_MS = 300_000;
const CHECKPOINT_MS = 60_000;
const RETRY_MS = 5_000;
/** More than this between two beats would take the watcher's processor from the other clusters. */
const FLOOD_EVENTS = 10_000;
const FLOOD_PAUSE_MS = 300_000;
/** Controllers pass our label on to these, without the annotation. */
const UNANNOTATED = new Set(['pods', 'persistentvolumeclaims']);

export interface Shard {
  /** Asks for a tick. */
  nudge(): void;
  /** Vouches for the clusters' stored states, unless it has done so lately. */
  vouch(): Promise<void>;
}

export class ClusterWatch implements Listener {
  member: MemberItem;
  isClosed = false;
  readonly #shard: Shard;
  readonly #watches = new Map<string, ScopeWatch>();
  readonly #wakes = new Wakes();
  /** By scope, the resources that need it. */
  #needers = new Map<string, string[]>();
  #way: { connection: Connection; client: WatchClient; identity?: string } | undefined;
  #stored: WatchState | undefined;
  #loaded = { changes: -1, at: 0 };
  /** Whose events may have been missed: these resources', or all. */
  #missed: Set<string> | 'all' = new Set();
  /** An object has changed whose owner is not known. All resources are checked for those, but not often. */
  #hasUnrouted = false;
  #events = 0;
  readonly #times = { ping: 0, checkpoint: 0, floodEnds: 0, retry: 0, unrouted: 0 };
  readonly #tasks = new Map<string, Promise<unknown>>();

  constructor(member: MemberItem, shard: Shard) {
    this.member = member;
    this.#shard = shard;
  }

  /** When `tick` next has something to do, besides what the shard's own beat brings. */
  get dueAt(): number {
    const opens = this.#tasks.has('tend') ? [] : [...this.#watches.values()].map(({ dueAt }) => dueAt);
    const next = Math.min(this.#tasks.has('wake') ? Infinity : this.#wakes.dueAt, ...opens);
    return Math.max(next, this.#times.retry);
  }

  get tasks(): Promise<unknown>[] {
    return [...this.#tasks.values()];
  }

  tick(): void {
    const now = Date.now();
    if (this.isClosed || now < this.#times.retry) return;
    if (this.#hasUnrouted && now >= this.#times.unrouted)
      [this.#missed, this.#hasUnrouted, this.#times.unrouted] = ['all', false, now + RELOAD_MS];
    if (this.#wakes.dueAt <= now) this.#start('wake', () => this.#wakes.flush());
    if (now >= this.#times.ping) {
      [this.#times.ping, this.#events] = [now + BEAT_MS, 0];
      this.#tasks.delete('ping');
      this.#start('ping', async () => this.#way?.client.ping());
      this.#start('tend', () => this.#tend());
    } else if (this.#loaded.changes !== this.member.changes || this.#missed === 'all' || this.dueAt <= now)
      this.#start('tend', () => this.#tend());
  }

  #start(name: string, work: () => Promise<unknown>): void {
    if (this.#tasks.has(name)) return;
    const task = work()
      .catch((error: unknown) => {
        logger.warn('cannot watch a cluster', { cluster: this.member.cluster, error });
        this.#times.retry = Date.now() + RETRY_MS;
      })
      .finally(() => {
        if (this.#tasks.get(name) === task) this.#tasks.delete(name);
        if (name !== 'ping') this.#shard.nudge();
      });
    this.#tasks.set(name, task);
  }

  close(): void {
    this.isClosed = true;
    this.#closeWatches();
  }

  #closeWatches(): void {
    for (const watch of this.#watches.values()) watch.close();
    this.#watches.clear();
    this.#way?.client.close();
  }

  onChange: Listener['onChange'] = ({ scope }, { type, object: { metadata } }) => {
    if ((this.#events += 1) > FLOOD_EVENTS) {
      this.#times.floodEnds = Date.now() + FLOOD_PAUSE_MS;
      this.#times.ping = 0;
      this.#closeWatches();
      return this.#shard.nudge();
    }
    // Only our own steps create our objects, and a node's metadata changes with each report of its kubelet.
    if (
      type === 'BOOKMARK' ||
      (type === 'ADDED' && !scope.name) ||
      (type === 'MODIFIED' && scope.name === EVERY_OBJECT)
    )
      return;
    const [, kind, namespace, name] =
      /^(\w{1,40}) (?:([-a-z0-9]{1,63})\/)?([-a-z0-9.]{1,253})$/.exec(metadata.annotations?.[OWNER_ANNOTATION] ?? '') ??
      [];
    const owners = kind && name ? [keyOf({ cluster: this.member.cluster, kind, namespace, name })] : [];
    const keys = scope.name ? (this.#needers.get(scopeId(scope)) ?? []) : owners;
    this.#hasUnrouted ||= !scope.name && owners.length === 0 && !UNANNOTATED.has(scope.plural);
    if (!keys.every((key) => this.#wakes.add(key))) this.#missed = 'all';
    this.#shard.nudge();
  };

  onFreshStart({ scope }: ScopeWatch, wasLost: boolean): void {
    if (wasLost && !scope.name) this.#missed = 'all';
    if (this.#missed === 'all') return;
    for (const [id, keys] of this.#needers)
      if (id === scopeId(scope) || scopeId(widened(scopeOf(id))) === scopeId(scope))
        for (const key of keys) this.#missed.add(key);
  }

  onEnd = (): void => this.#shard.nudge();

  async #tend(): Promise<void> {
    if (this.#loaded.changes !== this.member.changes || Date.now() - this.#loaded.at >= RELOAD_MS) await this.#load();
    const client = this.#way?.client;
    // The second round is for the namespaces of a type that may not be watched in all.
    for (let round = 0; round < 2 && client && !this.isClosed; round += 1) {
      this.#chooseScopes();
      const due = [...this.#watches.values()].filter(({ dueAt }) => dueAt <= Date.now());
      await Promise.all(due.map((watch) => watch.open(client)));
    }
    if (!this.isClosed) await this.#publish();
  }

  async #load(): Promise<void> {
    const { cluster: name, changes, generation } = this.member;
    const [[item, state], needs] = await Promise.all([
      table().getAll<[ResourceItem, ValueItem]>([itemKeys.resource(keyOf(clusterRef(name))), watchKeys.state(name)]),
      table().below<ValueItem>(watchKeys.needs(name)),
    ]);
    const cluster = isLive(item) ? decodeCluster(item, name) : undefined;
    if (!cluster?.spec.watch) {
      await table().delete(watchKeys.state(name));
      await table().delete(this.member, { when: '#generation = :generation', values: { generation } });
      return this.close();
    }
    this.#needers = new Map();
    for (const { sk, value } of needs)
      for (const id of JSON.parse(value) as Needs) {
        const key = sk.slice(watchKeys.needs(name).sk.length);
        if (!this.#needers.get(id)?.push(key)) this.#needers.set(id, [key]);
      }

    const [connection, identity] = [connectionTo(cluster), cluster.identity?.since];
    if (this.#way?.connection !== connection || this.#way.identity !== identity) {
      this.#closeWatches();
      this.#way = { connection, identity, client: new WatchClient(connection) };
      this.#stored = state && (JSON.parse(state.value) as WatchState);
      // Another Kubernetes cluster's versions mean nothing here.
      const isSame = this.#stored?.identity === identity;
      for (const [id, version] of Object.entries(isSame ? (this.#stored?.versions ?? {}) : {}))
        this.#watches.set(id, new ScopeWatch(scopeOf(id), version, this));
      if (this.#stored && !isSame) this.#missed = 'all';
    }
    this.#loaded = { changes, at: Date.now() };
  }

  /** A type stays watched, as a resource that finds it covered does not say that it needs it. */
  #chooseScopes(): void {
    if (Date.now() < this.#times.floodEnds) return;
    const needed = [...this.#needers.keys()].map(scopeOf);
    const isConfined = (scope: Scope) => this.#watches.get(scopeId(widened(scope)))?.refusal === 'Forbidden';
    const lasting = [...this.#watches.values()].filter(
      ({ scope, refusal }) => !scope.name && !scope.namespace && refusal !== 'Absent',
    );
    const wanted = [
      ...lasting.map(({ scope }) => scope),
      ...needed.filter(({ name }) => !name).map(widened),
      ...needed.filter((scope) => !scope.name && (isConfined(scope) || this.#awaitsWide(scope))),
      ...needed.filter(({ name }) => name),
    ];
    const ids = new Set([...new Set(wanted.map(scopeId))].slice(0, MAX_WATCHES));
    for (const [id, watch] of this.#watches) if (!ids.has(id) && this.#watches.delete(id)) watch.close();
    for (const id of ids)
      if (!this.#watches.has(id)) this.#watches.set(id, new ScopeWatch(scopeOf(id), undefined, this));
  }

  /** A namespace's watch goes on until that of all namespaces is sound. */
  #awaitsWide = (scope: Scope) =>
    this.#watches.has(scopeId(scope)) && !this.#watches.get(scopeId(widened(scope)))?.isSound;

  #trouble(): WatchState['trouble'] {
    if (Date.now() < this.#times.floodEnds)
      return { reason: 'TooManyEvents', message: `over ${FLOOD_EVENTS} events came in ${BEAT_MS / 1000} seconds` };
    const all = [...this.#watches.values()];
    const hasStandIn = ({ scope }: ScopeWatch) =>
      !scope.namespace &&
      all.some((other) => other.scope.namespace && scopeId(widened(other.scope)) === scopeId(scope));
    const forbidden = all.filter((watch) => watch.refusal === 'Forbidden' && !hasStandIn(watch));
    const names = forbidden.map(({ scope }) => `${scope.plural}${scope.namespace ? ` in ${scope.namespace}` : ''}`);
    if (names.length > 0)
      return {
        reason: 'Forbidden',
        message: truncate(`may not watch ${[...new Set(names)].toSorted().join(', ')}`, 300),
      };
    const failure = all.find((watch) => !watch.isSound && !watch.refusal && watch.failure)?.failure;
    return failure && { reason: 'WatchFailing', message: truncate(failure.message, 300) };
  }

  /** Stores what is covered, and versions whose events have all led to their wake-ups. */
  async #publish(): Promise<void> {
    const { cluster } = this.member;
    const watches = [...this.#watches];
    const state: WatchState = {
      covered: watches.flatMap(([, watch]) => (watch.isSound ? scopeMark(watch.scope) : [])).toSorted(),
      trouble: this.#trouble(),
      versions: Object.fromEntries(
        watches.flatMap(([id, { version, refusal, scope }]) => {
          const known = version ?? this.#stored?.versions[scopeId(scope)];
          return known === undefined || refusal ? [] : [[id, known]];
        }),
      ),
      identity: this.#way?.identity,
    };
    const missed = this.#missed;
    this.#missed = new Set();
    await (missed === 'all' ? hurryCluster(cluster) : hurry([...missed])).catch((error: unknown) => {
      this.#missed = 'all';
      throw error;
    });

    const verdictOf = (of: WatchState | undefined) =>
      canonicalJson([of?.covered, of?.trouble?.reason, of?.trouble?.reason === 'Forbidden' && of.trouble]);
    const isNews = verdictOf(state) !== verdictOf(this.#stored);
    const canWait = Date.now() < this.#times.checkpoint || this.#hasUnrouted;
    if (!isNews && (canWait || canonicalJson(state) === canonicalJson(this.#stored))) return;
    await this.#tasks.get('wake');
    await this.#wakes.flush(true);
    await table().put({ ...watchKeys.state(cluster), format: FORMAT, value: JSON.stringify(state) } as ValueItem);
    if (isNews) await this.#shard.vouch().then(() => wake(keyOf(clusterRef(cluster))));
    [this.#stored, this.#times.checkpoint] = [state, Date.now() + CHECKPOINT_MS];
  }
}
