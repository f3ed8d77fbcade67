// What a command does to the stored resource. Pure.
import type { ClusterSpec } from '../../api/cluster.ts';
import { Stall } from '../../api/errors.ts';
import type { Revision } from '../../api/events.ts';
import { canonicalJson } from '../../api/hash.ts';
import { retentionDays } from '../../api/limits.ts';
import type { Problem } from '../../api/problems.ts';
import { displayName, type Manifest, type Resource } from '../../api/resource.ts';
import { isRecord, truncate } from '../../api/values.ts';
import { accessProblems, admissionProblems, principalOf } from '../../cluster/access.ts';
import { subjectOf } from '../../cluster/subject.ts';
import { fieldChanges } from '../../kit/field-changes.ts';
import { type ClusterView, clusterView, type KindDefinition } from '../../kit/kind.ts';
import { patchManifest } from '../../kit/manifest.ts';
import type { Request } from '../../kit/request.ts';
import {
  authorOf,
  causeOf,
  CorruptItem,
  decodeManifest,
  decodeResource,
  nextIncarnationOf,
} from '../../store/decode.ts';
import { expiryAfter, listKeyOf, type NextIncarnation, type ResourceItem } from '../../store/items.ts';
import { nextMark, revisionMarkOf } from '../../store/revisions.ts';
import { BLANK_INCARNATION } from '../status-writer.ts';
import type { Ownership } from './ownership.ts';
import { withRequest } from './requests.ts';
import { rollbackTarget } from './rollback.ts';

export interface Situation extends Request {
  sender: string;
  fromAdminQueue: boolean;
  /** The live resource, if there is one. */
  item: ResourceItem | undefined;
  /** That, or a tombstone. */
  stored: ResourceItem | undefined;
  /** What a tombstone remembers of a resource that has run and expired. */
  expired: Resource | undefined;
  cluster: Resource<ClusterSpec> | undefined;
  /** Set on a stack that was attached to an existing table. */
  attachment: string | undefined;
  /** For an incarnation that this command starts. */
  newUid: string;
  ownership: Ownership;
  /** Only for a rollback. */
  revisions: Revision[];
  time: string;
}

export type Decision =
  | { do: 'reject'; problems: Problem[] }
  | { do: 'nothing'; uid?: string; generation?: number }
  | { do: 'wake'; uid: string; generation: number }
  | {
      do: 'write';
      uid: string;
      generation: number;
      changes: Partial<ResourceItem>;
      manifest?: Manifest;
      fields?: string[];
    }
  /** Only `run-action` can answer. */
  | { do: 'ask' };

const reject = (path: string, message: string): Decision => ({ do: 'reject', problems: [{ path, message }] });

export const refuseCorrupt = ({ message }: CorruptItem): Decision =>
  reject('', `${message}; restore the item, or delete the resource with orphan`);

export function decide(situation: Situation): Decision {
  const { command, kind, ref, item, cluster } = situation;
  if (!cluster && !kind.registry && !kind.spansClusters && !mayOrphanWithoutCluster(situation))
    return reject('cluster', `no Cluster "${ref.cluster}" is registered`);

  const view = cluster && clusterView(kind, ref.cluster, cluster.spec);
  // First, so that a sender learns nothing about resources that are not theirs.
  const forbidden = view ? forbiddenTo(situation, view) : [];
  if (forbidden.length > 0) return { do: 'reject', problems: forbidden };

  if (situation.ownership.refusals.length > 0) return { do: 'reject', problems: situation.ownership.refusals };

  const generation = item?.generation ?? 0;
  if (command.ifGeneration !== undefined && command.ifGeneration !== generation) {
    return reject('ifGeneration', `${displayName(ref)} is at generation ${generation}, not ${command.ifGeneration}`);
  }
  try {
    return decideAction(situation, view);
  } catch (error) {
    if (error instanceof CorruptItem) return refuseCorrupt(error);
    throw error;
  }
}

/** The access rules went with the Cluster, so only an admin or whoever last changed the resource is known to be allowed. */
function mayOrphanWithoutCluster({ command, item, sender, fromAdminQueue }: Situation): boolean {
  if (command.action !== 'delete' || !command.orphan || !item) return false;
  return fromAdminQueue || principalOf(causeOf(item).sender) === principalOf(sender);
}

