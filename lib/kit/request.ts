// Everything about a command that can be checked without reading the table.
import type { Command } from '../api/command.ts';
import type { Checked } from '../api/problems.ts';
import { FLEET, type Manifest, type ResourceRef } from '../api/resource.ts';
import type { KindDefinition } from './kind.ts';
import { checkKind, checkManifest } from './manifest.ts';
import { checkRun } from './runs.ts';

export interface Request {
  command: Command;
  kind: KindDefinition;
  /** The stack's. */
  kinds: readonly KindDefinition[];
  ref: ResourceRef;
  /** With defaults; only for `apply` and `validate`. */
  manifest?: Manifest;
}

export function checkRequest(
  kinds: readonly KindDefinition[],
  command: Command,
  fromAdminQueue: boolean,
): Checked<Request> {
  const found = checkKind(kinds, 'manifest' in command ? command.manifest.kind : command.kind);
  if (found.problems) return found;
  const kind = found.value;
  if (kind.adminOnly && !fromAdminQueue) return refuse('kind', `${kind.kind} commands must go to the admin queue`);
  if (command.action === 'restore' && !fromAdminQueue) return refuse('action', 'restore must go to the admin queue');
  if (command.action === 'diagnose' && !kind.registry) return refuse('kind', 'only a Cluster can be diagnosed');

  if ('set' in command && command.set && kind.registry)
    return refuse('set', `a ${kind.kind} cannot be in a set, as it is on no cluster`);
  if ((command.action === 'pause' || command.action === 'resume') && kind.registry)
    return refuse('action', `a ${kind.kind} is paused by its spec.paused`);

  let manifest: Manifest | undefined;
  if ('manifest' in command) {
    const checked =
      'schedule' in command && command.schedule
        ? checkRun(kind, command.manifest, command.schedule, command.id, { reusesName: true })
        : checkManifest(kind, command.manifest, command.id);
    if (checked.problems) return checked;
    manifest = checked.value;
  }
  const { name, namespace = 'default' } = 'manifest' in command ? (manifest as Manifest).metadata : command;
  if (kind.spansClusters && (command.cluster ?? FLEET) !== FLEET)
    return refuse('cluster', `must be left out: a ${kind.kind} selects its clusters itself`);
  const cluster = kind.registry ? name : kind.spansClusters ? FLEET : command.cluster;
  if (cluster === FLEET && !kind.spansClusters) return refuse('cluster', `a ${kind.kind} needs a registered Cluster`);
  if (cluster === undefined && command.action !== 'validate') return refuse('cluster', 'is required');
  const ref = { cluster: cluster ?? '', kind: kind.kind, ...(kind.scope === 'namespace' && { namespace }), name };
  return { value: { command, kind, kinds, ref, manifest } };
}

const refuse = (path: string, message: string) => ({ problems: [{ path, message }] });
