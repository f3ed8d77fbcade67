// The feed: every transition of the stack, in pages that are numbered without gaps. docs/contract.md makes it public.
import type { Transition } from '../api/events.ts';
import { retentionDays } from '../api/limits.ts';
import { chunksUpTo, timestamp } from '../api/values.ts';
import { expiryAfter, FORMAT, type ItemKey, type ValueItem } from './items.ts';
import type { Table } from './table.ts';

export interface FeedPage {
  number: number;
  transitions: Transition[];
}

interface PageItem extends ValueItem {
  /** No earlier than that of the page before, nor than those of its transitions. */
  time: string;
}

interface HeadItem extends ItemKey {
  page: number;
}

const PAGE_BYTES = 200_000;
const PAGES_PER_READ = 100;
const DIGITS = 12;
const HEAD: ItemKey = { pk: '#feed', sk: 'head' };

const keyOfPage = (number: number): ItemKey => ({ pk: HEAD.pk, sk: String(number).padStart(DIGITS, '0') });

export class Feed {
  readonly #table: Table;

  constructor(table: Table) {
    this.#table = table;
  }

  /** The last page, or one shortly before it. It never expires, so numbers are not used twice. */
  async head(): Promise<number> {
    return (await this.#table.get<HeadItem>(HEAD))?.page ?? 0;
  }

  /** Writers race for the next number, so a page never appears behind a reader. */
  async append(transitions: Transition[]): Promise<void> {
    for (const page of chunksUpTo(transitions, PAGE_BYTES)) {
      const value = JSON.stringify(page);
      let number = 0;
      let item: PageItem;
      do {
        number = Math.max(number, await this.head()) + 1;
        item = {
          ...keyOfPage(number),
          format: FORMAT,
          value,
          time: timestamp(Date.now()),
          ttl: expiryAfter(retentionDays.history),
        };
      } while (!(await this.#table.put(item, { when: 'attribute_not_exists(#pk)' })));
      const when = 'attribute_not_exists(#page) OR #page < :number';
      await this.#table.update<HeadItem>(HEAD, { set: { page: number }, when, values: { number }, quiet: true });
    }
  }

  /** Those that are still stored, from this number on. */
  async *pagesFrom(number: number): AsyncGenerator<FeedPage> {
    const values = { pk: HEAD.pk, from: keyOfPage(number).sk, to: '9'.repeat(DIGITS) };
    for await (const { sk, value } of this.#table.query<PageItem>('#pk = :pk AND #sk BETWEEN :from AND :to', values))
      yield { number: Number(sk), transitions: JSON.parse(value) as Transition[] };
  }

  /** Those that are still stored, newest first, from this number down. */
  async *pagesDownFrom(number: number): AsyncGenerator<FeedPage> {
    const values = { pk: HEAD.pk, to: keyOfPage(number).sk };
    const options = { backwards: true, pageSize: PAGES_PER_READ };
    for await (const { sk, value } of this.#table.query<PageItem>('#pk = :pk AND #sk <= :to', values, options))
      yield { number: Number(sk), transitions: JSON.parse(value) as Transition[] };
  }

  /** The last page that was written before this time, or that has expired; 0 if there is none. */
  async lastBefore(time: number): Promise<number> {
    let [low, high] = [0, await this.head()];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      const item = await this.#table.get<PageItem>(keyOfPage(middle));
      // DynamoDB deletes expired items in no order, so one that is still there counts as gone too.
      if (!item || item.ttl <= expiryAfter(0) || Date.parse(item.time) < time) low = middle;
      else high = middle - 1;
    }
    return low;
  }
}
