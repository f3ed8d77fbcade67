import type { V1Volume, V1VolumeMount } from '@kubernetes/client-node';
import type { Wire } from '../../../kit/index.ts';
import { type Group, workloadName } from '../group.ts';
import type { ExtraContainer, Service } from '../schema.ts';

export const isHostPath = (path: string): boolean => path.startsWith('/');

/** A second server must never run beside this one, as their data is meant for one. */
export const isSoleWriter = ({ workload, scale, binds = [] }: Service): boolean =>
  workload !== 'PerNode' && scale <= 1 && binds.some(({ readOnly }) => !readOnly);

export const claimSpec = ({ settings }: Group) => ({
  accessModes: ['ReadWriteOnce'],
  resources: { requests: { storage: '10Gi' } },
  storageClassName: settings.storageClassName,
});

/** The name of a relative bind's claim, or of its claim template in a stateful group. */
export function claimName(group: Group, service: Service, path: string): string {
  const name = path.replaceAll('_', '-');
  return group.spec.mode === 'Stateful' ? name : `${workloadName(group, service)}-${name}`;
}

export const claimNames = (group: Group, service: Service): string[] =>
  [
    ...new Set(
      service.binds
        ?.filter(({ hostPath }) => !isHostPath(hostPath))
        .map(({ hostPath }) => claimName(group, service, hostPath)),
    ),
  ].toSorted();

export function volumesOf(group: Group, service: Service) {
  const isStateful = group.spec.mode === 'Stateful';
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

  for (const [index, { hostPath: path, containerPath, readOnly }] of (service.binds ?? []).entries()) {
    const source = isHostPath(path)
      ? { hostPath: { path } }
      : { persistentVolumeClaim: { claimName: claimName(group, service, path) } };
    const name =
      isStateful && source.persistentVolumeClaim
        ? source.persistentVolumeClaim.claimName
        : volumeFor({ name: `${isStateful ? 'hostpath' : 'volume-bind'}-${index}`, ...source });
    mounts.push({ name, mountPath: containerPath, ...(readOnly && { readOnly }) });
  }

  // Containers that share one directory of the main container get one volume.
  const shared = new Map<string, string>();
  const share = ({ sharedDirs = [] }: ExtraContainer, nameAt: (index: number) => string): V1VolumeMount[] =>
    sharedDirs.map(({ main, side }, index) => {
      const name = shared.get(main) ?? volumeFor({ name: nameAt(index), emptyDir: {} });
      if (!shared.has(main)) mounts.push({ name, mountPath: main });
      shared.set(main, name);
      return { name, mountPath: side };
    });
  const sidecarMounts = (service.sidecars ?? []).map((sidecar) =>
    share(sidecar, (index) => `${sidecar.name}-shard-dir${index > 0 ? `-${index}` : ''}`),
  );
  const initMounts = (service.init ?? []).map((init) => share(init, (index) => `${init.name}-${index}`));
  return { volumes, mounts, sidecarMounts, initMounts };
}
