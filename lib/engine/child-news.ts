// Tells an owner which clusters have news of its children. A wake-up carries nothing, so the news is stored.
import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import type { Transition } from '../api/events.ts';
import { keyOf } from '../api/resource.ts';
import type { ChildNews } from '../kit/children.ts';
import { expiryAfter, FORMAT, type ItemKey, itemKeys, type Parent, type ValueItem } from '../store/items.ts';
import { table } from './backend.ts';
import { wake } from './schedule.ts';

/** Its owner has looked at everything long before. */
const KEPT_DAYS = 7;

export async function tellOwners(news: { parent: Parent; transition: Transition }[]): Promise<void> {
  const items = new Map<string, ValueItem>();
  const gone = new Map<string, ItemKey>();
  for (const { parent, transition } of news) {
    const { resource, uid, generation, time, to, conditions } = transition;
    const { cluster } = resource;
    const stalled = conditions?.find(({ type, status }) => type === 'Stalled' && status === 'True');
    const stall = stalled && { resource, generation, time, reason: stalled.reason, message: stalled.message };
    // A stall has an item of its own, so that the recovery does not overwrite it.
    const key = itemKeys.news(parent, stall ? `${cluster}#stall` : cluster);
    const value = JSON.stringify({ cluster, stall, token: randomUUID() });
    items.set(key.pk + key.sk, { ...key, format: FORMAT, value, ttl: expiryAfter(KEPT_DAYS) });
    if (to === 'Deleted') gone.set(uid, itemKeys.child(parent, keyOf(resource), uid));
  }
  await table().writeAll([...items.values()], [...gone.values()]);
  await pMap(new Set(news.map(({ parent }) => parent.key)), (key) => wake(key), { concurrency: 8 });
}

export class NewsReader {
  readonly #parent: Parent;
  readonly #taken: ValueItem[] = [];

  constructor(parent: Parent) {
    this.#parent = parent;
  }

  async take(most: number): Promise<ChildNews[]> {
    const { pk, sk } = itemKeys.news(this.#parent, '');
    for await (const item of table().query<ValueItem>(
      '#pk = :pk AND begins_with(#sk, :sk)',
      { pk, sk },
      { pageSize: most },
    ))
      if (this.#taken.push(item) === most) break;
    return this.#taken.map(({ value }) => JSON.parse(value) as ChildNews);
  }

  /** Once the status that follows from it is stored. What has been written again meanwhile stays. */
  async discard(): Promise<void> {
    await pMap(
      this.#taken,
      (item) => table().delete(item, { when: '#value = :value', values: { value: item.value } }),
      { concurrency: 16 },
    );
  }
}
