import type { ObjectType } from '../../../lib/kube/types.ts';

export interface EtcdKey {
  key: string;
  modRevision: number;
}

/** Where a type's folder is not named after its plural. */
const FOLDERS: Record<string, string> = { nodes: 'minions', ingresses: 'ingress' };

export const encodeKey = (key: string): string => Buffer.from(key).toString('base64');

export async function callEtcd<T>(etcdUrl: string, method: 'range' | 'txn', body: object): Promise<T> {
  const response = await fetch(`${etcdUrl}/v3/kv/${method}`, { method: 'POST', body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`etcd ${method}: ${await response.text()}`);
  return (await response.json()) as T;
}

/** The keys of Kubernetes' objects. `filter` holds further fields of an etcd range request. */
export async function objectKeys(etcdUrl: string, filter: object = {}): Promise<EtcdKey[]> {
  const range = { key: encodeKey('/registry/'), range_end: encodeKey('/registry0'), keys_only: true, ...filter };
  const { kvs = [] } = await callEtcd<{ kvs?: { key: string; mod_revision: string }[] }>(etcdUrl, 'range', range);
  return kvs.map(({ key, mod_revision }) => ({
    key: Buffer.from(key, 'base64').toString(),
    modRevision: Number(mod_revision),
  }));
}

/** Changes whenever an object of the type is written or removed. */
export function versionOfType(keys: EtcdKey[], { apiVersion, plural }: ObjectType<unknown>): string {
  const folders = [`/registry/${FOLDERS[plural] ?? plural}/`, `/registry/${apiVersion.split('/')[0]}/${plural}/`];
  const own = keys.filter(({ key }) => folders.some((folder) => key.startsWith(folder)));
  return `${own.length} ${own.reduce((latest, { modRevision }) => Math.max(latest, modRevision), 0)}`;
}
