// What the engine does for a step, beyond reaching the cluster.
import type { CommandInput } from '../api/command.ts';
import type { Outcome } from '../api/events.ts';
import type { Resource, ResourceRef } from '../api/resource.ts';
import type { KindDefinition, ResourceOf } from './kind.ts';

/**
 * A resource's bulky facts (per-node results, pod records), one expiring item each. Only the step that holds the
 * lease writes them, but not in the same write as the status.
 */
export interface Details {
  get<T>(name: string): Promise<T | undefined>;
  /** In the order of `names`. */
  getAll<T>(names: string[]): Promise<(T | undefined)[]>;
  /** By full name. */
  list<T>(prefix: string): Promise<Map<string, T>>;
  /** They are kept for 30 days unless `days` says otherwise. */
  put(entries: Iterable<readonly [name: string, value: unknown]>, days?: number): Promise<void>;
  delete(names: Iterable<string>): Promise<void>;
  /** Makes the details under `prefix` equal `entries` (by full name), writing only what differs or expires soon. */
  replace(prefix: string, entries: ReadonlyMap<string, unknown>): Promise<void>;
}

export type Taken<T = undefined> = { held: true; value: T } | { held: false; holder: ResourceRef };

/** Named locks among the resources of one kind on one cluster. None is ever stuck: each is freed by what it is for. */
export interface Locks {
  /** Holds the lock across steps, until the resource is gone or its kind's `needsLock` turns false. */
  hold(name: string): Promise<Taken>;
  /** Holds the lock while `work` runs. After a crash or an error it ends with the lease, as requests may be in flight. */
  during<T>(name: string, work: () => Promise<T>): Promise<Taken<T>>;
  /** Tidies up; the lock is free without it. */
  release(name: string): Promise<void>;
  /** What the resources that take this lock leave for each other. It outlasts them. */
  notes(name: string): Details;
}

type Found<K> = K extends KindDefinition ? ResourceOf<K> : Resource;

/** The other resources on this one's cluster. A kind is given as its definition, or by its name. */
export interface Neighbours {
  /** `namespace` is this resource's by default. One that has run and expired is returned as it last was, with `expired`. */
  get<K extends KindDefinition | string>(
    kind: K,
    target: { name: string; namespace?: string },
  ): Promise<(Found<K> & { expired?: true }) | undefined>;
  /** In every namespace by default. One that was created a moment ago may be missing, and one that is corrupt is. */
  list<K extends KindDefinition | string>(kind: K, filter?: { namespace?: string }): Promise<Found<K>[]>;
  /** Whether that incarnation is still there. */
  exists(ref: ResourceRef, uid: string): Promise<boolean>;
  /** Makes its step run now. It must be of the same kind, unless this kind `sendsCommands`. */
  wake(ref: ResourceRef): Promise<void>;
}

/** For a kind that declares `sendsCommands`. */
export interface Commands {
  /** Runs a command through every check, as whoever last changed this resource's manifest. Repeating an id changes nothing. */
  execute(command: CommandInput): Promise<Outcome>;
}
