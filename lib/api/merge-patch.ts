import { isRecord } from './values.ts';

/**
 * A JSON merge patch (RFC 7386). With `mergeKeys`, the lists that it names merge item by item, as in `kubectl patch`,
 * and `$patch: delete` removes one.
 * The npm package of this name drops, or throws at, keys such as `prototype` and `hasOwnProperty`, which labels may have.
 */
export function patched(base: unknown, patch: unknown, mergeKeys?: ReadonlyMap<string, string>, field = ''): unknown {
  const key = mergeKeys?.get(field);
  if (key && Array.isArray(patch)) {
    const idOf = (item: unknown) => (isRecord(item) ? item[key] : item);
    const items = new Map((Array.isArray(base) ? base : []).map((item: unknown) => [idOf(item), item]));
    for (const item of patch as unknown[]) {
      if (isRecord(item) && item.$patch === 'delete') items.delete(idOf(item));
      else items.set(idOf(item), patched(items.get(idOf(item)), item, mergeKeys));
    }
    return [...items.values()];
  }
  if (!isRecord(patch)) return patch;
  const fields = new Map(Object.entries(isRecord(base) ? base : {}));
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) fields.delete(name);
    else if (value !== undefined) fields.set(name, patched(fields.get(name), value, mergeKeys, name));
  }
  return Object.fromEntries(fields);
}
