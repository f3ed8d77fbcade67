// The items through which steps, Clusters, watchers and the sweep agree on what is watched.
import { hashOf } from '../api/hash.ts';
import type { ItemKey } from './items.ts';

/** What one watch covers: our objects of a type, everywhere or in a namespace; or one object, whoever owns it. */
export interface Scope {
  apiVersion: string;
  plural: string;
  namespace?: string;
  /** `EVERY_OBJECT` for all of the type, of which only the coming and going counts. */
  name?: string;
}

export const EVERY_OBJECT = '*';

export const scopeId = ({ apiVersion, plural, namespace = '', name = '' }: Scope): string =>
  [apiVersion, plural, namespace, name].join(' ');

export function scopeOf(id: string): Scope {
  const [apiVersion = '', plural = '', namespace, name] = id.split(' ');
  return { apiVersion, plural, ...(namespace && { namespace }), ...(name && { name }) };
}

/** The same in every namespace. */
export const widened = (scope: Scope): Scope => (scope.name ? scope : { ...scope, namespace: undefined });

/** Short, as every step reads a Cluster's. */
export const scopeMark = (scope: Scope): string => hashOf(scopeId(scope), 8);

const REGISTRY = '#watch';

/** Without its last part, each is the start of all. */
export const watchKeys = {
  registry: (): ItemKey => ({ pk: REGISTRY, sk: '' }),
  shard: (shard: number): ItemKey => ({ pk: REGISTRY, sk: `shard#${shard}` }),
  member: (shard: number, cluster = ''): ItemKey => ({ pk: REGISTRY, sk: `member#${shard}#${cluster}` }),
  state: (cluster: string): ItemKey => ({ pk: `${REGISTRY}/${cluster}`, sk: 'state' }),
  needs: (cluster: string, key = ''): ItemKey => ({ pk: `${REGISTRY}/${cluster}`, sk: `needs#${key}` }),
};

/** A watcher's lease on some clusters. Times are epoch milliseconds. */
export interface ShardItem extends ItemKey {
  format: number;
  owner: string;
  takenAt: number;
  endsAt: number;
  /** When its clusters' states were last known to be true. */
  beatAt?: number;
}

/** From a watcher's measured processor time and memory: see docs/performance.md. */
export const CLUSTERS_PER_SHARD = 50;

export const BEAT_MS = 20_000;
export const LAPSE_MS = 50_000;

export const isBeating = (shard: ShardItem | undefined, now: number): boolean => now - (shard?.beatAt ?? 0) < LAPSE_MS;

export interface MemberItem extends ItemKey {
  format: number;
  shard: number;
  cluster: string;
  generation: number;
  /** Grows when the Cluster or a resource's needs change, so that the watcher reads those only then. */
  changes: number;
}

export interface WatchState {
  /** The marks of the scopes that are soundly watched. */
  covered: string[];
  trouble?: { reason: string; message: string };
  /** By scope, where a successor resumes; and the Kubernetes cluster that they are of. */
  versions: Record<string, string>;
  identity?: string;
}

/** The ids of the scopes in which one resource's truth lies. */
export type Needs = string[];

/** In a Cluster's bookkeeping. */
export interface Coverage {
  shard: number;
  covered: string[];
  /** Some coverage was lost, and resources that relied on it have yet to be told. */
  isOwed?: boolean;
}
