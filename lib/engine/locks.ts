import { randomUUID } from 'node:crypto';
import { keyOf, refOf, refOfResource, type Resource, type ResourceRef } from '../api/resource.ts';
import type { KindDefinition } from '../kit/kind.ts';
import { CorruptItem, decodeResource } from '../store/decode.ts';
import { expiryAfter, FORMAT, isLive, type ItemKey, itemKeys, type ResourceItem } from '../store/items.ts';
import { table } from './backend.ts';
import { Details } from './details.ts';
import { wake } from './schedule.ts';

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

export type Taken<T = undefined> = { held: true; value: T } | { held: false; holder: ResourceRef };

const MAX_RACES = 5;

async function incarnation(key: string, uid: string): Promise<ResourceItem | undefined> {
  const item = await table().get<ResourceItem>(itemKeys.resource(key));
  return isLive(item) && item.uid === uid ? item : undefined;
}

/** Named locks among the resources of one kind on one cluster. None is ever stuck: each is freed by what it is for. */
export class Locks {
  readonly #kind: KindDefinition;
  readonly #resource: Resource;
  readonly #leaseUntil: number;

  constructor(kind: KindDefinition, resource: Resource, leaseUntil: number) {
    this.#kind = kind;
    this.#resource = resource;
    this.#leaseUntil = leaseUntil;
  }

  /** Holds the lock across steps, until the resource is gone or its kind's `needsLock` turns false. */
  async hold(name: string): Promise<Taken> {
    const holder = await this.#take(name, {});
    return holder ? { held: false, holder } : { held: true, value: undefined };
  }

  /** Holds the lock while `work` runs. After a crash or an error it ends with the lease, as requests may be in flight. */
  async during<T>(name: string, work: () => Promise<T>): Promise<Taken<T>> {
    const holder = await this.#take(name, { until: this.#leaseUntil, ttl: expiryAfter(1) });
    if (holder) return { held: false, holder };
    const value = await work();
    await this.release(name);
    return { held: true, value };
  }

  /** Tidies up; the lock is free without it. */
  async release(name: string): Promise<void> {
    await table().delete(this.#keyOf(name), { when: '#uid = :uid', values: { uid: this.#resource.metadata.uid } });
  }

  /** What the resources that take this lock leave for each other. It outlasts them. */
  notes(name: string): Details {
    return new Details(this.#keyOf(name).pk, 'notes');
  }

  /** Whether that incarnation of another resource is still there. */
  async exists(ref: ResourceRef, uid: string): Promise<boolean> {
    return (await incarnation(keyOf(ref), uid)) !== undefined;
  }

  /** Has another resource of the kind read a note. */
  wake(ref: ResourceRef): Promise<void> {
    return wake(keyOf(ref));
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
      return this.#kind.needsLock?.(decodeResource(holder), name) ?? true;
    } catch (error) {
      if (error instanceof CorruptItem) return true;
      throw error;
    }
  }

  #keyOf(name: string): ItemKey {
    return itemKeys.lock(this.#resource.metadata.cluster, this.#kind.kind, name);
  }
}
