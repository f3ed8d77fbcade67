// Which types the API server serves. Only its 404 means "not served": any other failure is thrown.
import type { V1APIGroup, V1APIResourceList, V1CustomResourceDefinition } from '@kubernetes/client-node';
import {
  apiPath,
  groupOf,
  Ingresses,
  type Kube,
  type ObjectType,
  orAbsent,
  Stall,
  type Wire,
} from '../../../kit/index.ts';
import { type AnyObject, nameOf } from '../contents.ts';
import { CRD, type Typed, typeName } from '../types.ts';

export class Discovery {
  readonly #kube: Kube;
  readonly #lists = new Map<string, Promise<V1APIResourceList | undefined>>();

  constructor(kube: Kube) {
    this.#kube = kube;
  }

  async exactly({ apiVersion, kind }: Typed): Promise<ObjectType | undefined> {
    const list =
      this.#lists.get(apiVersion) ?? orAbsent(this.#kube.json<V1APIResourceList>({ path: apiPath(apiVersion) }));
    this.#lists.set(apiVersion, list);
    const found = (await list)?.resources.find((each) => each.kind === kind && !each.name.includes('/'));
    // The engine knows this type by its identity, and then checks whether a host is taken.
    if (found && apiVersion === Ingresses.apiVersion && kind === Ingresses.kind) return Ingresses;
    return found && { apiVersion, kind, plural: found.name, clusterWide: !found.namespaced };
  }

  /** An object outlasts the version in which it was written. */
  async inAnyVersion(typed: Typed): Promise<ObjectType | undefined> {
    const exact = await this.exactly(typed);
    if (exact ?? !groupOf(typed)) return exact;
    const group = await orAbsent(this.#kube.json<V1APIGroup>({ path: `/apis/${groupOf(typed)}` }));
    const versions = (group?.versions ?? []).map(({ groupVersion }) => ({
      apiVersion: groupVersion,
      kind: typed.kind,
    }));
    return (await Promise.all(versions.map((other) => this.exactly(other)))).find(Boolean);
  }
}

export interface Wanted {
  object: AnyObject;
  type: ObjectType;
  /** The CRD in the same Bundle that defines its type. */
  definedBy?: AnyObject;
  isServed: boolean;
}

function definitionOf(crd: AnyObject, object: AnyObject): { type?: ObjectType } | undefined {
  const { group, names, scope, versions } = (crd.spec ?? {}) as Partial<Wire<V1CustomResourceDefinition>['spec']>;
  if (group !== groupOf(object) || names?.kind !== object.kind) return undefined;
  const { apiVersion, kind } = object;
  const serves =
    Array.isArray(versions) && versions.some((version) => version?.served && `${group}/${version.name}` === apiVersion);
  return serves ? { type: { apiVersion, kind, plural: String(names.plural), clusterWide: scope === 'Cluster' } } : {};
}

/** Stalls on a type that is neither served nor about to be, or whose scope is not the one that the checks assumed. */
export async function withTypes(discovery: Discovery, objects: AnyObject[]): Promise<Wanted[]> {
  const crds = objects.filter((object) => typeName(object) === CRD);
  const served = await Promise.all(objects.map((object) => discovery.exactly(object)));
  return objects.map((object, index) => {
    const definedBy = crds.find((crd) => definitionOf(crd, object));
    const defined = definedBy && definitionOf(definedBy, object)?.type;
    const type = definedBy && !defined ? undefined : (served[index] ?? defined);
    if (!type)
      throw new Stall(
        'TypeNotServed',
        `${nameOf(object)}: ${definedBy ? nameOf(definedBy) : 'the cluster'} does not serve ${object.kind} in ${object.apiVersion}`,
      );
    const { clusterWide = false } = type;
    if (clusterWide === Boolean(object.metadata.namespace))
      throw new Stall(
        'NotAllowed',
        `${nameOf(object)}: the Cluster's settings.Bundle.allow must list it as {type: ${typeName(object)}, clusterWide: ${clusterWide}}`,
      );
    return { object, type, definedBy, isServed: served[index] !== undefined };
  });
}
