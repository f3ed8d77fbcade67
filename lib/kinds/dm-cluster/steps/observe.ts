import type { V1Pod } from '@kubernetes/client-node';
import pMap from 'p-map';
import {
  ConfigMaps,
  EndpointSlices,
  type Live,
  NetworkPolicies,
  PersistentVolumeClaims,
  PersistentVolumes,
  Pods,
  Services,
  StatefulSets,
  StorageClasses,
  unlessForbidden,
} from '../../../kit/index.ts';
import { isSmaller } from '../decide/storage.ts';
import type { Slot } from '../decide/types.ts';
import {
  claimName,
  clusterLabels,
  type Component,
  COMPONENTS,
  FIELD,
  MASTER,
  ordinalIn,
  podName,
  selectorOf,
  setName,
  volumeLabels,
  WORKER,
} from '../names.ts';
import { claimView, type Observed, type ObservedComponent, podView } from '../observed.ts';
import { configMapOf } from '../render/pod-template.ts';
import { MAX_FAILOVERS } from '../schema.ts';
import type { DmMaster, Here } from './dm-master.ts';

export async function listPods({ kube, resource }: Here): Promise<Live<V1Pod>[]> {
  const { name, namespace } = resource.metadata;
  const pods = await kube.list(Pods, { namespace, labelSelector: selectorOf(clusterLabels(name)) });
  return pods.filter(({ metadata }) =>
    COMPONENTS.some((c) => ordinalIn(metadata.name, setName(name, c)) !== undefined),
  );
}

/** Everything but the membership. It takes the same few requests whatever the cluster's size. */
export async function observeObjects(here: Here): Promise<Omit<Observed, 'membership'>> {
  const { resource, objects, kube } = here;
  const { name, namespace } = resource.metadata;
  // Before the pods, so that they are never older than the revisions that they are compared with.
  const [sets, maps] = await Promise.all([
    objects.observe(StatefulSets, namespace),
    objects.observe(ConfigMaps, namespace),
    objects.observe(Services, namespace),
    // Without the right, writing one fails and says so, and the rest is still looked after.
    unlessForbidden(objects.observe(NetworkPolicies, namespace)),
  ]);
  const pods = await listPods(here);
  // After the pods, as a pod's claim is created before it.
  const claims = await kube.list(PersistentVolumeClaims, { namespace, labelSelector: selectorOf(clusterLabels(name)) });

  const observeComponent = async (component: Component): Promise<ObservedComponent> => {
    const set = setName(name, component);
    const own = resource.spec[FIELD[component]];
    const ours = sets.find(({ metadata }) => metadata.name === set);
    const live = ours ?? (own && (await kube.get(StatefulSets, { namespace, name: set })));
    const podAt = new Map(pods.map((pod) => [ordinalIn(pod.metadata.name, set) ?? -1, pod]));
    const claimAt = new Map(
      claims.map((claim) => [ordinalIn(claim.metadata.name, `${component}-${set}`) ?? -1, claim]),
    );
    const last = Math.max(
      live?.spec?.replicas ?? 0,
      (own?.replicas ?? 0) + MAX_FAILOVERS,
      ...podAt.keys(),
      ...claimAt.keys(),
    );
    const mayFound = component === MASTER && !resource.status.bootstrapped;
    const isAsleep = !mayFound && resource.status[FIELD[component]]?.phase === 'Suspend';

    const slotAt = async (ordinal: number): Promise<Slot> => {
      const pod = podAt.get(ordinal);
      // A claim that was made by hand, as for a restore, lacks the labels.
      const mayBeUnlabelled = pod !== undefined || ((mayFound || !live) && ordinal < (own?.replicas ?? 0) && !isAsleep);
      const claim =
        claimAt.get(ordinal) ??
        (mayBeUnlabelled
          ? await kube.get(PersistentVolumeClaims, { namespace, name: claimName(name, component, ordinal) })
          : undefined);
      return {
        ordinal,
        name: podName(name, component, ordinal),
        pod: pod && podView(pod, component),
        claim: claim && claimView(claim),
      };
    };
    const slots = await pMap(Array.from({ length: last + 1 }).keys(), slotAt, { concurrency: 8 });

    const mapName = configMapOf(live?.spec?.template.spec) ?? slots.find(({ pod }) => pod)?.pod?.configMap;
    const map =
      maps.find(({ metadata }) => metadata.name === mapName) ??
      (mapName ? await kube.get(ConfigMaps, { namespace, name: mapName }) : undefined);
    const mounted = mapName ? { name: mapName, config: map?.data?.['config-file'] } : undefined;
    return { live, isOurs: live !== undefined && objects.owns(live), slots, mounted };
  };
  const components = { [MASTER]: await observeComponent(MASTER), [WORKER]: await observeComponent(WORKER) };

  const [conflict] = Object.values(components).flatMap(({ live, isOurs, slots }) => {
    const refusal = live && !isOurs && objects.refuseAdoption(live);
    if (refusal) return `StatefulSet ${namespace}/${live.metadata.name} ${refusal}`;
    // Our pods would write to it, and a failover might delete it.
    const taken = !live && slots.find(({ claim }) => claim?.owner)?.claim;
    return taken ? `PersistentVolumeClaim ${namespace}/${taken.name} belongs to ${taken.owner}` : [];
  });
  const peers = [...here.cluster.settings.allowIngressFrom, ...(await proxyPeers(here)), ...hostPeers(pods)];
  return { components, conflict, peers };
}

