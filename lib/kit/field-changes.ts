import microdiff from 'microdiff';
import { toDotPath } from 'zod/v4/core';
import type { FieldChange } from '../api/answers.ts';
import { isRecord } from '../api/values.ts';

export function fieldChanges(before: object, after: object): FieldChange[] {
  const plain = (value: object) => JSON.parse(JSON.stringify(value)) as Record<string, unknown>;
  const [from, to] = alignedByName(plain(before), plain(after)) as [object, object];
  return microdiff(from, to, { cyclesFix: false }).map((difference) => ({
    path: toDotPath(difference.path),
    ...('oldValue' in difference && { from: difference.oldValue as unknown }),
    ...('value' in difference && { to: difference.value as unknown }),
  }));
}

/** Lists that gained or lost named items become maps by name, or one new variable would shift all that follow. */
function alignedByName(before: unknown, after: unknown): [unknown, unknown] {
  if (typeof before !== 'object' || typeof after !== 'object' || !before || !after) return [before, after];
  const [a, b] = [byName(before), byName(after)];
  const hasOtherNames = a && b && Object.keys(a).toSorted().join() !== Object.keys(b).toSorted().join();
  const [from, to] = (hasOtherNames ? [a, b] : [before, after]) as [Record<string, unknown>, Record<string, unknown>];
  for (const key of Object.keys(from))
    if (Object.hasOwn(to, key)) [from[key], to[key]] = alignedByName(from[key], to[key]);
  return [from, to];
}

function byName(list: object): Record<string, unknown> | undefined {
  if (!Array.isArray(list)) return undefined;
  const named = list.flatMap((item: unknown) =>
    isRecord(item) && typeof item.name === 'string' ? [[item.name, item] as const] : [],
  );
  return new Map(named).size === list.length ? Object.fromEntries(named) : undefined;
}
