// Which claims are this group's, and what it may take back from an earlier group of its name.
import type { V1PersistentVolumeClaim, V1Pod, V1PodSpec, V1StatefulSet } from '@kubernetes/client-node';
import pMap from 'p-map';
import {
  ADOPT_ANNOTATION,
  DaemonSets,
  Deployments,
  FIELD_MANAGER,
  type Kube,
  type KubeObject,
  type Live,
  type Objects,
  type ObjectType,
  OWNER_ANNOTATION,
  OWNER_LABEL,
  PersistentVolumeClaims,
  Pods,
  StatefulSets,
  type Wire,
} from '../../../kit/index.ts';
import { customOperator, type Group, workloadName } from '../group.ts';
import { OPERATOR_TYPES } from '../operator-types.ts';
import { CLAIM_ANNOTATION, MEMBER_ANNOTATION, memberClaimName } from '../render/claims.ts';
import { isOperatorClaim } from '../render/operators.ts';
import type { Here } from './observe.ts';
import type { Seen } from '../seen.ts';

/** On what a deleted group left for the next group of its name. */
export const RETAINED_ANNOTATION = 'lullplane.io/retained';

export type Claim = Live<V1PersistentVolumeClaim>;

export interface OwnClaim {
  live: Claim;
  /** The member of a live StatefulSet that mounts it. */
  member?: string;
}

export const nameOf = ({ kind, metadata }: KubeObject): string => `${kind} ${metadata.name}`;

export const claimsOf = (pod: Wire<V1PodSpec> | undefined): string[] =>
  pod?.volumes?.flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []) ?? [];

export const namesThisGroup = (objects: Objects, live: Live) =>
  live.metadata.annotations?.[OWNER_ANNOTATION] === objects.owned(live).metadata.annotations?.[OWNER_ANNOTATION];

export const isRetainedFor = (objects: Objects, live: Live): boolean =>
  !objects.owns(live) && namesThisGroup(objects, live) && RETAINED_ANNOTATION in (live.metadata.annotations ?? {});

/** Marks an object as ours and as nobody else's, and changes nothing else. */
export function take<T>({ kube, objects }: Here, type: ObjectType<T>, live: Live, marks: KubeObject = live) {
  const { labels, annotations } = objects.owned(marks).metadata;
  return kube.patch(type, live.metadata, {
    metadata: {
      uid: live.metadata.uid,
      labels,
      annotations: { ...annotations, [RETAINED_ANNOTATION]: null },
      ownerReferences: null,
    },
  });
}

/** The member that mounts each claim of the live StatefulSets, by the claim's name. */
function membersByClaim(group: Group, seen: Seen): Map<string, string> {
  const membersOf = ({ metadata: { name, labels, annotations = {} }, spec }: Live<V1StatefulSet>) => {
    const app = labels?.app ?? '';
    // A copy of a set keeps the label of its original.
    if (name !== workloadName(group, { name: app })) return [];
    if (group.spec.mode === 'Stateless')
      return Array.from({ length: spec?.replicas ?? 0 }, (_, at) => [at, app] as const);
    return Object.entries(annotations).flatMap(([key, member]) => {
      const ordinal = /^G\d+_N(\d+)$/.exec(key)?.[1];
      return ordinal ? [[Number(ordinal), member] as const] : [];
    });
  };
  return new Map(
    seen
      .all(StatefulSets)
      .flatMap((set) =>
        membersOf(set).flatMap(([ordinal, member]) =>
          (set.spec?.volumeClaimTemplates ?? []).map(
            (template) => [memberClaimName(template.metadata?.name ?? '', set.metadata.name, ordinal), member] as const,
          ),
        ),
      ),
  );
}

/** Those that we wrote, and those that a controller made for our StatefulSets or our operator. */
export async function ownClaims({ kube, objects }: Here, group: Group, seen: Seen): Promise<OwnClaim[]> {
  const members = membersByClaim(group, seen);
  const operator = customOperator(group.spec);
  const isOperated = operator && seen.find(OPERATOR_TYPES[operator], group.id);
  const isOurs = async (live: Claim) => {
    const { name, annotations = {} } = live.metadata;
    if (members.has(name) || (isOperated && isOperatorClaim(group, name)))
      return (
        objects.owns(live) || !annotations[OWNER_ANNOTATION] || (members.has(name) && isRetainedFor(objects, live))
      );
    if (!objects.owns(live) || !namesThisGroup(objects, live)) return false;
    if (annotations[CLAIM_ANNOTATION]) return annotations[CLAIM_ANNOTATION] === name;
    const writers = (await kube.get(PersistentVolumeClaims, live.metadata))?.metadata.managedFields ?? [];
    return !live.spec?.dataSource && writers.some(({ manager }) => manager === FIELD_MANAGER);
  };
  const judge = async (live: Claim) =>
    (await isOurs(live)) ? [{ live, member: members.get(live.metadata.name) }] : [];
  return (await pMap(seen.all(PersistentVolumeClaims), judge, { concurrency: 8 })).flat();
}

/** Why the group cannot use an existing claim as the one that it `wants`; nothing if it can. */
export async function refuseClaim(
  { kube, objects }: Here,
  wants: KubeObject,
  live: Claim,
): Promise<string | undefined> {
  const refusal = objects.owns(live) ? undefined : objects.refuseAdoption(live);
  if (refusal && !namesThisGroup(objects, live)) return refusal;
  const user = refusal && (await userOf(kube, live));
  if (user) return `is in use by ${user}; end that use, or annotate the resource ${ADOPT_ANNOTATION}: "true"`;

  const [holder, member] = [live, wants].map(({ metadata }) => metadata.annotations?.[MEMBER_ANNOTATION]);
  return holder && member && holder !== member
    ? `holds the data of ${holder}, which ${member} would get; delete the claim, or annotate it ${MEMBER_ANNOTATION}: ${member}`
    : undefined;
}

async function userOf(kube: Kube, { metadata }: Claim): Promise<string | undefined> {
  const { namespace, name, labels = {}, annotations = {}, ownerReferences: [owner] = [] } = metadata;
  if (owner) return `${owner.kind} ${owner.name}`;
  const [pod] = await podsMounting(kube, namespace, [name]);
  if (pod) return nameOf(pod);
  if (annotations[RETAINED_ANNOTATION]) return undefined;
  // Such as a group of another stack, or one that was orphaned.
  if (annotations[CLAIM_ANNOTATION]) return 'another ServiceGroup of this name';
  const query = { namespace, labelSelector: `${OWNER_LABEL}=${labels[OWNER_LABEL] ?? ''}` };
  const [workload] = [...(await kube.list(Deployments, query)), ...(await kube.list(DaemonSets, query))];
  return workload && nameOf(workload);
}

export async function podsMounting(
  kube: Kube,
  namespace: string | undefined,
  claims: string[],
): Promise<Live<V1Pod>[]> {
  if (claims.length === 0) return [];
  const query = { namespace, fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed' };
  const mounts = (pod: Live<V1Pod>) => claimsOf(pod.spec).some((claim) => claims.includes(claim));
  return (await kube.listAs(Pods, query, (pod) => (mounts(pod) ? [pod] : []))).flat();
}
