import { randomUUID } from 'node:crypto';
import { keyOf, refOf, refOfResource, type Resource, type ResourceRef } from '../api/resource.ts';
import type { KindDefinition } from '../kit/kind.ts';
import type { Details, Locks, Taken } from '../kit/services.ts';
import { CorruptItem, decodeResource } from '../store/decode.ts';
import { expiryAfter, FORMAT, type ItemKey, itemKeys } from '../store/items.ts';
import { table } from './backend.ts';
import { StoredDetails } from './details.ts';
import { incarnation } from './neighbours.ts';

interface LockItem extends ItemKey {
  format: number;
  holder: string;
  uid: string;
  /** New with every take, so that a thief's outdated look at the holder cannot win. */
  token: string;
  /** Only on a lock taken for one step: the end of that step's lease. */
  until?: number;
  ttl?: number;
}

const MAX_RACES = 5;

export class StoredLocks implements Locks {
  readonly #kind: KindDefinition;
  readonly #resource: Resource;
  readonly #leaseUntil: number;

  constructor(kind: KindDefinition, resource: Resource, leaseUntil: number) {
    this.#kind = kind;
    this.#resource = resource;
    this.#leaseUntil = leaseUntil;
  }

  async hold(name: string): Promise<Taken> {
    const holder = await this.#take(name, {});
    return holder ? { held: false, holder } : { held: true, value: undefined };
  }

  async during<T>(name: string, work: () => Promise<T>): Promise<Taken<T>> {
    const holder = await this.#take(name, { until: this.#leaseUntil, ttl: expiryAfter(1) });
    if (holder) return { held: false, holder };
    const value = await work();
    await this.release(name);
    return { held: true, value };
  }

  async release(name: string): Promise<void> {
    await table().delete(this.#keyOf(name), { when: '#uid = :uid', values: { uid: this.#resource.metadata.uid } });
  }

  notes(name: string): Details {
    return new StoredDetails(this.#keyOf(name).pk, 'notes');
  }

  /** Returns the other holder, if there is one. */
  async #take(name: string, life: Pick<LockItem, 'until' | 'ttl'>): Promise<ResourceRef | undefined> {
    const { uid } = this.#resource.metadata;
    const key = this.#keyOf(name);
    const mine: LockItem = {
      ...key,
      format: FORMAT,
      holder: keyOf(refOfResource(this.#resource)),
      uid,
      token: randomUUID(),
      ...life,
    };
    let abandoned = 'none';
    for (let race = 0; race < MAX_RACES; race += 1) {
      const when = 'attribute_not_exists(#pk) OR #uid = :uid OR #token = :abandoned';
      if (await table().put(mine, { when, values: { uid, abandoned } })) return undefined;
      const lock = await table().get<LockItem>(key);
      if (lock && (await this.#isNeeded(lock, name))) return refOf(lock.holder);
      abandoned = lock?.token ?? 'none';
    }
    throw new Error(`the lock ${name} keeps changing hands`);
  }

  async #isNeeded(lock: LockItem, name: string): Promise<boolean> {
    if (lock.until !== undefined) return lock.until >= Date.now();
    const holder = await incarnation(lock.holder, lock.uid);
    if (!holder) return false;
    try {
      return this.#kind.needsLock?.(decodeResource(holder, this.#kind), name) ?? true;
    } catch (error) {
      if (error instanceof CorruptItem) return true;
      throw error;
    }
  }

  #keyOf(name: string): ItemKey {
    return itemKeys.lock(this.#resource.metadata.cluster, this.#kind.kind, name);
  }
}
