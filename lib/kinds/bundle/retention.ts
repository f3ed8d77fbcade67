// Which objects outlast their place in the list.
import { groupOf, type KubeObject } from '../../kit/index.ts';
import { CRD, typeName } from './types.ts';

export const PRUNE_ANNOTATION = 'lullplane.io/prune';

const PRECIOUS = new Set(['PersistentVolumeClaim', 'PersistentVolume', 'Namespace', CRD]);

function isProtected(live: KubeObject): boolean {
  const { [PRUNE_ANNOTATION]: prune, 'helm.sh/resource-policy': policy } = live.metadata.annotations ?? {};
  if (prune !== undefined) return prune !== 'true';
  return policy?.trim().toLowerCase() === 'keep' || PRECIOUS.has(typeName(live));
}

/** Whether deleting `outer` would delete `inner`. */
function contains(outer: KubeObject & { spec?: { group?: string; names?: { kind?: string } } }, inner: KubeObject) {
  if (typeName(outer) === 'Namespace') return inner.metadata.namespace === outer.metadata.name;
  return typeName(outer) === CRD && outer.spec?.group === groupOf(inner) && outer.spec.names?.kind === inner.kind;
}

/** Those of `surplus` that must stay, although they are not among the `wanted`. */
export function keptOf<T extends KubeObject>(surplus: T[], wanted: KubeObject[]): T[] {
  const present = surplus.filter(({ metadata }) => !metadata.deletionTimestamp);
  const staying = [...wanted, ...present.filter(isProtected)];
  return present.filter((live) => isProtected(live) || staying.some((inner) => contains(live, inner)));
}
