// Kubernetes expands $(NAME) only if NAME comes earlier in the list.
import type { Env } from './schema.ts';

const REFERENCE = /\$\$|\$\(([-.\w]{1,128})\)/g;

export const referencesOf = (value: Env[string] | undefined): string[] =>
  typeof value === 'string' ? [...value.matchAll(REFERENCE)].flatMap(([, name]) => name ?? []) : [];

export const withReferencesRenamed = (text: string, rename: (name: string) => string): string =>
  text.replaceAll(REFERENCE, (whole, name?: string) => (name ? `$(${rename(name)})` : whole));

/** Alphabetical, except that each variable follows those that it uses. With a `cycle`, it is only alphabetical. */
export function variableOrder(env: Env): { names: string[]; cycle?: string[] } {
  const names = Object.keys(env).toSorted();
  const uses = new Map(
    names.map((name) => [name, referencesOf(env[name]).filter((other) => other !== name && Object.hasOwn(env, other))]),
  );
  const placed = new Set<string>();
  for (const first of names) {
    const trail = [first];
    const entered = new Set(trail);
    for (let name = trail.at(-1); name; name = trail.at(-1)) {
      const next = uses.get(name)?.find((other) => !placed.has(other));
      if (!next) placed.add(trail.pop() ?? name);
      else if (entered.has(next)) return { names, cycle: [...trail.slice(trail.indexOf(next)), next] };
      else {
        trail.push(next);
        entered.add(next);
      }
    }
  }
  return { names: [...placed] };
}
