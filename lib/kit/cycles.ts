// Resources that wait for each other would wait for ever.
import type { Problem } from '../api/problems.ts';
import type { Manifest } from '../api/resource.ts';
import { truncate } from '../api/values.ts';
import type { KindDefinition } from './kind.ts';

/** `find` gives the others of its kind and namespace, by name. Each is asked for once. */
export async function cycleProblems(
  kind: KindDefinition,
  { metadata: { name }, spec }: Manifest,
  find: (name: string) => Promise<Manifest | undefined> | Manifest | undefined,
): Promise<Problem[]> {
  const seen = new Set<string>();
  for (const { path, value: first } of kind.waitsFor?.(spec) ?? []) {
    const trails = [[first]];
    for (const trail of trails) {
      const last = trail.at(-1) ?? '';
      if (last === name)
        return [
          { path, message: `makes a cycle, in which none could start: ${truncate([name, ...trail].join(' → '), 600)}` },
        ];
      if (seen.has(last)) continue;
      seen.add(last);
      const other = await find(last);
      trails.push(...((other && kind.waitsFor?.(other.spec)) ?? []).map(({ value }) => [...trail, value]));
    }
  }
  return [];
}
