// Everything about a command that can be checked without reading the table.
import type { Command, ScheduledRun } from '../api/command.ts';
import type { Checked } from '../api/problems.ts';
import { type Manifest, type ResourceRef, SCHEDULE_LABEL } from '../api/resource.ts';
import { isRecord, timestamp } from '../api/values.ts';
import type { KindDefinition } from './kind.ts';
import { checkKind, checkManifest } from './manifest.ts';

export interface Request {
  command: Command;
  kind: KindDefinition;
  /** The stack's. */
  kinds: readonly KindDefinition[];
  ref: ResourceRef;
  /** With defaults; only for `apply` and `validate`. */
  manifest?: Manifest;
}

const DAY_MS = 86_400_000;

export function checkRequest(
  kinds: readonly KindDefinition[],
  command: Command,
  fromAdminQueue: boolean,
): Checked<Request> {
  const found = checkKind(kinds, 'manifest' in command ? command.manifest.kind : command.kind);
  if (found.problems) return found;
  const kind = found.value;
  if (kind.adminOnly && !fromAdminQueue) return refuse('kind', `${kind.kind} commands must go to the admin queue`);
  if (command.action === 'diagnose' && !kind.registry) return refuse('kind', 'only a Cluster can be diagnosed');

  if ((command.action === 'pause' || command.action === 'resume') && kind.registry)
    return refuse('action', `a ${kind.kind} is paused by its spec.paused`);

  let manifest: Manifest | undefined;
  if ('manifest' in command) {
    const checked = checkManifest(
      kind,
      'schedule' in command && command.schedule ? asRunOf(command.schedule, command.manifest) : command.manifest,
      command.id,
    );
    if (checked.problems) return checked;
    manifest = checked.value;
  }
  const { name, namespace = 'default' } = 'manifest' in command ? (manifest as Manifest).metadata : command;
  const cluster = kind.registry ? name : command.cluster;
  if (cluster === undefined && command.action !== 'validate') return refuse('cluster', 'is required');
  const ref = { cluster: cluster ?? '', kind: kind.kind, ...(kind.scope === 'namespace' && { namespace }), name };
  return { value: { command, kind, kinds, ref, manifest } };
}

/** Dates are those of the schedule's zone, and are filled in as text wherever they stand. */
function asRunOf({ name, time, timezone }: ScheduledRun, manifest: Record<string, unknown>): Record<string, unknown> {
  // Sweden writes dates as ISO 8601 does. Taken as UTC, the wall clock has no day of 23 or 25 hours.
  const wallClock = new Date(time).toLocaleString('sv-SE', { timeZone: timezone });
  const at = Date.parse(`${wallClock.replace(' ', 'T')}Z`);
  const values: Record<string, string> = {
    date: timestamp(at).slice(0, 10),
    yesterday: timestamp(at - DAY_MS).slice(0, 10),
    time: timestamp(at).slice(11, 16).replace(':', ''),
  };
  const text = JSON.stringify(manifest).replaceAll(
    /\{\{(date|yesterday|time)\}\}/g,
    (_, key: string) => values[key] ?? '',
  );
  const filled = JSON.parse(text) as Record<string, unknown>;
  if (!isRecord(filled.metadata)) return filled;
  const labels = { ...(isRecord(filled.metadata.labels) && filled.metadata.labels), [SCHEDULE_LABEL]: name };
  return { ...filled, metadata: { ...filled.metadata, labels } };
}

const refuse = (path: string, message: string) => ({ problems: [{ path, message }] });
