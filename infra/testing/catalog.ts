import { publishCatalog } from '../../lib/cluster/catalog.ts';
import type { ItemKey } from '../../lib/store/items.ts';
import type { Database } from './database.ts';
import type { Subject } from './subject.ts';

const published = new WeakMap<Subject, Record<string, unknown>[]>();

/** Into an empty table. Its JSON Schemas are worked out once, and not for every scenario. */
export async function seedCatalog(database: Database, subject: Subject): Promise<void> {
  const items = published.get(subject);
  if (items) {
    await Promise.all(items.map((item) => database.table.put(item as unknown as ItemKey)));
    return;
  }
  await publishCatalog(database.table, subject.options.kinds);
  published.set(subject, await database.items());
}
