// How resources read, for the command line and the console alike.
import type { Transition } from '../api/events.ts';
import { conditionOf, isTrue, type ObservedResource, type Resource } from '../api/resource.ts';
import { kinds } from '../kinds/index.ts';
import type { KindDefinition, Section } from '../kit/kind.ts';

/** Nothing for a corrupt resource, whose spec a kind's own functions could not read. */
function definitionOf({ kind, apiVersion }: Resource): KindDefinition | undefined {
  return apiVersion === '' ? undefined : kinds.find((candidate) => candidate.kind === kind);
}

export type Standing = 'stalled' | 'stale' | 'reconciling' | 'ready';

export function standingOf({ status, metadata }: ObservedResource): Standing {
  if (isTrue(status, 'Stalled')) return 'stalled';
  if (metadata.stale) return 'stale';
  return isTrue(status, 'Ready') && status.observedGeneration === metadata.generation ? 'ready' : 'reconciling';
}

export const verdictOf = ({ status }: Resource): { reason: string; message: string } =>
  conditionOf(status, 'Ready') ?? { reason: '', message: '' };

export const progressOf = (resource: Resource) => definitionOf(resource)?.progress?.(resource as never);

export const columnsOf = (
  resource: Resource,
): { header: string; wide?: boolean; value: string | number | undefined }[] =>
  definitionOf(resource)?.columns.map((column) => ({
    ...column,
    value: 'value' in column ? column.value(resource as never) : undefined,
  })) ?? [];

export const sectionsOf = (resource: Resource, details: ReadonlyMap<string, unknown>): Section[] =>
  definitionOf(resource)
    ?.describe?.(resource as never, details)
    .filter(({ rows }) => rows.length > 0) ?? [];

export function age(time: string | undefined, now = Date.now()): string {
  if (time === undefined) return '';
  const seconds = Math.max(0, (now - Date.parse(time)) / 1000);
  const [unit, size] = (
    [
      ['d', 86_400],
      ['h', 3600],
      ['m', 60],
    ] as const
  ).find(([, length]) => seconds >= 2 * length) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

export const changeOf = ({ type, from, to }: Transition): string => (type === 'Phase' ? `${from} → ${to}` : to);

/** How many transitions are missing before this one: they expired, or the stream lost them. */
export function gapBefore(history: Transition[], index: number): number {
  const [before, here] = [history[index - 1], history[index]];
  return (here?.sequence ?? 1) - 1 - (before && before.uid === here?.uid ? before.sequence : 0);
}
