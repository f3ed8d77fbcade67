// Each namespace's list of its resources. IAM can confine a reader to it, which it cannot with the listing index.
import { refOf } from '../api/resource.ts';
import { FORMAT, itemKeys, type ResourceItem } from '../store/items.ts';
import { table } from './backend.ts';

/** With the uid, so that an incarnation that goes never removes its successor's entry. */
function entryOf({ pk, uid }: ResourceItem) {
  const { cluster, kind, namespace, name } = refOf(pk);
  return namespace && { ...itemKeys.member(cluster, namespace, `${kind}/${name}/${uid}`), format: FORMAT };
}

export async function enlist(item: ResourceItem): Promise<void> {
  const entry = entryOf(item);
  if (entry) await table().put(entry);
}

export async function delist(item: ResourceItem): Promise<void> {
  const entry = entryOf(item);
  if (entry) await table().delete(entry);
}
