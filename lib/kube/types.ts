import type { V1ObjectMeta } from '@kubernetes/client-node';

/** Objects travel as plain JSON, so the client library's `Date` fields are strings. */
export type Wire<T> = T extends Date
  ? string
  : T extends readonly (infer Item)[]
    ? Wire<Item>[]
    : T extends object
      ? { [K in keyof T as K extends '_from' ? 'from' : K]: Wire<T[K]> }
      : T;

export type Metadata = Wire<V1ObjectMeta> & { name: string };

/** An object to apply. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
}

/** A library model (`V1Service`…) as it is rendered. */
export type Rendered<T> = Omit<Wire<T>, keyof KubeObject> & KubeObject;

/** A library model as the server returns it. */
export type Live<T = object> = Rendered<T> & { metadata: { uid: string; resourceVersion: string } };

export interface ObjectType<T = object> {
  apiVersion: string;
  kind: string;
  plural: string;
  /** Its objects have no namespace. */
  clusterWide?: boolean;
  /** Never set: it only carries the model's type. */
  model?: T;
}

export const objectType = <T = object>(
  apiVersion: string,
  kind: string,
  plural = `${kind.toLowerCase()}s`,
): ObjectType<T> => ({
  apiVersion,
  kind,
  plural,
});

export const clusterWide = <T>(type: ObjectType<T>): ObjectType<T> => ({ ...type, clusterWide: true });

/** Empty for Kubernetes' core group. */
export const groupOf = ({ apiVersion }: { apiVersion: string }): string => apiVersion.split('/').at(-2) ?? '';

export interface ObjectName {
  namespace?: string;
  name: string;
}

export function pathOf(
  { apiVersion, plural }: ObjectType<unknown>,
  { namespace, name }: Partial<ObjectName> = {},
): string {
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${apiPath(apiVersion)}${scope}/${plural}${name ? `/${encodeURIComponent(name)}` : ''}`;
}

export const apiPath = (apiVersion: string): string => (apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`);
