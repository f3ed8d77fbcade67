import pMap from 'p-map';
import { clusterRef, keyOf } from '../api/resource.ts';
import { type ClusterIdentity, CLUSTERS_LIST_KEY, FORMAT, itemKeys, type ResourceItem } from '../store/items.ts';
import { table } from './backend.ts';
import { stir, wake } from './schedule.ts';
import type { ClusterResource } from './stored-cluster.ts';

const keyOfCluster = (name: string) => keyOf(clusterRef(name));

/** Keeps a Cluster that is gone in the list of clusters, through which its resources are found. */
export async function keepListed(cluster: string): Promise<void> {
  const item = { ...itemKeys.orphaned(keyOfCluster(cluster)), format: FORMAT, listKey: CLUSTERS_LIST_KEY };
  await table().put(item);
}

/** So many wake-ups a second, within a minute and a half. */
const HURRY = { perSecond: 10, seconds: 90 };

/** Has resources looked at soon, but not all at once. */
export async function hurry(keys: string[]): Promise<void> {
  const perSecond = Math.max(HURRY.perSecond, keys.length / HURRY.seconds);
  const now = Date.now();
  await pMap(keys, (key, index) => stir(key, now, Math.floor(index / perSecond)), { concurrency: 16 });
}

export const hurryCluster = async (cluster: string): Promise<void> => hurry(await table().listKeys(cluster));

/** The resources of one cluster. */
export class Fleet {
  /** The Kubernetes cluster that they live on, as known when the step began. */
  readonly identity: ClusterIdentity | undefined;
  readonly awaitsResume: boolean;
  readonly #cluster: string;

  constructor({ metadata, identity, awaitsResume }: ClusterResource) {
    this.#cluster = metadata.name;
    this.identity = identity;
    this.awaitsResume = awaitsResume;
  }

  async count(): Promise<number> {
    return (await table().listKeys(this.#cluster)).length;
  }

  async wakeAll(): Promise<void> {
    await pMap(await table().listKeys(this.#cluster), (key) => wake(key), { concurrency: 20 });
  }

  /** Stored beside the status, as it must outlive a Cluster that is orphaned and registered again. */
  async remember(identity: ClusterIdentity | undefined): Promise<void> {
    await table().update<ResourceItem>(itemKeys.resource(keyOfCluster(this.#cluster)), {
      set: { identity: identity && JSON.stringify(identity), transitions: undefined },
      quiet: true,
    });
  }

  /** For a Cluster that goes, and leaves no resource. */
  async dissolve(): Promise<void> {
    await this.remember(undefined);
    await table().delete(itemKeys.orphaned(keyOfCluster(this.#cluster)));
  }
}
