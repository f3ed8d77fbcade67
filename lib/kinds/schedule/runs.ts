// A Schedule's runs: what one applies, how it has fared, and which are surplus. Pure.
import {
  type Checked,
  checkKind,
  checkRun,
  endsByItself,
  isRecord,
  isTrue,
  type KindDefinition,
  type Manifest,
  type Problem,
  type Resource,
} from '../../kit/index.ts';
import { TIME_ANNOTATION } from './names.ts';
import type { RunState, Spec } from './schema.ts';

/** Failed runs are kept for someone to look at, whatever `maxKept` says, but not without end. */
const MAX_FAILED = 100;

export interface Rendered {
  kind: KindDefinition;
  manifest: Manifest;
}

export const inManifest = (problems: Problem[]): Problem[] =>
  problems.map(({ path, message }) => ({ path: path ? `spec.manifest.${path}` : 'spec.manifest', message }));

/** It has the name that an EventBridge schedule's own command would give it, so that no time is run by both. */
export function renderRun(
  { metadata: { name, namespace }, spec }: Manifest<Spec>,
  time: string,
  kinds: readonly KindDefinition[],
): Checked<Rendered> {
  const { value: kind, problems } = checkKind(kinds, spec.manifest.kind);
  if (problems) return { problems: inManifest(problems) };
  const written = spec.manifest.metadata ?? { name };
  const template = { ...spec.manifest, metadata: isRecord(written) ? { namespace, ...written } : written };
  const run = checkRun(kind, template, { name, time, timezone: spec.timezone }, `${name}-${time}`);
  if (run.problems) return { problems: inManifest(run.problems) };
  const annotations = { ...run.value.metadata.annotations, [TIME_ANNOTATION]: time };
  return { value: { kind, manifest: { ...run.value, metadata: { ...run.value.metadata, annotations } } } };
}

/** Whether each run changes one standing resource, such as a ServiceGroup that is scaled down at night. */
export const isStanding = ({ kind, manifest }: Rendered, { manifest: { metadata } }: Spec): boolean =>
  !endsByItself(kind, manifest.spec) && !(isRecord(metadata) && metadata.generateName && !metadata.name);

/** A stalled run goes on once its cause is mended, unless it has ended. */
export function stateOf(kind: KindDefinition | undefined, run: Resource | undefined): RunState {
  if (!run) return 'Deleted';
  const { metadata, status } = run;
  const hasEnded = kind?.finalPhases?.includes(status.phase) === true;
  if (status.observedGeneration !== metadata.generation) return 'Active';
  if (isTrue(status, 'Ready')) return 'Completed';
  return hasEnded && isTrue(status, 'Stalled') ? 'Failed' : 'Active';
}

/** A run that an EventBridge schedule sent as a command does not say its time. */
export const statedTimeOf = ({ metadata }: Resource): string | undefined => metadata.annotations?.[TIME_ANNOTATION];
export const timeOf = (run: Resource): string => statedTimeOf(run) ?? run.metadata.creationTimestamp;

/** The oldest finished runs. A resource that keeps running is never among them. */
export function surplusRuns(kind: KindDefinition, runs: Resource[], { maxKept }: Spec): Resource[] {
  const newestFirst = runs
    .filter(({ metadata, spec }) => !metadata.deletionTimestamp && endsByItself(kind, spec))
    .toSorted((a, b) => Date.parse(b.metadata.creationTimestamp) - Date.parse(a.metadata.creationTimestamp));
  const beyond = (state: RunState, most: number) =>
    newestFirst.filter((run) => stateOf(kind, run) === state).slice(most);
  return [...beyond('Completed', maxKept), ...beyond('Failed', Math.max(maxKept, MAX_FAILED))].toReversed();
}
