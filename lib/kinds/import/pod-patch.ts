import { isRecord } from '../../api/values.ts';

/** The lists of a pod whose items merge, and the field that tells their items apart. */
const MERGE_KEYS = new Map([
  ['containers', 'name'],
  ['initContainers', 'name'],
  ['volumes', 'name'],
  ['env', 'name'],
  ['imagePullSecrets', 'name'],
  ['volumeMounts', 'mountPath'],
  ['ports', 'containerPort'],
]);

/** A JSON merge patch, except that a pod's lists of named things merge as in `kubectl patch`. */
export function patched(base: unknown, patch: unknown, field = ''): unknown {
  const key = MERGE_KEYS.get(field);
  if (key && Array.isArray(base) && Array.isArray(patch)) {
    const idOf = (item: unknown) => (isRecord(item) ? item[key] : item);
    const items = new Map(base.map((item: unknown) => [idOf(item), item]));
    for (const item of patch as unknown[]) items.set(idOf(item), patched(items.get(idOf(item)), item));
    return [...items.values()];
  }
  if (!isRecord(patch)) return patch;
  const fields = new Map(Object.entries(isRecord(base) ? base : {}));
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) fields.delete(name);
    else if (value !== undefined) fields.set(name, patched(fields.get(name), value, name));
  }
  return Object.fromEntries(fields);
}
