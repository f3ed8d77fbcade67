// A storage provisioner. The real controller binds what it makes; each volume's data is a directory.
import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseQuantity } from '../../../lib/api/kubernetes.ts';
import { PersistentVolumeClaims, PersistentVolumes, Pods, StorageClasses } from '../../../lib/kube/builtin.ts';
import type { Kube } from '../../../lib/kube/kube.ts';
import type { ClusterAccess, Pod } from './stand-in.ts';

const PROVISIONER = 'sandbox.lullplane.io';

export async function installDefaultStorageClass(kube: Kube): Promise<void> {
  const storageClass = {
    metadata: { name: 'standard', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
    provisioner: PROVISIONER,
    allowVolumeExpansion: true,
  };
  await kube.apply(StorageClasses, storageClass);
}

export const volumeDirectory = (root: string, volumeName: string): string => join(root, 'volumes', volumeName);

/** Serves every class, even unknown ones, so that published manifests work; except those with another provisioner. */
export async function tickVolumes({ kube, list }: ClusterAccess, root: string): Promise<void> {
  const [claims, volumes] = await Promise.all([list(PersistentVolumeClaims), list(PersistentVolumes)]);
  const names = new Set(volumes.map(({ metadata }) => metadata.name));
  for (const { metadata, spec = {}, status } of claims) {
    const name = spec.volumeName ?? `pvc-${metadata.uid}`;
    const capacity = { storage: spec.resources?.requests?.storage ?? '1Gi' };
    if (metadata.deletionTimestamp) continue;
    if (status?.phase === 'Bound' && parseQuantity(capacity.storage) > parseQuantity(status.capacity?.storage ?? '0')) {
      await kube.patch(PersistentVolumes, { name }, { spec: { capacity } });
      await kube.patch(PersistentVolumeClaims, metadata, { status: { capacity } }, 'status');
    }
    if (spec.volumeName || names.has(name)) continue;
    const storageClass = (await list(StorageClasses)).find(
      (candidate) => candidate.metadata.name === spec.storageClassName,
    );
    if (storageClass && storageClass.provisioner !== PROVISIONER) continue;
    const volume = {
      metadata: { name, annotations: { 'pv.kubernetes.io/provisioned-by': PROVISIONER } },
      spec: {
        capacity,
        accessModes: spec.accessModes,
        storageClassName: spec.storageClassName,
        persistentVolumeReclaimPolicy: 'Delete',
        claimRef: { namespace: metadata.namespace, name: metadata.name, uid: metadata.uid },
        csi: { driver: PROVISIONER, volumeHandle: name },
      },
    };
    await kube.create(PersistentVolumes, volume);
  }
  for (const { metadata, spec, status } of volumes) {
    if (status?.phase !== 'Released' || spec?.persistentVolumeReclaimPolicy !== 'Delete' || metadata.deletionTimestamp)
      continue;
    rmSync(volumeDirectory(root, metadata.name), { recursive: true, force: true });
    await kube.delete(PersistentVolumes, metadata);
  }
}

const NUDGE_AFTER_MS = 1_000;
let waitingSince: number | undefined;

/**
 * The scheduler can retry a pod before its cache has seen the claim bound (kubernetes/kubernetes#73216), and then waits
 * five minutes for another event. A touched volume is such an event.
 */
export async function nudgeScheduler({ kube, list }: ClusterAccess): Promise<void> {
  const [pods, claims] = await Promise.all([list(Pods), list(PersistentVolumeClaims)]);
  const volumesOf = ({ metadata, spec }: Pod) =>
    claims
      .filter((claim) => claim.metadata.namespace === metadata.namespace)
      .filter((claim) =>
        spec?.volumes?.some((volume) => volume.persistentVolumeClaim?.claimName === claim.metadata.name),
      )
      .map((claim) => (claim.status?.phase === 'Bound' ? claim.spec?.volumeName : undefined));
  const [name] =
    pods
      .filter(({ spec, status }) => !spec?.nodeName && /unbound/.test(status?.conditions?.[0]?.message ?? ''))
      .map(volumesOf)
      .find((names) => names.every(Boolean)) ?? [];
  waitingSince = name ? (waitingSince ?? performance.now()) : undefined;
  if (!name || performance.now() - (waitingSince ?? 0) < NUDGE_AFTER_MS) return;
  waitingSince = undefined;
  await kube.patch(
    PersistentVolumes,
    { name },
    { metadata: { annotations: { [`${PROVISIONER}/nudge`]: randomUUID() } } },
  );
}
