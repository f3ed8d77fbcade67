// The choices of one attempt, made once, so that a change to the Cluster cannot pull them apart half way.
import { type Checked, hashOf, parseQuantity } from '../../kit/index.ts';
import type { Spec } from './schema.ts';
import type { Import, ImportCluster, NodePlace, Plan } from './status.ts';
import { lightningOf } from './version.ts';

export const GIB = 2 ** 30;
export const NODE_GROUP_PREFIX = 'lightning-';

const MIN_SORT_GIB = 10;
/** Sorted data and indexes take about twice the source, and the disk quota leaves three tenths free. */
const SORT_FACTOR = 3;

/** Whether the database speaks TLS between its components, and to SQL clients. */
export interface DatabaseTls {
  cluster: boolean;
  sql: boolean;
}

export const backendOf = (spec: Spec, cluster?: ImportCluster): Plan['backend'] =>
  spec.backend ?? (cluster?.spec.provider?.type === 'aws-free-tier' ? 'tidb' : 'local');

export function tlsSecretsOf({ clusterName, tls }: Spec, { settings }: ImportCluster, found: DatabaseTls) {
  const { cluster, clusterSecretName, sql, sqlSecretName } = { ...settings.tls, ...tls };
  const secret = (wanted: boolean | undefined, name: string | undefined, isFound: boolean, suffix: string) =>
    (wanted ?? (isFound || name !== undefined)) ? (name ?? `${clusterName}-${suffix}`) : undefined;
  return {
    clusterTlsSecret: secret(cluster, clusterSecretName, found.cluster, 'cluster-client-secret'),
    sqlTlsSecret: secret(sql, sqlSecretName, found.sql, 'tidb-client-secret'),
  };
}

export function planOf({ metadata, spec, status }: Import, cluster: ImportCluster, tls: DatabaseTls): Plan {
  const { settings } = cluster;
  // Only the Lightning that wrote a checkpoint can read it.
  const { image, version, backend } = status.checkpoint ?? {
    ...lightningOf(spec, settings),
    backend: backendOf(spec, cluster),
  };
  const sortGiB = Math.max(MIN_SORT_GIB, Math.ceil((SORT_FACTOR * (status.precheck?.expandedBytes ?? 0)) / GIB));
  const needed = sortGiB * GIB > parseQuantity(settings.maxStorage) ? settings.maxStorage : `${sortGiB}Gi`;
  const kept = status.checkpoint?.storage;
  const wanted = spec.storageRequest ?? kept ?? (backend === 'local' ? needed : '1Gi');
  const storage = kept && parseQuantity(kept) > parseQuantity(wanted) ? kept : wanted;
  const sortVolume = kept || spec.storageRequest ? 'claim' : settings.sortVolume;

  const place = nodePlaceOf(cluster, NODE_GROUP_PREFIX + hashOf(metadata.uid)).value;
  const onNodeGiB = sortVolume === 'emptyDir' ? Math.ceil(parseQuantity(storage) / GIB) : 0;
  const nodeGroup = place && { ...place, diskGiB: place.diskGiB + onNodeGiB };
  return { image, version, backend, storage, sortVolume, nodeGroup, ...tlsSecretsOf(spec, cluster, tls) };
}

/** Where a dedicated node goes; nothing if imports share the cluster's nodes. */
export function nodePlaceOf(
  { name: clusterName, spec, settings }: ImportCluster,
  name: string,
): Checked<NodePlace | undefined> {
  const {
    provider,
    connection: { eks, gke },
  } = spec;
  const type = provider?.type ?? (eks ? 'eks' : gke && 'gke');
  const group = settings.nodeGroup;
  if (!group || type?.endsWith('-tier')) return { value: undefined };
  const lacks = (what: string) => ({
    problems: [
      { path: 'cluster', message: `Cluster ${clusterName} has settings.Import.nodeGroup, which needs ${what}` },
    ],
  });
  if (!type) return lacks('spec.provider');
  const { diskGiB } = group;

  if (type === 'aws' || type === 'eks') {
    const {
      clusterName: own = eks?.name,
      nodeRole,
      subnets: [subnet] = [],
      amiType,
      machineType = 'c5.9xlarge',
    } = group;
    if (!nodeRole || !subnet) return lacks('nodeRole and subnets');
    if (!own) return lacks('clusterName');
    const region = eks?.region ?? provider?.region;
    return { value: { cloud: 'eks', name, clusterName: own, machineType, diskGiB, region, nodeRole, subnet, amiType } };
  }
  const { clusterName: own = gke?.name, project = gke?.project, location = gke?.location } = group;
  if (!own || !project || !location) return lacks('clusterName, project and location');
  if (!spec.googleIdentity) return lacks('spec.googleIdentity');
  const zone = provider?.zones?.[0] ?? (/\d-[a-z]$/.test(location) ? location : undefined);
  if (!zone) return lacks('spec.provider.zones');
  const { serviceAccount, machineType = 'n2-standard-32' } = group;
  return {
    value: { cloud: 'gke', name, clusterName: own, machineType, diskGiB, project, location, zone, serviceAccount },
  };
}
