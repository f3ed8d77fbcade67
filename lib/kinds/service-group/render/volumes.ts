import type { V1PersistentVolumeClaimSpec, V1Volume, V1VolumeMount } from '@kubernetes/client-node';
import { hashOf, type Wire } from '../../../kit/index.ts';
import { appOf, byName, type Group, hasClaimPerPod, workloadName } from '../group.ts';
import { scalesItself } from '../replicas.ts';
import type { ExtraContainer, Service } from '../schema.ts';
import type { Volume } from '../schema/storage.ts';

const DEFAULT_SIZE = '10Gi';
const FILES_VOLUME = 'lullplane-files';

export interface Claim {
  /** Of the claim, or of its template where each pod has its own. */
  name: string;
  /** Below the service. */
  field: string;
  spec: Wire<V1PersistentVolumeClaimSpec>;
  /** Absent for a bind, which says nothing about its claim. */
  stated?: Volume;
}

export const isHostPath = (path: string): boolean => path.startsWith('/');

const isOnOneNode = ({ size, accessModes = [] }: Volume) =>
  size !== undefined && !accessModes.some((mode) => mode.endsWith('Many'));

/** A second server must never run beside this one, as their data is meant for one. */
export function isSoleWriter(service: Service): boolean {
  const { workload, scale, strategy, binds = [], volumes = [] } = service;
  // We do not know the access modes of somebody else's claim, so only the user can say that two pods may share it.
  const mayOverlap = strategy !== undefined && strategy.type !== 'Recreate';
  const exclusive = volumes.filter((volume) => isOnOneNode(volume) || (volume.persistentVolumeClaim && !mayOverlap));
  const writes = [...binds, ...exclusive].some(({ readOnly }) => !readOnly);
  return workload === 'Replicated' && !scalesItself(service) && Number(scale) <= 1 && writes;
}

/** Its pods share a claim that can be attached to only one node. */
export const sharesNodeBoundClaim = (group: Group, service: Service): boolean =>
  service.workload !== 'PerNode' &&
  !hasClaimPerPod(group, service) &&
  claimsOfService(group, service).some(({ stated }) => !stated || isOnOneNode(stated));

export const claimSpec = (
  { settings }: Group,
  { size = DEFAULT_SIZE, accessModes = ['ReadWriteOnce'], storageClassName }: Partial<Volume> = {},
) => ({
  accessModes,
  resources: { requests: { storage: size } },
  storageClassName: storageClassName ?? settings.storageClassName,
});

function claimName(group: Group, service: Service, path: string): string {
  const name = path.replaceAll('_', '-');
  return hasClaimPerPod(group, service) ? name : `${workloadName(group, service)}-${name}`;
}

/** Those of its relative binds, and of its volumes with a size. */
export function claimsOfService(group: Group, service: Service): Claim[] {
  const ofBinds = (service.binds ?? []).flatMap(({ hostPath }, at) =>
    isHostPath(hostPath)
      ? []
      : { name: claimName(group, service, hostPath), field: `binds[${at}].hostPath`, spec: claimSpec(group) },
  );
  const ofVolumes = (service.volumes ?? []).flatMap((stated, at) =>
    stated.size
      ? {
          name: claimName(group, service, stated.name),
          field: `volumes[${at}]`,
          spec: claimSpec(group, stated),
          stated,
        }
      : [],
  );
  // Several binds may mount one claim.
  return [...new Map(ofBinds.toReversed().map((claim) => [claim.name, claim])).values(), ...ofVolumes].toSorted(byName);
}

export const claimNames = (group: Group, service: Service): string[] =>
  claimsOfService(group, service).map(({ name }) => name);

/** The name follows the content, so that pods keep their own files while their successors roll out. */
export function filesOf(group: Group, service: Service) {
  const paths = Object.keys(service.files ?? {}).toSorted();
  if (paths.length === 0) return undefined;
  const keyOf = (path: string) => `file-${paths.indexOf(path)}`;
  const data = Object.fromEntries(paths.map((path) => [keyOf(path), service.files?.[path]]));
  const owner = group.spec.mode === 'Stateful' ? appOf(group, service) : workloadName(group, service);
  return {
    name: `${owner}-files-${hashOf(data, 8)}`,
    data,
    mounts: paths.map((path) => ({ name: FILES_VOLUME, mountPath: path, subPath: keyOf(path), readOnly: true })),
  };
}

export function volumesOf(group: Group, service: Service) {
  const isPerPod = hasClaimPerPod(group, service);
  const volumes: Wire<V1Volume>[] = [];
  const mounts: V1VolumeMount[] = [];
  const volumeFor = ({ name, ...source }: Wire<V1Volume>): string => {
    // The kubelet never starts a pod that lists one claim twice.
    const claim = source.persistentVolumeClaim?.claimName;
    const existing = claim && volumes.find((volume) => volume.persistentVolumeClaim?.claimName === claim);
    if (existing) return existing.name;
    volumes.push({ name, ...source });
    return name;
  };
  const claimFor = (name: string, path: string) => {
    const persistentVolumeClaim = { claimName: claimName(group, service, path) };
    return isPerPod ? persistentVolumeClaim.claimName : volumeFor({ name, persistentVolumeClaim });
  };

  for (const [index, { hostPath: path, containerPath, readOnly }] of (service.binds ?? []).entries()) {
    const volume = `${isPerPod ? 'hostpath' : 'volume-bind'}-${index}`;
    const name = isHostPath(path) ? volumeFor({ name: volume, hostPath: { path } }) : claimFor(volume, path);
    mounts.push({ name, mountPath: containerPath, ...(readOnly && { readOnly }) });
  }
  for (const { name, mountPath, subPath, readOnly, size, ...source } of service.volumes ?? []) {
    const volume = size ? claimFor(name, name) : volumeFor({ name, ...source });
    mounts.push({ name: volume, mountPath, subPath, ...(readOnly && { readOnly }) });
  }
  const files = filesOf(group, service);
  if (files) volumeFor({ name: FILES_VOLUME, configMap: { name: files.name } });
  mounts.push(...(files?.mounts ?? []));

  // Containers that share one directory of the main container get one volume.
  const shared = new Map<string, string>();
  const share = ({ sharedDirs = [], volumeMounts = [] }: ExtraContainer, nameAt: (index: number) => string) => [
    ...sharedDirs.map(({ main, side }, index): V1VolumeMount => {
      const name = shared.get(main) ?? volumeFor({ name: nameAt(index), emptyDir: {} });
      if (!shared.has(main)) mounts.push({ name, mountPath: main });
      shared.set(main, name);
      return { name, mountPath: side };
    }),
    ...volumeMounts,
  ];
  const sidecarMounts = (service.sidecars ?? []).map((sidecar) =>
    share(sidecar, (index) => `${sidecar.name}-shard-dir${index > 0 ? `-${index}` : ''}`),
  );
  const initMounts = (service.init ?? []).map((init) => share(init, (index) => `${init.name}-${index}`));
  return { volumes, mounts, sidecarMounts, initMounts };
}