const peersAt = (addresses: string[]) =>
  [...new Set(addresses)]
    .toSorted()
    .map((address) => ({ ipBlock: { cidr: `${address}/${address.includes(':') ? 128 : 32}` } }));

/** To a NetworkPolicy, a pod in its node's network is that node, and no pod of the namespace. */
const hostPeers = (pods: Live<V1Pod>[]) =>
  peersAt(pods.flatMap(({ spec, status }) => (spec?.hostNetwork && status?.podIPs) || []).map(({ ip }) => ip));

/** Port-forward passes any NetworkPolicy. The proxy comes from the API server, or from its agents in kube-system. */
async function proxyPeers({ kube, cluster, resource }: Here): Promise<object[]> {
  if (cluster.spec.connection.podAccess !== 'proxy' || resource.spec.tlsCluster?.enabled) return [];
  const query = { namespace: 'default', fieldSelector: 'metadata.name=kubernetes' };
  const [slice] = (await unlessForbidden(kube.list(EndpointSlices, query))) ?? [];
  const addresses = slice?.endpoints?.flatMap((endpoint) => endpoint.addresses) ?? [];
  return [
    { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'kube-system' } } },
    ...peersAt(addresses),
  ];
}

export async function observe(here: Here, dmMaster: DmMaster): Promise<Observed> {
  const { resource, kube } = here;
  const { name, namespace = 'default' } = resource.metadata;
  const found = await observeObjects(here);
  if (found.conflict) return { ...found, membership: { answered: false } };

  const { leader, members = {} } = resource.status.master ?? {};
  const rank = ({ name: pod }: Slot) => Number(pod === leader?.name) + Number(members[pod]?.health ?? false);
  const running = found.components[MASTER].slots
    .filter(({ pod }) => pod?.running)
    .toSorted((a, b) => rank(b) - rank(a));
  const mustGrow = COMPONENTS.some((component) =>
    found.components[component].slots.some(
      ({ claim }) => !claim?.retired && isSmaller(claim?.capacity, resource.spec[FIELD[component]]?.storageSize ?? '0'),
    ),
  );
  const [volumes, classes] = await Promise.all([
    unlessForbidden(kube.list(PersistentVolumes, { labelSelector: selectorOf(volumeLabels(name, namespace)) })),
    mustGrow ? unlessForbidden(kube.list(StorageClasses)) : undefined,
  ]);
  return {
    ...found,
    membership: await dmMaster.membership(running.map((slot) => slot.name)),
    reclaimPolicies:
      volumes && new Map(volumes.map(({ metadata, spec }) => [metadata.name, spec?.persistentVolumeReclaimPolicy])),
    expandableClasses:
      classes && new Set(classes.filter((each) => each.allowVolumeExpansion).map(({ metadata }) => metadata.name)),
  };
}
