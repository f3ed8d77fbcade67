import type { Problem } from '../api/problems.ts';
import type { Manifest } from '../api/resource.ts';
import type { ResourceItem } from '../store/items.ts';

/**
 * Declares that a kind's resources are the clusters on which all others live. Each is then its own cluster in keys,
 * is never held back by that cluster's state, can be diagnosed, may wake what lives on it, and can be deleted only
 * once that is gone. Its tombstone lasts if it is orphaned, as its resources do.
 */
export interface Registry {
  /** `tombstone` is what an earlier resource of this name left. */
  refuseCreation(manifest: Manifest, tombstone: ResourceItem | undefined): Problem[];
  /** What to store beside the resource. `attachment` is set on a stack that was attached to an existing table. */
  onCreation(attachment: string | undefined): Partial<ResourceItem>;
  onDeletion(item: ResourceItem, orphan: boolean): Partial<ResourceItem>;
  onRetry(confirm: string | undefined, attachment: string | undefined): Partial<ResourceItem>;
}
