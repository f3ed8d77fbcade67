// How resources read, for the command line and the console alike.
import prettyMs from 'pretty-ms';
import type { Display } from '../api/catalog.ts';
import type { Transition } from '../api/events.ts';
import { conditionOf, isTrue, type ObservedResource, type Resource } from '../api/resource.ts';
import { truncate } from '../api/values.ts';
import { displayOf } from '../kit/display.ts';
import type { KindDefinition, Section } from '../kit/kind.ts';

/** The kind's code with the resource as that code sees it; or else what its last step stored. */
type Presenter = { kind: KindDefinition; whole: Resource } | { kind?: undefined; stored: string | undefined };

/** Beside the resources, so that printing one shows none of this. */
const presenters = new WeakMap<Resource, Presenter>();

export const presentAs = (resource: Resource, presenter: Presenter): void => void presenters.set(resource, presenter);

/** The kind's code, if it is at hand, and the resource as that code sees it. */
export function codeFor(resource: Resource): { kind: KindDefinition; whole: Resource } | undefined {
  const presenter = presenters.get(resource);
  return presenter?.kind && presenter;
}

function displayFor(resource: Resource): Display {
  const presenter = presenters.get(resource);
  if (presenter?.kind) return displayOf(presenter.kind, presenter.whole);
  return presenter?.stored === undefined ? { columns: [] } : (JSON.parse(presenter.stored) as Display);
}

export type Standing = 'stalled' | 'stale' | 'reconciling' | 'ready';

export function standingOf({ status, metadata }: ObservedResource): Standing {
  if (isTrue(status, 'Stalled')) return 'stalled';
  if (metadata.stale) return 'stale';
  return isTrue(status, 'Ready') && status.observedGeneration === metadata.generation ? 'ready' : 'reconciling';
}

export const verdictOf = ({ status }: Resource): { reason: string; message: string } =>
  conditionOf(status, 'Ready') ?? { reason: '', message: '' };

export const progressOf = (resource: Resource): Display['progress'] => displayFor(resource).progress;

export const columnsOf = (resource: Resource): Display['columns'] => displayFor(resource).columns;

/** Whether `sectionsOf` has any use for the resource's details. */
export const hasSections = (resource: Resource): boolean => presenters.get(resource)?.kind?.describe !== undefined;

export function sectionsOf(resource: Resource, details: ReadonlyMap<string, unknown>): Section[] {
  const presenter = presenters.get(resource);
  if (!presenter) return [];
  const sections = presenter.kind ? (presenter.kind.describe?.(presenter.whole, details) ?? []) : [];
  const {
    observedGeneration: _at,
    phase: _phase,
    phaseGeneration: _of,
    conditions: _conditions,
    ...own
  } = resource.status;
  const fields = Object.entries(own).map(([name, value]) => [name, truncate(JSON.stringify(value), 200)]);
  return (hasSections(resource) ? sections : [{ title: 'Status', headers: ['FIELD', 'VALUE'], rows: fields }]).filter(
    ({ rows }) => rows.length > 0,
  );
}

export function age(time: string | undefined, now = Date.now()): string {
  if (time === undefined) return '';
  const elapsed = now - Date.parse(time);
  return elapsed >= 1000 ? prettyMs(elapsed, { compact: true }) : '0s';
}

export const changeOf = ({ type, from, to }: Transition): string => (type === 'Phase' ? `${from} → ${to}` : to);

/** How many transitions are missing before this one: they expired, or the stream lost them. */
export function gapBefore(history: Transition[], index: number): number {
  const [before, here] = [history[index - 1], history[index]];
  return (here?.sequence ?? 1) - 1 - (before && before.uid === here?.uid ? before.sequence : 0);
}
