import type { KindSchemas, KindSummary } from '../api/catalog.ts';
import type { Outcome, Revision, Transition } from '../api/events.ts';
import {
  type CommonStatus,
  isCluster,
  keyOf,
  type ObservedResource,
  refOf,
  type Resource,
  type ResourceRef,
} from '../api/resource.ts';
import { groupBy } from '../api/values.ts';
import {
  CorruptItem,
  type Decodable,
  decodeResource,
  expiredResourceOf,
  freshnessOf,
  lastCommandOf,
  salvageResource,
  splitStatus,
} from '../store/decode.ts';
import {
  type CatalogItem,
  CLUSTERS_LIST_KEY,
  isLive,
  type ItemKey,
  itemKeys,
  type ResourceItem,
  type ScheduleItem,
  type ValueItem,
} from '../store/items.ts';
import { shownLabels } from '../store/owners.ts';
import { readRevisions } from '../store/revisions.ts';
import type { Table } from '../store/table.ts';
import { LullplaneError } from './errors.ts';
import type { KnownKinds } from './known-kinds.ts';
import { presentAs } from './presentation.ts';

export interface ListFilter {
  /** Every cluster when absent. */
  cluster?: string;
  kind?: string;
  namespace?: string;
}

/** Everything that the SDK reads from the table. */
export class Reader {
  readonly #table: Table;
  readonly #kinds: KnownKinds;

  constructor(table: Table, kinds: KnownKinds) {
    this.#table = table;
    this.#kinds = kinds;
  }

  async outcomes(ids: string[]): Promise<(Outcome | undefined)[]> {
    const items = await this.#table.getAll<ValueItem[]>(ids.map(itemKeys.outcome));
    return items.map((item) => item && (JSON.parse(item.value) as Outcome));
  }

