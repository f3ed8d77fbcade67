import type { Outcome, Transition } from '../api/events.ts';
import {
  CLUSTERS_LIST_KEY,
  CorruptItem,
  decodeResource,
  isLive,
  itemKeys,
  lastCommandOf,
  type ResourceItem,
  salvageResource,
  type ScheduleItem,
  STALE_AFTER_SECONDS,
  type ValueItem,
} from '../api/items.ts';
import {
  type CommonStatus,
  type Freshness,
  keyOf,
  type ObservedResource,
  refOf,
  type Resource,
  type ResourceRef,
} from '../api/resource.ts';
import { groupBy, timestamp } from '../api/values.ts';
import type { Table } from '../cloud/table.ts';

export interface ListFilter {
  /** Every cluster when absent. */
  cluster?: string;
  kind?: string;
  namespace?: string;
}

/** Everything that the SDK reads from the table. */
export class Reader {
  readonly #table: Table;

  constructor(table: Table) {
    this.#table = table;
  }

  async outcomes(ids: string[]): Promise<(Outcome | undefined)[]> {
    const items = await this.#table.getAll<ValueItem[]>(ids.map(itemKeys.outcome));
    return items.map((item) => item && (JSON.parse(item.value) as Outcome));
  }

  async resources(keys: string[]): Promise<ObservedResource[]> {
    const items = await this.#table.getAll<unknown[]>(
      keys.flatMap((key) => [itemKeys.resource(key), itemKeys.schedule(key)]),
    );
    return keys.flatMap((_, index) => {
      const item = items[2 * index] as ResourceItem | undefined;
      return isLive(item) ? [observe(item, items[2 * index + 1] as ScheduleItem | undefined)] : [];
    });
  }

  async list({ cluster, kind, namespace }: ListFilter): Promise<ObservedResource[]> {
    const clusterKeys = await this.#table.listKeys(CLUSTERS_LIST_KEY, cluster && `${cluster}/`);
    if (kind === 'Cluster') return this.resources(clusterKeys);
    const clusters = cluster ? [cluster] : clusterKeys.map((key) => refOf(key).cluster);
    const prefix = (name: string) => (kind ? `${name}/${kind}/${namespace ? `${namespace}/` : ''}` : '');
    const keys = (await Promise.all(clusters.map((name) => this.#table.listKeys(name, prefix(name))))).flat();
    const all = kind ? keys : [...clusterKeys, ...keys];
    return this.resources(namespace ? all.filter((key) => refOf(key).namespace === namespace) : all);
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

function observe(item: ResourceItem, schedule: ScheduleItem | undefined): ObservedResource {
  const { reconciledAt, dueAt, overdueSince = dueAt, fault } = schedule ?? {};
  const freshness: Freshness = {
    ...(reconciledAt && { lastReconcileTime: timestamp(reconciledAt) }),
    ...(dueAt && { nextReconcileTime: timestamp(dueAt) }),
    stale:
      Date.now() - (schedule ? (overdueSince ?? Infinity) : Date.parse(item.createdAt)) > STALE_AFTER_SECONDS * 1000,
  };
  const resource = decodeOrExplain(item, fault);
  return { ...resource, metadata: { ...resource.metadata, ...freshness } };
}

function decodeOrExplain(item: ResourceItem, fault: string | undefined): Resource {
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
    return fault ? explain(fault) : decodeResource(item);
  } catch (error) {
    if (error instanceof CorruptItem) return explain(error.message);
    throw error;
  }
}
