// What a Bundle's objects reach for, to be held against the Cluster's `access` and `podPolicy`.
import { hostsInAnnotations, isRecord, objectType, type Reach } from '../../kit/index.ts';
import type { AnyObject, Entry } from './contents.ts';
import type { Place } from './schema.ts';
import { CLUSTER_ROLE, INGRESS, isRbac, typeName } from './types.ts';

/** The values at a path, through any lists on the way. Nothing here has been checked against a schema. */
function valuesAt(value: unknown, [field, ...rest]: string[]): unknown[] {
  if (Array.isArray(value)) return value.flatMap((item) => valuesAt(item, field ? [field, ...rest] : []));
  if (!field) return value === undefined ? [] : [value];
  return isRecord(value) ? valuesAt(value[field], rest) : [];
}

const textsAt = (object: AnyObject, ...paths: string[]) =>
  paths.flatMap((path) => valuesAt(object, path.split('.'))).filter((value) => typeof value === 'string');

const namespacesOf = (object: AnyObject) => [
  ...textsAt(
    object,
    typeName(object) === 'Namespace' ? 'metadata.name' : 'metadata.namespace',
    'spec.dataSourceRef.namespace',
    'spec.volumeClaimTemplates.spec.dataSourceRef.namespace',
    'spec.claimRef.namespace',
  ),
];

const guardedTypesOf = (object: AnyObject) => [
  ...(!object.metadata.namespace || isRbac(object) ? [typeName(object)] : []),
  // Any cluster role can be bound in a namespace, cluster-admin included.
  ...(isRbac(object) && textsAt(object, 'roleRef.kind').includes('ClusterRole') ? [CLUSTER_ROLE] : []),
];

function hostsOf(object: AnyObject): string[] {
  const inAnnotations = hostsInAnnotations(object.metadata.annotations);
  // What names no host serves every one.
  const inEach = (parts: unknown[], field: string) =>
    (parts.length > 0 ? parts : [{}]).flatMap((part) => {
      const hosts = valuesAt(part, [field]).filter((host) => typeof host === 'string');
      return hosts.some(Boolean) ? hosts : '*';
    });
  if (typeName(object) === INGRESS)
    return [
      ...inEach(valuesAt(object, ['spec', 'rules']), 'host'),
      ...textsAt(object, 'spec.tls.hosts'),
      ...inAnnotations,
    ];
  if (!object.apiVersion.startsWith('gateway.networking.k8s.io/')) return inAnnotations;
  const isRoute = /^(HTTP|GRPC|TLS)Route$/.test(object.kind);
  const routed = isRoute ? inEach(valuesAt(object, ['spec']), 'hostnames') : [];
  return [...routed, ...textsAt(object, 'spec.listeners.hostname'), ...inAnnotations];
}

/** What gives an object a power that the policy knows by another name. */
function likenessesOf(object: AnyObject): unknown[] {
  const { annotations } = object.metadata;
  switch (typeName(object)) {
    // Kubernetes fills it with a token of that account, for any pod to mount.
    case 'Secret':
      return [{ serviceAccountName: annotations?.['kubernetes.io/service-account.name'] }];
    case 'PersistentVolume':
      return valuesAt(object, ['spec', 'local']).map((hostPath) => ({ hostPath }));
    case 'Service':
      return textsAt(object, 'spec.type').includes('LoadBalancer')
        ? [{ kind: 'Ingress', metadata: { annotations } }]
        : [];
    default:
      return [];
  }
}

/** `entries` are `placed`. */
export function reachOf(entries: Entry[], home = 'default'): Reach {
  const each = <T>(find: (object: AnyObject) => T[]) =>
    entries.flatMap(({ path, object }) => find(object).map((value) => ({ path, value })));
  const others = each((object) => namespacesOf(object).filter((name) => name !== home));
  return {
    // Intake takes the first for the namespace of the hosts.
    namespaces: others.length > 0 ? [{ path: 'metadata.namespace', value: home }, ...others] : [],
    clusterObjects: each(({ apiVersion, kind, metadata }) =>
      metadata.namespace ? [] : [objectType(apiVersion, kind)],
    ),
    guardedTypes: each(guardedTypesOf),
    hosts: each(hostsOf),
    pods: each((object) => [object, ...likenessesOf(object)]),
  };
}

/** Whoever changes or deletes a Bundle can delete all that it holds. */
export const reachOfInventory = (inventory: Place[] = []): Reach => ({
  namespaces: [...new Set(inventory.flatMap(({ namespace }) => namespace ?? []))].map((value) => ({ path: '', value })),
  guardedTypes: inventory.flatMap((place) =>
    !place.namespace || isRbac(place) ? { path: '', value: typeName(place) } : [],
  ),
});
