// Whether a group's own namespace may go with it.
import type { V1APIGroupList, V1APIResourceList, V1Namespace } from '@kubernetes/client-node';
import pMap from 'p-map';
import {
  ADOPT_ANNOTATION,
  apiPath,
  FIELD_MANAGER,
  type Health,
  isRecord,
  type Kube,
  type Live,
  type ObjectType,
  objectType,
  orAbsent,
  OWNER_ANNOTATION,
  reconciling,
  Stall,
  unlessForbidden,
} from '../../../kit/index.ts';
import { remedyForNamesake } from '../namesakes.ts';
import { type Origin, ORIGIN_ANNOTATION } from '../render/index.ts';
import type { Held } from './data.ts';
import type { Here } from './observe.ts';
import { nameOf, namesThisGroup } from './ownership.ts';

export type Namespace = Live<V1Namespace>;

const SIDE_BY_SIDE = { concurrency: 8 };
const NAMES_SHOWN = 3;
/** What Kubernetes and Istio put into every namespace. */
const FURNITURE = new Set([
  'ServiceAccount default',
  'ConfigMap kube-root-ca.crt',
  'ConfigMap istio-ca-root-cert',
  'ConfigMap istio-ca-crl',
]);

export function originOf({ objects, resource }: Here, live: Namespace | undefined): Origin {
  if (!live) return 'created';
  const { annotations = {}, managedFields = [] } = live.metadata;
  if (annotations[ORIGIN_ANNOTATION]) return annotations[ORIGIN_ANNOTATION] === 'created' ? 'created' : 'adopted';
  // Whoever creates a namespace manages the label with its name, unless they applied it.
  const hasOtherMaker = managedFields.some(({ manager, operation, fieldsV1 }) => {
    const isNamer = isRecord(fieldsV1) && JSON.stringify(fieldsV1).includes('"f:kubernetes.io/metadata.name"');
    return isNamer || (operation === 'Apply' && manager !== FIELD_MANAGER);
  });
  const mayAdopt = resource.metadata.annotations?.[ADOPT_ANNOTATION] === 'true';
  return !objects.owns(live) || hasOtherMaker || mayAdopt ? 'adopted' : 'created';
}

/** Why the group cannot have this namespace as its own, if another group has it or has left its data there. */
export function takenNamespace({ objects, resource }: Here, live: Namespace | undefined): string | undefined {
  const owner = live?.metadata.annotations?.[OWNER_ANNOTATION];
  if (!owner || live.metadata.deletionTimestamp || namesThisGroup(objects, live)) return undefined;
  return `belongs to ${owner}; ${remedyForNamesake(resource.spec)}`;
}

export function refuseTakenNamespace(here: Here, live: Namespace | undefined): void {
  const refusal = takenNamespace(here, live);
  if (refusal) throw new Stall('Conflict', `Namespace ${live?.metadata.name} ${refusal}`);
}

/** Kubernetes says in a terminating namespace's conditions what holds it up. */
export function waitingForNamespace(reason: string, live: Namespace): Health {
  const causes = (live.status?.conditions ?? []).flatMap(({ status, message }) => (status === 'True' && message) || []);
  return reconciling(reason, [`waiting for ${nameOf(live)} to go`, ...causes].join('; '));
}

/** Why the namespace must stay when the group goes, given the group's `data`; nothing if it can go. */
export async function reasonToKeep(here: Here, live: Namespace, data: Held[]): Promise<string | undefined> {
  const { kube, objects, resource } = here;
  if (originOf(here, live) === 'adopted') return 'the group did not create it';
  if (resource.spec.claimRetention === 'Retain' && data.length > 0) return 'it holds retained data';

  const leaving = new Set([...objects.surplus(), ...data].map((each) => each.live.metadata.uid));
  const types = await deletableTypes(kube);
  const kinds = new Set(types.map(({ kind }) => kind));
  const isStranger = (object: Live) => {
    const { uid, deletionTimestamp, ownerReferences = [] } = object.metadata;
    // A dependent shares the fate of an owner that is judged here too. Endpoints only copy their Service's labels.
    const isDependent =
      (ownerReferences.length > 0 && ownerReferences.every(({ kind }) => kinds.has(kind))) ||
      (object.kind === 'Endpoints' && objects.owns(object));
    return !deletionTimestamp && !leaving.has(uid) && !isDependent && !FURNITURE.has(nameOf(object));
  };
  const strangersOf = async (type: ObjectType) => {
    const listing = kube.listAs(type, { namespace: live.metadata.name }, (each) =>
      isStranger(each) ? nameOf(each) : [],
    );
    return (await unlessForbidden(orAbsent(listing).then((names = []) => names)))?.flat();
  };
  const found = await pMap(types, strangersOf, SIDE_BY_SIDE);
  const strangers = found.flatMap((names) => names ?? []).toSorted();
  if (strangers.length > 0) return `it holds objects that are not the group's: ${some(strangers)}`;
  const unseen = types.flatMap(({ plural }, index) => (found[index] ? [] : plural));
  return unseen.length > 0 ? `it may hold others' objects, as Lullplane may not list ${some(unseen)}` : undefined;
}

const some = (names: string[]) =>
  names.slice(0, NAMES_SHOWN).join(', ') +
  (names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : '');

/** Every type whose objects would go with a namespace, Events aside. */
async function deletableTypes(kube: Kube): Promise<ObjectType[]> {
  const { groups } = await kube.json<V1APIGroupList>({ path: '/apis' });
  // Metrics store nothing, and their servers are often down.
  const storing = groups.filter(({ name }) => !/(^|\.)metrics\.k8s\.io$/.test(name));
  const versions = ['v1', ...storing.flatMap((group) => group.versions.map(({ groupVersion }) => groupVersion))];
  const lists = await pMap(
    versions,
    (version) => orAbsent(kube.json<V1APIResourceList>({ path: apiPath(version) })),
    SIDE_BY_SIDE,
  );
  const types = new Map<string, ObjectType>();
  for (const { groupVersion, resources } of lists.filter((list) => list !== undefined)) {
    for (const { name, kind, namespaced, verbs } of resources) {
      const key = `${groupVersion.split('/')[0]} ${name}`;
      const isStored = namespaced && verbs.includes('list') && verbs.includes('delete') && kind !== 'Event';
      if (isStored && !types.has(key)) types.set(key, objectType(groupVersion, kind, name));
    }
  }
  return [...types.values()];
}