/** A change that leaves the manifest. Format 1 knows its author and revision only by the last command, which this replaces. */
function raised(item: ResourceItem, changes: Partial<ResourceItem>): Extract<Decision, { do: 'write' }> {
  const generation = item.generation + 1;
  const revision = item.revision ?? JSON.stringify(revisionMarkOf(item));
  return {
    do: 'write',
    uid: item.uid,
    generation,
    changes: { ...changes, author: authorOf(item), revision, generation },
  };
}

function decideAction(situation: Situation, view: ClusterView<unknown> | undefined): Decision {
  const { command, kind, ref, item, expired, manifest, attachment, time } = situation;
  if (manifest) return decideApply(situation, manifest, view);
  if (expired && command.action === 'delete') {
    const { uid, generation } = expired.metadata;
    return { do: 'write', uid, generation, changes: { expired: undefined, ttl: expiryAfter(retentionDays.tombstone) } };
  }
  if (!item)
    return command.action === 'delete'
      ? { do: 'nothing' }
      : reject('name', `${displayName(ref)} does not exist on cluster ${ref.cluster}`);

  const { uid, generation } = item;
  const raise = (changes: Partial<ResourceItem>) => raised(item, changes);
  switch (command.action) {
    case 'patch': {
      const base = item.deletedAt ? nextIncarnationOf(item, kind)?.manifest : decodeManifest(item, kind);
      if (!base) return reject('name', `${displayName(ref)} is being deleted`);
      const patched = patchManifest(kind, base, command);
      if (patched.problems) return { do: 'reject', problems: patched.problems };
      const { name, namespace } = patched.value.metadata;
      if (name !== ref.name || namespace !== ref.namespace)
        return reject('metadata', 'a patch cannot change the name or the namespace');
      return decideApply(situation, patched.value, view);
    }
    case 'rollback': {
      if (item.deletedAt) return reject('name', `${displayName(ref)} is being deleted`);
      const { value: target, problems } = rollbackTarget(kind, situation.revisions, command.toGeneration);
      return problems ? { do: 'reject', problems } : decideApply(situation, target.manifest, view, target.generation);
    }
    case 'delete': {
      const orphan = command.orphan === true || item.orphan === true;
      if (item.deletedAt && !item.next && orphan === (item.orphan === true)) return { do: 'nothing', uid, generation };
      return raise({
        deletedAt: item.deletedAt ?? time,
        orphan: orphan || undefined,
        next: undefined,
        ...kind.registry?.onDeletion(item, orphan),
      });
    }
    case 'retry': {
      if (!kind.refuseRetry || item.deletedAt) return { do: 'wake', uid, generation };
      const refusal = kind.refuseRetry(decodeResource(item, kind), command.confirm);
      if (refusal) return reject('action', refusal);
      return raise({
        retries: (item.retries ?? 0) + 1,
        confirmed: command.confirm,
        ...kind.registry?.onRetry(command.confirm, attachment),
      });
    }
    case 'pause':
    case 'resume': {
      const paused = command.action === 'pause' || undefined;
      return paused === item.paused ? { do: 'nothing', uid, generation } : raise({ paused });
    }
    case 'request': {
      const { value: requests, problems } = withRequest(situation, item, command);
      return problems ? { do: 'reject', problems } : raise({ requests });
    }
    case 'reconcile':
      return { do: 'wake', uid, generation };
    default:
      return { do: 'ask' };
  }
}

