import { Stall } from '../api/errors.ts';
import { canonicalJson } from '../api/hash.ts';
import { limits, retentionDays } from '../api/limits.ts';
import type { Details } from '../kit/services.ts';
import { expiryAfter, FORMAT, itemKeys, type ValueItem } from '../store/items.ts';
import { table } from './backend.ts';

export class StoredDetails implements Details {
  readonly #key: string;
  readonly #uid: string;

  constructor(key: string, uid: string) {
    this.#key = key;
    this.#uid = uid;
  }

  async get<T>(name: string): Promise<T | undefined> {
    const item = await table().get<ValueItem>(this.#keyOf(name));
    return item && (JSON.parse(item.value) as T);
  }

  async getAll<T>(names: string[]): Promise<(T | undefined)[]> {
    const items = await table().getAll<ValueItem[]>(names.map((name) => this.#keyOf(name)));
    return items.map((item) => item && (JSON.parse(item.value) as T));
  }

  async list<T>(prefix: string): Promise<Map<string, T>> {
    const stored = await this.#stored(prefix);
    return new Map([...stored].map(([name, item]) => [name, JSON.parse(item.value) as T]));
  }

  async put(
    entries: Iterable<readonly [name: string, value: unknown]>,
    days: number = retentionDays.detail,
  ): Promise<void> {
    await table().writeAll([...entries].map(([name, value]) => this.#item(name, value, days)));
  }

  async delete(names: Iterable<string>): Promise<void> {
    await table().writeAll(
      [],
      [...names].map((name) => this.#keyOf(name)),
    );
  }

  async replace(prefix: string, entries: ReadonlyMap<string, unknown>): Promise<void> {
    const stored = await this.#stored(prefix);
    const renewBefore = expiryAfter(retentionDays.detail / 2);
    const puts = [...entries].flatMap(([name, value]) => {
      const [was, item] = [stored.get(name), this.#item(name, value, retentionDays.detail)];
      return was?.value === item.value && was.ttl > renewBefore ? [] : [item];
    });
    await table().writeAll(
      puts,
      [...stored.keys()].filter((name) => !entries.has(name)).map((name) => this.#keyOf(name)),
    );
  }

  async #stored(prefix: string): Promise<Map<string, ValueItem>> {
    const items = await table().below<ValueItem>(this.#keyOf(prefix));
    const start = this.#keyOf('').sk.length;
    return new Map(items.map((item) => [item.sk.slice(start), item]));
  }

  #item(name: string, content: unknown, days: number): ValueItem {
    const value = canonicalJson(content);
    if (Buffer.byteLength(value) > limits.detailBytes)
      throw new Stall('StatusTooLarge', `detail ${name} is over ${limits.detailBytes} bytes`);
    return { ...this.#keyOf(name), format: FORMAT, value, ttl: expiryAfter(days) };
  }

  #keyOf(name: string) {
    return itemKeys.detail(this.#key, this.#uid, name);
  }
}
