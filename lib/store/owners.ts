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
  const reserved: string[] = Object.values(OWNER_LABELS);
  const labels = Object.fromEntries(Object.entries(own).filter(([label]) => !reserved.includes(label)));
  if (!owner) return labels;
  if ('set' in owner) return { ...labels, [OWNER_LABELS.set]: owner.set };
  const { name, namespace = '' } = refOf(owner.key);
  return { ...labels, [OWNER_LABELS.parent]: name, [OWNER_LABELS.parentNamespace]: namespace };
}