function decideApply(
  {
    command,
    kind,
    kinds,
    ref,
    item,
    stored,
    expired,
    cluster,
    attachment,
    sender,
    newUid,
    time,
    ownership: { owner },
  }: Situation,
  manifest: Manifest,
  view: ClusterView<unknown> | undefined,
  rolledBackTo?: number,
): Decision {
  const previous = item && !item.deletedAt ? decodeResource(item, kind) : undefined;
  const remembered = expired && decideOnExpired(kind, kinds, expired, manifest);
  if (remembered) return remembered;
  if (!previous && command.action === 'apply' && showsARun(kind, manifest, command.manifest.status))
    return reject(
      'status',
      `shows that this ${kind.kind} has run, and creating it would run it again; if you mean that, remove status from the manifest`,
    );
  const refusals = previous ? [] : (kind.registry?.refuseCreation(manifest, stored) ?? []);
  if (refusals.length > 0) return { do: 'reject', problems: refusals };
  if (!previous && cluster?.metadata.deletionTimestamp)
    return reject('cluster', `Cluster ${ref.cluster} is being deleted`);
  const subject = view && subjectOf(kind, manifest, view, kinds);
  const tolerated = subject?.kind === kind ? previous : undefined;
  const problems = [
    ...(subject
      ? admissionProblems(subject.kind, subject.manifest, subject.view, sender, tolerated).map(subject.locate)
      : []),
    ...(kind.validate?.(manifest, { previous, cluster: view, kinds }) ?? []),
  ];
  if (problems.length > 0) return { do: 'reject', problems };

  const encoded = JSON.stringify(manifest);
  const first = { author: sender, owner, revision: nextMark(undefined, { generation: 1, time, id: command.id }) };
  if (!item) {
    const changes = {
      ...BLANK_INCARNATION,
      listKey: listKeyOf(ref),
      uid: newUid,
      generation: 1,
      createdAt: time,
      manifest: encoded,
      ...first,
      ...kind.registry?.onCreation(attachment),
    };
    return { do: 'write', uid: newUid, generation: 1, changes, manifest };
  }
  if (item.deletedAt) {
    const next = nextIncarnationOf(item, kind);
    const uid = next?.uid ?? newUid;
    if (next && next.owner === owner && isSame(next.manifest, manifest)) return { do: 'nothing', uid, generation: 1 };
    return {
      do: 'write',
      uid,
      generation: 1,
      changes: { next: JSON.stringify({ uid, manifest, ...first } satisfies NextIncarnation) },
      manifest,
    };
  }
  const { uid, generation } = item;
  const before = decodeManifest(item, kind);
  if (isSame(before, manifest))
    return owner === item.owner ? { do: 'nothing', uid, generation } : { ...raised(item, { owner }), manifest };
  const revision = nextMark(item, { generation: generation + 1, time, id: command.id, rolledBackTo });
  return {
    do: 'write',
    uid,
    generation: generation + 1,
    changes: { manifest: encoded, author: sender, owner, revision, generation: generation + 1 },
    manifest,
    fields: changedPaths(before, manifest),
  };
}

/** Nothing if the manifest is other work under the same name. */
function decideOnExpired(
  kind: KindDefinition,
  kinds: Situation['kinds'],
  expired: Resource,
  manifest: Manifest,
): Decision | undefined {
  if (canonicalJson(kind.subjectOf?.(expired.spec)) !== canonicalJson(kind.subjectOf?.(manifest.spec)))
    return undefined;
  const { uid, generation } = expired.metadata;
  // What the living resource would have taken as an edit does not start it again.
  const [difference] = kind.validate?.(manifest, { previous: expired, kinds }) ?? [];
  if (!difference) return { do: 'nothing', uid, generation };
  return reject(
    difference.path,
    `differs from the ${kind.kind} of this name that has run and expired; to run it again, delete that first`,
  );
}

/** `status` is whatever an exported manifest carries. */
function showsARun(kind: KindDefinition, manifest: Manifest, status: unknown): boolean {
  if (!kind.hasRun || !isRecord(status)) return false;
  const hasEnded = kind.finalPhases?.some((phase) => phase === status.phase);
  return hasEnded || kind.hasRun({ ...manifest, status } as Resource);
}

/** To touch a resource, a sender must be allowed the namespaces that it already writes to, and what it `holds`. */
function forbiddenTo({ kind, kinds, ref, item, manifest, sender }: Situation, view: ClusterView<unknown>): Problem[] {
  if (!kind.checksAccess) return [];
  try {
    const existing = item && subjectOf(kind, decodeManifest(item, kind), view, kinds);
    const subject = existing ?? (manifest && subjectOf(kind, manifest, view, kinds));
    const judged = { ...ref, kind: subject?.kind.kind ?? ref.kind };
    const own = accessProblems(view, sender, judged);
    if (own.length > 0 || !existing) return own;
    const { namespaces = [] } = existing.kind.reach?.(existing.manifest, existing.view) ?? {};
    const held = kind.holds?.(decodeResource(item, kind));
    return accessProblems(view, sender, judged, { ...held, namespaces: [...namespaces, ...(held?.namespaces ?? [])] });
  } catch (error) {
    if (error instanceof CorruptItem || error instanceof Stall) return accessProblems(view, sender, ref);
    throw error;
  }
}

/** Paths only: the values stay in the manifest. */
const changedPaths = (before: Manifest, after: Manifest) =>
  fieldChanges(before, after)
    .slice(0, 10)
    .map(({ path }) => truncate(path, 100));

const isSame = (a: Manifest, b: Manifest) => canonicalJson(a) === canonicalJson(b);