  /** Adds the answer, if the caller is its sender or a reader. */
  async withAnswer(outcome: Outcome): Promise<Outcome> {
    if (outcome.result !== 'Answered') return outcome;
    const item = await unlessDenied(this.#table.get<ValueItem>(itemKeys.answer(outcome.sender, outcome.id)));
    return item ? { ...outcome, answer: JSON.parse(item.value) as unknown } : outcome;
  }

  /** What is remembered of a resource that has run and expired. */
  async expired(ref: ResourceRef): Promise<Resource | undefined> {
    return expiredResourceOf(
      await this.#table.get<ResourceItem>(itemKeys.resource(keyOf(ref))),
      this.#kinds.codeOf(ref.kind),
    );
  }

  async resources(keys: string[]): Promise<ObservedResource[]> {
    const items = await this.#table.getAll<unknown[]>(
      keys.flatMap((key) => [itemKeys.resource(key), itemKeys.schedule(key)]),
    );
    return keys.flatMap((_, index) => {
      const item = items[2 * index] as ResourceItem | undefined;
      return isLive(item) ? [observe(this.#kinds, item, items[2 * index + 1] as ScheduleItem | undefined)] : [];
    });
  }

  /** Whether a step that began after a command at this time has ended. */
  async hasStepEnded(ref: ResourceRef, time: string): Promise<boolean> {
    const {
      asked,
      startedAt = 0,
      leaseOwner,
    } = (await this.#table.get<ScheduleItem>(itemKeys.schedule(keyOf(ref)))) ?? {};
    // Only a step that gets through clears `asked`.
    return !asked || (!leaseOwner && startedAt > Date.parse(time));
  }

  async list(filter: ListFilter): Promise<ObservedResource[]> {
    return this.resources((await unlessDenied(this.#indexedKeys(filter))) ?? (await this.#memberKeys(filter)));
  }

  async #memberKeys({ cluster, kind, namespace }: ListFilter): Promise<string[]> {
    if (!cluster || !namespace)
      throw new LullplaneError('your IAM policy lists one namespace of one cluster at a time; name both');
    const { pk, sk } = itemKeys.member(cluster, namespace, kind ? `${kind}/` : '');
    const entries = await this.#table.below<ItemKey>({ pk, sk });
    const names = entries.map((entry) => entry.sk.split('/'));
    return [...new Set(names.map(([each = '', name = '']) => keyOf({ cluster, kind: each, namespace, name })))];
  }

  async #indexedKeys({ cluster, kind, namespace }: ListFilter): Promise<string[]> {
    // A Cluster that was orphaned and registered again stands there twice.
    const clusterKeys = [...new Set(await this.#table.listKeys(CLUSTERS_LIST_KEY, cluster && `${cluster}/`))];
    if (isCluster({ kind })) return clusterKeys;
    const clusters = cluster ? [cluster] : clusterKeys.map((key) => refOf(key).cluster);
    const prefix = (name: string) => (kind ? `${name}/${kind}/${namespace ? `${namespace}/` : ''}` : '');
    const keys = (await Promise.all(clusters.map((name) => this.#table.listKeys(name, prefix(name))))).flat();
    const all = kind ? keys : [...clusterKeys, ...keys];
    return namespace ? all.filter((key) => refOf(key).namespace === namespace) : all;
  }

  /** Oldest first, over every incarnation of the name. */
  async history(ref: ResourceRef): Promise<Transition[]> {
    const items = await this.#table.below<ValueItem>({ pk: keyOf(ref), sk: 'history#' });
    const incarnations = groupBy(
      items.map(({ value }) => JSON.parse(value) as Transition),
      ({ uid }) => uid,
    );
    const span = (transitions: Transition[]) =>
      `${transitions[0]?.time} ${transitions.at(-1)?.to === 'Deleted' ? transitions.at(-1)?.time : 'alive'}`;
    return [...incarnations.values()].toSorted((a, b) => (span(a) < span(b) ? -1 : 1)).flat();
  }

  /** The last few of one incarnation, oldest first. */
  async latestHistory(ref: ResourceRef, uid: string, count: number): Promise<Transition[]> {
    const latest: Transition[] = [];
    const values = { pk: keyOf(ref), sk: `history#${uid}#` };
    const items = this.#table.query<ValueItem>('#pk = :pk AND begins_with(#sk, :sk)', values, {
      backwards: true,
      pageSize: count,
    });
    for await (const { value } of items) if (latest.unshift(JSON.parse(value) as Transition) === count) break;
    return latest;
  }

  async revisions(ref: ResourceRef): Promise<Revision[]> {
    return readRevisions(this.#table, keyOf(ref));
  }

  async schemas(kind: string): Promise<KindSchemas | undefined> {
    const item = await this.#table.get<CatalogItem>(itemKeys.schemas(kind));
    return item && (JSON.parse(item.value) as KindSchemas);
  }

  /** The last apply, patch, delete or retry of a resource, even a deleted one. */
  async lastChange(ref: ResourceRef): Promise<{ outcome?: Outcome; generation: number }> {
    const key = keyOf(ref);
    const [item, unchanged] = await this.#table.getAll<[ResourceItem, ValueItem]>([
      itemKeys.resource(key),
      itemKeys.unchanged(key),
    ]);
    const [changed, passed] = [item && lastCommandOf(item), unchanged && (JSON.parse(unchanged.value) as Outcome)];
    return {
      outcome: passed && passed.time > (changed?.time ?? '') ? passed : changed,
      generation: isLive(item) ? item.generation : 0,
    };
  }

  async details(ref: ResourceRef, uid: string): Promise<Map<string, unknown>> {
    const start = itemKeys.detail(keyOf(ref), uid, '');
    const items = await this.#table.below<ValueItem>(start);
    return new Map(items.map(({ sk, value }) => [sk.slice(start.sk.length), JSON.parse(value)]));
  }
}

/** Nothing if the stack has none, or if it may not be read. */
export async function readCatalog(table: Table): Promise<KindSummary[] | undefined> {
  const item = await unlessDenied(table.get<CatalogItem>(itemKeys.catalog()));
  return item && (JSON.parse(item.value) as KindSummary[]);
}

export const unlessDenied = <T>(read: Promise<T>): Promise<T | undefined> =>
  read.catch((error: unknown) => {
    if (error instanceof Error && error.name === 'AccessDeniedException') return undefined;
    throw error;
  });

function observe(kinds: KnownKinds, item: ResourceItem, schedule: ScheduleItem | undefined): ObservedResource {
  const { kind } = refOf(item.pk);
  const code = kinds.codeOf(kind);
  const whole = decodeOrExplain(item, code, schedule?.fault);
  const bookkeeping = kinds.find(kind)?.bookkeeping ?? [];
  const [status] = splitStatus(whole.status, bookkeeping);
  const labels = shownLabels(item, whole.metadata.labels);
  const resource = {
    ...whole,
    status,
    metadata: { ...whole.metadata, ...(item.owner && { labels }), ...freshnessOf(item, schedule) },
  };
  // A kind's own functions could not read the spec of a corrupt resource.
  if (whole.apiVersion !== '') presentAs(resource, code ? { kind: code, whole } : { stored: item.display });
  return resource;
}

function decodeOrExplain(item: ResourceItem, kind: Decodable | undefined, fault: string | undefined): Resource {
  const explain = (message: string): Resource => {
    const why = {
      reason: 'CorruptItem',
      message: `${message}; restore the item, or delete the resource with orphan`,
      lastTransitionTime: item.createdAt,
    };
    const conditions: CommonStatus['conditions'] = [
      { type: 'Ready', status: 'Unknown', ...why },
      { type: 'Stalled', status: 'True', ...why },
    ];
    return salvageResource(item, { observedGeneration: item.generation, phase: 'Unknown', conditions });
  };
  try {
    return fault ? explain(fault) : decodeResource(item, kind);
  } catch (error) {
    if (error instanceof CorruptItem) return explain(error.message);
    throw error;
  }
}
