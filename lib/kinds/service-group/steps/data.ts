// What becomes of a group's data: its claims, and its operator's password. No controller ever deletes them for us.
import type { V1PodSpec } from '@kubernetes/client-node';
import pMap from 'p-map';
import {
  canonicalJson,
  type Change,
  DaemonSets,
  Deployments,
  type Live,
  type ObjectType,
  patched,
  PersistentVolumeClaims,
  Secrets,
  StatefulSets,
  type Wire,
} from '../../../kit/index.ts';
import { customOperator, type Piece, workloadName } from '../group.ts';
import { type CustomResource, OPERATOR_TYPES } from '../operator-types.ts';
import {
  CLAIM_ANNOTATION,
  claimAnnotations,
  hasOrdinalAfter,
  MEMBER_ANNOTATION,
  memberClaimName,
  SET_KEEPS_CLAIMS,
} from '../render/claims.ts';
import { OPERATORS, passwordSecretName } from '../render/operators.ts';
import { claimNames } from '../render/volumes.ts';
import { auditedDeletion } from './audit.ts';
import type { Context, Here, Observation } from './observe.ts';
import { claimsOf, RETAINED_ANNOTATION, take } from './ownership.ts';

export interface Held {
  type: ObjectType<unknown>;
  live: Live;
}

type Workload = Live<{
  spec?: { template?: { spec?: Wire<V1PodSpec> }; volumeClaimTemplates?: { metadata?: { name?: string } }[] };
}>;

const SIDE_BY_SIDE = { concurrency: 8 };
/** How long a deletion waits for a controller to confirm that it will leave the claims alone. One that is down does. */
const CONTROLLER_PATIENCE_MS = 300_000;

/** A claim that the group made for one volume can be mounted by name in another, or in a podPatch. */
export function claimsNamedIn(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([field, inner]) =>
    field === 'claimName' && typeof inner === 'string' ? inner : claimsNamedIn(inner),
  );
}

export const mounts = ({ metadata, spec }: Workload, claim: string): boolean =>
  claimsNamedIn(spec).includes(claim) ||
  (spec?.volumeClaimTemplates ?? []).some((template) =>
    hasOrdinalAfter(memberClaimName(template.metadata?.name ?? '', metadata.name, ''), claim),
  );

/** The data that `pieces` have no use for. An operator's password is in use until the group is deleted. */
export function unusedData({ resource }: Here, { group, seen, claims }: Observation, pieces: Piece[]): Held[] {
  const wanted = new Set(
    pieces.flatMap(({ type, object }) =>
      type === PersistentVolumeClaims ? object.metadata.name : claimsNamedIn(object.spec),
    ),
  );
  // Scaling down is no reason to lose a pod's data.
  const ofLivingSets = (resource.metadata.deletionTimestamp ? [] : group.spec.services)
    .filter(({ workload }) => workload === 'Stateful')
    .flatMap((service) =>
      claimNames(group, service).map((template) => memberClaimName(template, workloadName(group, service), '')),
    );
  const isWanted = (name: string) => wanted.has(name) || ofLivingSets.some((prefix) => hasOrdinalAfter(prefix, name));
  const operator = resource.metadata.deletionTimestamp && customOperator(group.spec);
  const password = operator && seen.find(Secrets, passwordSecretName(group, operator));
  return [
    ...claims.flatMap(({ live }) => (isWanted(live.metadata.name) ? [] : { type: PersistentVolumeClaims, live })),
    ...(password ? [{ type: Secrets, live: password }] : []),
  ];
}

/**
 * Marks the claims as ours, and cuts every tie by which the data would go with a StatefulSet or an operator's resource.
 * Returns those of them that are no longer wanted, but cannot be deleted safely yet.
 */
