// Removing objects straight from etcd takes milliseconds, where deleting a namespace takes five seconds.
import { setTimeout as sleep } from 'node:timers/promises';
import type { ControlPlane } from '../sandbox/cluster/control-plane.ts';
import { callEtcd, encodeKey, objectKeys } from '../sandbox/cluster/etcd.ts';
import { Pods, Services, StatefulSets } from '../../lib/kube/builtin.ts';
import type { Live } from '../../lib/kube/types.ts';

/** The control plane's own, and CRDs, which are slow to install and so are kept between scenarios. */
const KEPT =
  /^\/registry\/(apiextensions|apiregistration|flowschemas|prioritylevel|masterleases|ranges|servicecidrs|[^/]+\/kube-(system|public|node-lease)\/)/;

/**
 * A controller that saw a pod go before its StatefulSet would make the pod's claim again, in the next scenario. It
 * shares its cache with the garbage collector, so it knows once that has turned to the pods.
 */
export async function stopStatefulSets({ kube }: ControlPlane): Promise<void> {
  const sets = await kube.list(StatefulSets);
  if (sets.length === 0) return;
  await Promise.all(sets.map(({ metadata }) => kube.delete(StatefulSets, metadata)));
  const uids = new Set(sets.map(({ metadata }) => metadata.uid));
  const isUntouched = ({ metadata }: Live) =>
    !metadata.deletionTimestamp && metadata.ownerReferences?.every(({ uid }) => uids.has(uid));
  while ((await kube.list(Pods)).some(isUntouched)) await sleep(20);
}

/** Removes what was created after `baseline`, everywhere or in one namespace. Returns how many objects that was. */
export async function wipe(plane: ControlPlane, baseline: number, namespace?: string): Promise<number> {
  // Through the API, which frees their node ports.
  const services = (await plane.kube.list(Services, { namespace })).filter(
    ({ metadata }) => metadata.name !== 'kubernetes',
  );
  await Promise.all(services.map(({ metadata }) => plane.kube.delete(Services, metadata)));

  const keys = (await objectKeys(plane.etcdUrl, { min_create_revision: baseline + 1 }))
    .map(({ key }) => key)
    .filter((key) =>
      namespace ? key.split('/').at(-2) === namespace || key === `/registry/namespaces/${namespace}` : !KEPT.test(key),
    );
  for (let start = 0; start < keys.length; start += 5000) {
    await callEtcd(plane.etcdUrl, 'txn', {
      success: keys.slice(start, start + 5000).map((key) => ({ request_delete_range: { key: encodeKey(key) } })),
    });
  }
  return keys.length;
}
