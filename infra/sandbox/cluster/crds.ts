import pRetry from 'p-retry';
import type { Kube } from '../../../lib/kube/kube.ts';
import { type ObjectType, objectType } from '../../../lib/kube/types.ts';

export interface Crd {
  apiVersion: string;
  kind: string;
  metadata: { name: string };
  spec: {
    group: string;
    scope: string;
    names: { kind: string; plural: string };
    versions: { name: string; served: boolean; storage: boolean; schema?: object; subresources?: object }[];
  };
}

export const Crds = objectType<Crd>('apiextensions.k8s.io/v1', 'CustomResourceDefinition');

/** Another project's type, without its schema: it accepts any content. The first version is stored. */
export function schemalessCrd(
  group: string,
  versions: string[],
  kind: string,
  { plural = `${kind.toLowerCase()}s`, scope = 'Namespaced' } = {},
): Crd {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: Crds.apiVersion,
    kind: Crds.kind,
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope,
      names: { kind, plural },
      versions: versions.map((name, index) => ({
        name,
        served: true,
        storage: index === 0,
        schema,
        subresources: { status: {} },
      })),
    },
  };
}

export const servedTypes = ({ spec: { group, names, versions } }: Crd): ObjectType[] =>
  versions.filter(({ served }) => served).map(({ name }) => objectType(`${group}/${name}`, names.kind, names.plural));

export async function installCrd(kube: Kube, crd: Crd): Promise<void> {
  await kube.apply(Crds, crd);
  await awaitServed(kube, crd, true);
}

export async function awaitServed(kube: Kube, crd: Crd, wanted: boolean): Promise<void> {
  const check = async () => {
    for (const type of servedTypes(crd))
      if ((await kube.serves(type)) !== wanted)
        throw new Error(`${crd.metadata.name} is ${wanted ? 'not' : 'still'} served`);
  };
  await pRetry(check, { retries: 600, minTimeout: 25, factor: 1 });
}
