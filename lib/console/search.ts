// The search box's language, for resources and for transitions.
import { unknownName } from '../api/problems.ts';
import type { ResourceRef } from '../api/resource.ts';

export interface Searchable extends ResourceRef {
  phase: string;
  labels: Record<string, string>;
  /** What `is:` matches. */
  states: string[];
  text: string;
}

const pairsOf = ({ labels }: Searchable) => Object.entries(labels).map(([key, value]) => `${key}=${value}`);

const FILTERS = new Map<string, (subject: Searchable) => (string | undefined)[]>([
  ['cluster', ({ cluster }) => [cluster]],
  ['kind', ({ kind }) => [kind]],
  ['namespace', ({ namespace }) => [namespace]],
  ['name', ({ name }) => [name]],
  ['phase', ({ phase }) => [phase]],
  ['is', ({ states }) => states],
  ['label', (subject) => [...Object.keys(subject.labels), ...pairsOf(subject)]],
]);

interface Vocabulary {
  states: readonly string[];
  /** Finds a kind by its plural or alias too. */
  kindNamed: (name: string) => string | undefined;
}

export interface Search {
  matches: (subject: Searchable, except?: string) => boolean;
  /** What may be mistyped, to show if nothing matches. */
  hints: string[];
}

export function parseSearch(text: string, { states, kindNamed }: Vocabulary): Search {
  const hints: string[] = [];
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const terms = words.flatMap((word) => {
    const isNegated = /^-./.test(word);
    const plain = word.slice(Number(isNegated));
    const [, filter = '', list = ''] = /^([a-z]+):(.*)$/.exec(plain) ?? [];
    const valuesOf = FILTERS.get(filter);
    if (!valuesOf) {
      // An image, such as nginx:1.27, is text.
      if (filter)
        hints.push(`"${plain}" was searched for as text: ${unknownName('filter', filter, [...FILTERS.keys()])}`);
      return [{ filter: '', isNegated, holds: (subject: Searchable) => textOf(subject).includes(plain) }];
    }
    const wanted = list
      .split(',')
      .filter(Boolean)
      .map((value) => (filter === 'kind' && kindNamed(value)?.toLowerCase()) || value);
    if (filter === 'is')
      hints.push(
        ...wanted.filter((it) => !states.includes(it)).map((it) => `is:${it} is none of ${states.join(', ')}`),
      );
    const holds = (subject: Searchable) => valuesOf(subject).some((it) => it && wanted.includes(it.toLowerCase()));
    return wanted.length > 0 ? [{ filter, isNegated, holds }] : [];
  });
  return {
    hints,
    matches: (subject, except) =>
      terms.every(({ filter, isNegated, holds }) => filter === except || holds(subject) !== isNegated),
  };
}

function textOf(subject: Searchable): string {
  const { kind, cluster, namespace, name, phase, states, text } = subject;
  return [kind, cluster, namespace, name, phase, ...states, text, ...pairsOf(subject)].join(' ').toLowerCase();
}