export async function secureData(context: Context, observation: Observation): Promise<Live[]> {
  const { kube, objects, resource, now } = context;
  const { group, seen, claims } = observation;
  const operator = customOperator(group.spec);
  const [type, keepsClaims]: [ObjectType<unknown>, object] = operator
    ? [OPERATOR_TYPES[operator], OPERATORS[operator].keepsClaims]
    : [StatefulSets, SET_KEEPS_CLAIMS];
  const keepers = new Set(seen.all(type as ObjectType).map(({ metadata }) => metadata.uid));
  const isTied = ({ metadata }: Live) => metadata.ownerReferences?.some(({ uid }) => keepers.has(uid)) ?? false;

  const password = operator && seen.find(Secrets, passwordSecretName(group, operator));
  const hasTiedPassword = password && isTied(password);
  if (hasTiedPassword) await take(context, Secrets, password);
  const hadTies = hasTiedPassword || claims.some(({ live }) => isTied(live) && !live.metadata.deletionTimestamp);
  await pMap(
    claims,
    async ({ live, member }) => {
      const { name, annotations = {}, deletionTimestamp } = live.metadata;
      const isMarked = objects.owns(live) && annotations[CLAIM_ANNOTATION] === name;
      if (deletionTimestamp || (isMarked && !isTied(live))) return;
      const metadata = { name, annotations: claimAnnotations(name, annotations[MEMBER_ANNOTATION] ?? member) };
      seen.add(await take(context, PersistentVolumeClaims, live, { ...live, metadata }));
    },
    SIDE_BY_SIDE,
  );

  const since = Math.max(Date.parse(resource.metadata.deletionTimestamp ?? '') || now, context.resumedAt);
  const unsafe: Live[] = [];
  for (const leaving of objects.surplus()) {
    const live: Live<CustomResource> = leaving.live;
    const { uid, generation = 0, deletionTimestamp } = live.metadata;
    if (leaving.type !== type || deletionTimestamp) continue;
    const wouldDelete = canonicalJson(patched(live.spec, keepsClaims)) !== canonicalJson(live.spec);
    if (wouldDelete) await kube.patch(type, live.metadata, { metadata: { uid }, spec: keepsClaims });
    const isUnconfirmed = (live.status?.observedGeneration ?? generation) < generation;
    if (wouldDelete || hadTies || (isUnconfirmed && now - since < CONTROLLER_PATIENCE_MS)) unsafe.push(live);
  }
  return unsafe;
}

/**
 * Deletes unwanted workloads that mount claims in such a way that they last as long as their pods, so that no successor
 * starts on a volume that is still being written. Returns them.
 */
export async function stopWriters(context: Context, only: (live: Live) => boolean = () => true): Promise<Live[]> {
  const { objects } = context;
  const writers = objects.surplus().filter(({ live }) => {
    const { spec }: Workload = live;
    return only(live) && (claimsOf(spec?.template?.spec).length > 0 || spec?.volumeClaimTemplates?.length);
  });
  const stop = async ({ type, live }: Held) => {
    await objects.delete(type, live, { propagationPolicy: 'Foreground' });
    // A second deletion, by the prune, would stop it from waiting.
    objects.keep(type, live.metadata);
  };
  await auditedDeletion(context, writers, () => pMap(writers, stop, SIDE_BY_SIDE));
  return writers.map(({ live }) => live);
}

/** Deletes unused data under `claimRetention: Delete`, and returns what has yet to go. */
export async function discard(context: Context, unused: Held[]): Promise<Live[]> {
  const { objects, resource } = context;
  if (resource.spec.claimRetention === 'Retain') return [];
  await auditedDeletion(context, unused, () =>
    pMap(unused, ({ type, live }) => objects.delete(type, live), SIDE_BY_SIDE),
  );
  return unused.map(({ live }) => live);
}

/** Leaves objects for the next group of this name. */
export async function retain({ kube }: Context, kept: Held[]): Promise<void> {
  await pMap(
    kept.filter(({ live }) => !live.metadata.annotations?.[RETAINED_ANNOTATION]),
    ({ type, live: { metadata } }) =>
      kube.patch(type, metadata, { metadata: { uid: metadata.uid, annotations: { [RETAINED_ANNOTATION]: 'true' } } }),
    SIDE_BY_SIDE,
  );
}

/** A claim that was retained earlier is news only when the whole group goes. */
export function previewData({ resource }: Here, { group, seen, claims }: Observation, unused: Held[]): Change[] {
  const mounted = new Set([
    ...claims.flatMap(({ live, member }) => (member ? live.metadata.name : [])),
    ...[...seen.all(Deployments), ...seen.all(DaemonSets)].flatMap(({ spec }) => claimsOf(spec?.template.spec)),
  ]);
  return unused.flatMap(({ live: { kind, metadata } }): Change[] => {
    const subject = { kind, namespace: group.namespace, name: metadata.name };
    const content = kind === Secrets.kind ? 'password' : 'data';
    if (metadata.deletionTimestamp) return [];
    if (group.spec.claimRetention === 'Delete')
      return [{ action: 'delete', ...subject, note: `its ${content} is destroyed, as claimRetention is Delete` }];
    return resource.metadata.deletionTimestamp || mounted.has(metadata.name)
      ? [{ action: 'keep', ...subject, note: `its ${content} is retained` }]
      : [];
  });
}
