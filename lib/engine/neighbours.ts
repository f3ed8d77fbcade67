import { keyOf, type Resource, type ResourceRef } from '../api/resource.ts';
import type { KindDefinition } from '../kit/kind.ts';
import type { Neighbours } from '../kit/services.ts';
import { CorruptItem, type Decodable, decodeResource, expiredResourceOf } from '../store/decode.ts';
import { isLive, itemKeys, type ResourceItem } from '../store/items.ts';
import { table } from './backend.ts';
import { wake } from './schedule.ts';

export async function incarnation(key: string, uid: string): Promise<ResourceItem | undefined> {
  const item = await table().get<ResourceItem>(itemKeys.resource(key));
  return isLive(item) && item.uid === uid ? item : undefined;
}

/** A corrupt neighbour stalls only itself. */
export function readable(kind: Decodable | undefined, item: ResourceItem): Resource[] {
  try {
    return [decodeResource(item, kind, { strict: true })];
  } catch (error) {
    if (error instanceof CorruptItem) return [];
    throw error;
  }
}

export async function resourcesBelow(
  kind: Decodable | undefined,
  cluster: string,
  prefix: string,
): Promise<Resource[]> {
  const keys = await table().listKeys(cluster, prefix);
  const items = await table().getAll<ResourceItem[]>(keys.map(itemKeys.resource));
  return items.filter(isLive).flatMap((item) => readable(kind, item));
}

export function neighboursOf({ metadata }: Resource, kinds: readonly KindDefinition[]): Neighbours {
  const { cluster } = metadata;
  const resolve = (given: KindDefinition | string): [string, KindDefinition | undefined] =>
    typeof given === 'string' ? [given, kinds.find(({ kind }) => kind === given)] : [given.kind, given];
  return {
    async get(given, { name, namespace = metadata.namespace }) {
      const [kind, definition] = resolve(given);
      const ref = { cluster, kind, name, namespace: definition?.scope === 'cluster' ? undefined : namespace };
      const item = await table().get<ResourceItem>(itemKeys.resource(keyOf(ref)));
      try {
        const expired = expiredResourceOf(item, definition);
        return (isLive(item) ? decodeResource(item, definition) : expired && { ...expired, expired: true }) as never;
      } catch (error) {
        // The engine would take that error for this resource's own.
        throw error instanceof CorruptItem ? new Error(error.message) : error;
      }
    },
    async list(given, { namespace } = {}) {
      const [kind, definition] = resolve(given);
      return (await resourcesBelow(
        definition,
        cluster,
        `${cluster}/${kind}/${namespace ? `${namespace}/` : ''}`,
      )) as never;
    },
    exists: async (ref: ResourceRef, uid) => (await incarnation(keyOf(ref), uid)) !== undefined,
    wake: (ref) => wake(keyOf(ref)),
  };
}
