import mergePatch from 'json-merge-patch';
import { generate } from 'selfsigned';
import { conditionOf } from '../../../lib/api/resource.ts';
import { PersistentVolumeClaims, Pods, Secrets, StatefulSets } from '../../../lib/kube/builtin.ts';

/** Three masters and no workers, unless `spec` says otherwise. */
export const dm = (spec = {}, metadata = {}) => ({
  apiVersion: 'pingcap.com/v1alpha1',
  kind: 'DMCluster',
  metadata: { name: 'a', ...metadata },
  spec: mergePatch.apply({ version: 'v8.5.0', master: { replicas: 3 } }, structuredClone(spec)),
});

export const master = (ordinal) => `a-dm-master-${ordinal}`;
export const worker = (ordinal) => `a-dm-worker-${ordinal}`;
export const named = (name) => ({ namespace: 'default', name });
export const readiness = ({ status }) => conditionOf(status, 'Ready')!;

export async function started(world, spec = {}, metadata = {}) {
  const ref = await world.apply(dm(spec, metadata));
  await world.untilReady(ref);
  return ref;
}

export async function changed(world, ref, spec) {
  await world.patch(ref, { spec });
  return (await world.untilReady(ref)).status;
}

export const list = (world, type): Promise<any[]> => world.kube.list(type, { namespace: 'default' });
export const names = async (world, type) =>
  (await list(world, type)).map(({ metadata }) => metadata.name).filter((name) => name.includes('-dm-'));
export const uids = async (world, type: any = Pods) =>
  Object.fromEntries((await list(world, type)).map(({ metadata }) => [metadata.name, metadata.uid]));
export const setOf = (world, component = 'master'): Promise<any> =>
  world.kube.get(StatefulSets, named(`a-dm-${component}`));
export const ids = ({ master: { members } }) =>
  Object.fromEntries(Object.values<any>(members).map(({ name, id }) => [name, id]));
export const reasons = (world, ref) =>
  world
    .transitions(ref)
    .filter(({ type }) => type === 'Action')
    .map(({ reason }) => reason);

/** The pod's container crashes at every start, until the returned function is called or the pod is replaced. */
export async function crash(world, name) {
  const { uid } = (await world.kube.get(Pods, named(name))).metadata;
  let isBroken = true;
  world.cluster.faults.push(({ metadata }) => (isBroken && metadata.uid === uid ? 'crash' : undefined));
  await world.settle();
  return () => void (isBroken = false);
}

export async function loseVolume(world, name, { excused = true } = {}) {
  if (excused) world.standIns.dm.excused.add(name);
  const claim = await world.kube.get(PersistentVolumeClaims, named(`dm-master-${name}`));
  await world.kube.delete(PersistentVolumeClaims, claim.metadata);
  await world.kube.delete(Pods, (await world.kube.get(Pods, named(name))).metadata);
  await world.settle();
}

/** A CA, and the three Secrets that a cluster with TLS needs. */
export async function createCertificates(world, namespace, cluster, { clientName = 'TiDB' } = {}) {
  const issue = (name, options) =>
    generate([{ name: 'commonName', value: name }], {
      keyType: 'ec',
      algorithm: 'sha256',
      notBeforeDate: new Date(Date.now() - 86_400_000),
      ...options,
    });
  const ca = await issue('DM test CA', { extensions: [{ name: 'basicConstraints', cA: true }] });
  const secrets = { 'dm-master-cluster': 'TiDB', 'dm-worker-cluster': 'TiDB', 'dm-client': clientName };
  for (const [secret, commonName] of Object.entries(secrets)) {
    const altNames = [{ type: 2, value: `${cluster}-${secret.replace('-cluster', '')}.${namespace}` }];
    const { cert, private: key } = await issue(commonName, {
      ca: { key: ca.private, cert: ca.cert },
      extensions: [{ name: 'subjectAltName', altNames }],
    });
    const data = { 'ca.crt': ca.cert, 'tls.crt': cert, 'tls.key': key };
    await world.kube.apply(Secrets, {
      metadata: { namespace, name: `${cluster}-${secret}-secret` },
      data: Object.fromEntries(Object.entries(data).map(([name, pem]) => [name, btoa(pem)])),
    });
  }
}
