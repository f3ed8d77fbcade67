// Who owns a resource: a set, or the resource that made it. Labels only show it, as users can write those.
import { OWNER_LABELS, refOf } from '../api/resource.ts';
import { decodeAttribute } from './decode.ts';
import type { Owner, ResourceItem } from './items.ts';

export const ownerOf = (item: ResourceItem | undefined): Owner | undefined =>
  item?.owner === undefined ? undefined : decodeAttribute<Owner>(item, 'owner');

/** A resource's labels as readers see them. */
export function shownLabels(item: ResourceItem, own: Record<string, string> = {}): Record<string, string> {
  // An item that does not decode is still listed.
  const owner = item.owner === undefined ? undefined : (JSON.parse(item.owner) as Owner);
  const { [OWNER_LABELS.set]: _set, [OWNER_LABELS.parent]: _parent, ...labels } = own;
  if (!owner) return labels;
  return {
    ...labels,
    ...('set' in owner ? { [OWNER_LABELS.set]: owner.set } : { [OWNER_LABELS.parent]: refOf(owner.key).name }),
  };
}
