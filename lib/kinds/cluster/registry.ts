import { type ClusterSpec, RESUME } from '../../api/cluster.ts';
import { when } from '../../api/problems.ts';
import type { Registry } from '../../kit/registry.ts';
import { decodeManifest } from '../../store/decode.ts';
import type { ResourceItem } from '../../store/items.ts';

export const registry: Registry = {
  refuseCreation: ({ spec }, tombstone) =>
    when(
      tombstone?.hadRules && !(spec as ClusterSpec).access,
      'spec.access',
      'is missing, and the resources that this Cluster left were under its rules; apply a manifest that has them, or that states that it is open with [{}]',
    ),
  onCreation: (attachment) => ({ attachment }),
  onDeletion: (item, orphan) => ({ hadRules: (orphan && hasRules(item)) || undefined }),
  onRetry: (confirm, attachment) => (confirm === RESUME ? { attachment } : {}),
};

/** A Cluster that cannot be read is taken to have them. */
function hasRules(item: ResourceItem): boolean {
  try {
    return (decodeManifest(item, undefined).spec as ClusterSpec).access !== undefined;
  } catch {
    return true;
  }
}
