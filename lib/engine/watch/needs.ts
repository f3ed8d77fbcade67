// A step's side of being watched: it says where its resource's truth lies, and learns whether all of that is watched.
import { hashOf } from '../../api/hash.ts';
import { refOf } from '../../api/resource.ts';
import { FORMAT, type ValueItem } from '../../store/items.ts';
import {
  type Coverage,
  type MemberItem,
  type Needs,
  type Scope,
  scopeId,
  scopeMark,
  watchKeys,
  widened,
} from '../../store/watch.ts';
import { table } from '../backend.ts';

/** Fits an item. A resource with more is polled. */
const MAX_NEEDS = 400;

/** `stored` is a hash of what the resource last asked for; the new one is returned. */
export async function stateNeeds(
  key: string,
  scopes: Scope[],
  { shard, covered }: Coverage,
  stored: string | undefined,
): Promise<{ isCovered: boolean; needs: string | undefined }> {
  const marks = new Set(covered);
  const has = (scope: Scope) => marks.has(scopeMark(scope));
  // A type that is watched in all namespaces stays watched, so most resources ask for nothing.
  const open = scopes.filter((scope) => scope.name !== undefined || !has(widened(scope)));
  const ids: Needs = [...new Set(open.map(scopeId))].toSorted().slice(0, MAX_NEEDS);
  const needs = ids.length > 0 ? hashOf(ids, 8) : undefined;
  if (needs !== stored) {
    const { cluster } = refOf(key);
    const item = { ...watchKeys.needs(cluster, key), format: FORMAT, value: JSON.stringify(ids) } as ValueItem;
    await (needs ? table().put(item) : table().delete(item));
    const update = { add: { changes: 1 }, when: 'attribute_exists(#pk)', quiet: true };
    if (needs) await table().update<MemberItem>(watchKeys.member(shard, cluster), update);
  }
  return { isCovered: open.every(has), needs };
}

export const forgetNeeds = (key: string): Promise<void> => table().delete(watchKeys.needs(refOf(key).cluster, key));
