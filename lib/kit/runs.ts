// One run of a schedule, be that a Schedule or a user's own in EventBridge.
import type { ScheduledRun } from '../api/command.ts';
import { hashOf } from '../api/hash.ts';
import { fillPlaceholders } from '../api/placeholders.ts';
import type { Checked } from '../api/problems.ts';
import { type Manifest, SCHEDULE_LABEL } from '../api/resource.ts';
import { isRecord } from '../api/values.ts';
import type { KindDefinition } from './kind.ts';
import { checkManifest } from './manifest.ts';

/** Whether this is work that finishes, and not something that is kept running. */
export const endsByItself = (kind: KindDefinition, spec: unknown): boolean =>
  kind.finalPhases !== undefined && (kind.ends?.(spec) ?? true);

/** Under a name of its own for this `id`, within the 63 characters that a Service allows. */
export function renamed(manifest: Manifest, id: string): Manifest {
  const stem = manifest.metadata.name.slice(0, 54).replace(/(?<![-.])[-.]+$/, '');
  return { ...manifest, metadata: { ...manifest.metadata, name: `${stem}-${hashOf(id, 8)}` } };
}

/**
 * The manifest with its placeholders filled in. Under a fixed name, work would be done only by the first run, unless
 * each run changes the spec. `reusesName` keeps the name then: nothing removes the runs of a user's own schedule.
 */
export function checkRun(
  kind: KindDefinition,
  template: Record<string, unknown>,
  { name, time, timezone }: Pick<ScheduledRun, 'name' | 'time' | 'timezone'>,
  id: string,
  { reusesName = false } = {},
): Checked<Manifest> {
  const filled = fillPlaceholders(template, Date.parse(time), timezone);
  const checked = filled.problems ? filled : checkManifest(kind, filled.value, id);
  if (checked.problems) return checked;
  const { metadata, spec } = checked.value;
  const value = { ...checked.value, metadata: { ...metadata, labels: { ...metadata.labels, [SCHEDULE_LABEL]: name } } };
  const isFixed = isRecord(template.metadata) && template.metadata.name === metadata.name;
  const isReopened = reusesName && !kind.hasRun && hashOf(filled.value?.spec ?? {}) !== hashOf(template.spec ?? {});
  return { value: isFixed && !isReopened && endsByItself(kind, spec) ? renamed(value, id) : value };
}
