import type { Manifest } from '../api/resource.ts';
import type { Reach } from '../kit/kind.ts';
import { Namespaces } from '../kube/builtin.ts';
import { groupOf, type KubeObject, type ObjectType } from '../kube/types.ts';

const isSameType = (a: ObjectType<unknown>, b: ObjectType<unknown>) => a.kind === b.kind && groupOf(a) === groupOf(b);

/** Whether an object is in its resource's namespace, or where the kind has declared that it reaches. */
export function isWithinReach(
  owner: Manifest,
  reach: Reach,
  type: ObjectType<unknown>,
  { metadata }: KubeObject,
): boolean {
  const isReached = (namespace: string) => reach.namespaces?.some(({ value }) => value === namespace) ?? false;
  if (metadata.namespace) return metadata.namespace === owner.metadata.namespace || isReached(metadata.namespace);
  if (isSameType(type, Namespaces) && isReached(metadata.name)) return true;
  return reach.clusterObjects?.some(({ value }) => isSameType(value, type)) ?? false;
}
