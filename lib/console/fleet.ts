// The lists of resources and of clusters, from a mirror of the stack.
import { setTimeout as sleep } from 'node:timers/promises';
import { clusterRef, FLEET, isCluster, keyOf, type ObservedResource, SCHEDULE_LABEL } from '../api/resource.ts';
import { groupBy } from '../api/values.ts';
import type { Mirror } from '../client/mirror.ts';
import { rowOf, startsRuns, type Summary, summaryOf } from './rows.ts';
import type { Search, Searchable } from './search.ts';
import { type ClustersView, type ListView, type Paged, type Row, STANDINGS, type Tally } from './shapes.ts';

const ROWS_PER_PAGE = 50;
const CLUSTERS_PER_PAGE = 30;
const RUNS_SHOWN = 12;
/** Reading the whole fleet is much work, and a page that opens at once is served first. */
const HEAD_START_MS = 1_000;
/** While the first reading gets on, a request does not wait for its present step. */
const GETS_ON_MS = 2_000;

interface Entry {
  resource: ObservedResource;
  cluster: ObservedResource | undefined;
  summary: Summary;
  searchable: Searchable;
  urgency: number;
}

export const RESOURCE_STATES = [...STANDINGS, 'paused'];

export class Fleet {
  readonly #mirror: Mirror;
  readonly #entries = new WeakMap<ObservedResource, Entry>();
  #gotOnAt = -Infinity;
  #isClosed = false;

  constructor(mirror: Mirror) {
    this.#mirror = mirror;
  }

  /** A failure shows in the next request, which tries again. */
  start(): void {
    this.#step()
      .then(() => sleep(HEAD_START_MS, undefined, { ref: false }))
      .then(() => this.#catchUp())
      .catch(() => {});
  }

  close(): void {
    this.#isClosed = true;
  }

  async list(search: Search, page: number, order: 'urgent' | 'newest'): Promise<ListView> {
    await this.#refresh();
    const select = () => {
      const all = this.#all();
      const similar = all.filter(({ searchable }) => search.matches(searchable, 'is'));
      const found = similar.filter(({ searchable }) => search.matches(searchable));
      const [shown, paged] = this.#paged(found.toSorted(order === 'urgent' ? byUrgency : byAge), page, ROWS_PER_PAGE);
      return { all, similar, shown, paged };
    };
    if (this.#mirror.isComplete) await this.#mirror.refreshIfDue(select().shown.map(({ summary }) => summary.key));
    const { all, similar, shown, paged } = select();
    const rows = shown.map((entry): Row => ({ ...rowOf(entry.resource, entry.summary), runs: runsOf(entry, all) }));
    return { ...paged, rows, tally: tallyOf(similar), hints: paged.total === 0 ? search.hints : [] };
  }

  /** Those with the most urgent resource come first. */
  async clusters(page: number): Promise<ClustersView> {
    await this.#refresh();
    const entries = this.#all().filter(({ summary }) => summary.cluster !== FLEET);
    const groups = [...groupBy(entries.toSorted(byUrgency), ({ summary }) => summary.cluster)];
    const [shown, paged] = this.#paged(groups, page, CLUSTERS_PER_PAGE);
    const clusters = shown.map(([name, members]) => {
      const own = members.find(({ resource }) => isCluster(resource));
      const kinds = groupBy(
        members.filter((entry) => entry !== own),
        ({ summary }) => summary.kind,
      );
      return {
        name,
        row: own && rowOf(own.resource, own.summary),
        kinds: [...kinds.keys()].toSorted().map((kind): [string, Tally] => [kind, tallyOf(kinds.get(kind) ?? [])]),
      };
    });
    return { ...paged, clusters };
  }

  async #refresh(): Promise<void> {
    if (this.#mirror.isComplete || performance.now() - this.#gotOnAt > GETS_ON_MS) await this.#step();
    this.#catchUp().catch(() => {});
  }

  /** Those who catch up side by side share each step. */
  async #catchUp(): Promise<void> {
    while (!this.#mirror.isComplete && !this.#isClosed) await this.#step();
  }

  async #step(): Promise<void> {
    await this.#mirror.refresh();
    this.#gotOnAt = performance.now();
  }

  #all(): Entry[] {
    const { resources } = this.#mirror;
    return [...resources.values()].map((resource) => {
      const cluster = resources.get(keyOf(clusterRef(resource.metadata.cluster)));
      const known = this.#entries.get(resource);
      if (known && known.cluster === cluster) return known;
      const summary = summaryOf(resource, cluster);
      const { standing, paused, reason, message } = summary;
      const searchable = {
        ...summary,
        states: [standing, ...(paused ? ['paused'] : [])],
        text: `${reason} ${message}`,
      };
      // A cluster that is well is the least news.
      const urgency = STANDINGS.indexOf(standing) + Number(standing === 'ready' && isCluster(resource));
      const entry = { resource, cluster, summary, searchable, urgency };
      this.#entries.set(resource, entry);
      return entry;
    });
  }

  #paged<T>(all: T[], wanted: number, pageSize: number): [T[], Paged] {
    const { resources, unread, isComplete } = this.#mirror;
    const page = Math.max(1, Math.min(wanted, Math.ceil(all.length / pageSize)));
    const loading = isComplete ? undefined : { read: resources.size, total: resources.size + unread };
    return [all.slice((page - 1) * pageSize, page * pageSize), { total: all.length, page, pageSize, loading }];
  }
}

const compare = (a: string, b: string) => Number(a > b) - Number(a < b);
const byUrgency = (a: Entry, b: Entry) => a.urgency - b.urgency || compare(a.summary.key, b.summary.key);
const byAge = (a: Entry, b: Entry) =>
  compare(b.resource.metadata.creationTimestamp, a.resource.metadata.creationTimestamp) || byUrgency(a, b);

function tallyOf(entries: Entry[]): Tally {
  const tally: Tally = {};
  for (const { summary } of entries) tally[summary.standing] = (tally[summary.standing] ?? 0) + 1;
  return tally;
}

function runsOf({ resource, summary: own }: Entry, all: Entry[]): Row['runs'] {
  if (!startsRuns(resource)) return undefined;
  const isRun = ({ summary: { labels, cluster, namespace } }: Entry) =>
    labels[SCHEDULE_LABEL] === own.name && cluster === own.cluster && namespace === own.namespace;
  const latest = all.filter(isRun).toSorted(byAge).slice(0, RUNS_SHOWN).toReversed();
  return latest.map(({ summary: { key, name, standing, phase } }) => ({ key, name, standing, phase }));
}
