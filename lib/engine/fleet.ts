import pMap from 'p-map';
import { table } from './backend.ts';
import { wake } from './schedule.ts';

/** The resources of one cluster. */
export class Fleet {
  readonly #cluster: string;

  constructor(cluster: string) {
    this.#cluster = cluster;
  }

  async count(): Promise<number> {
    return (await table().listKeys(this.#cluster)).length;
  }

  async wakeAll(): Promise<void> {
    await pMap(await table().listKeys(this.#cluster), (key) => wake(key), { concurrency: 20 });
  }
}
