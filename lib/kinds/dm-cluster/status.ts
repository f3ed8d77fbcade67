import * as z from 'zod';
import type { Resource } from '../../kit/index.ts';
import type { Spec } from './schema.ts';

const byPod = <Value extends z.ZodType>(value: Value, description: string) =>
  z.record(z.string(), value).describe(description);

const Phase = z.enum(['Normal', 'Scale', 'Upgrade', 'Suspend']);
export type Phase = z.infer<typeof Phase>;

const Volumes = z.object({
  name: z.string(),
  boundCount: z.number(),
  resizedCount: z.number().describe('Volumes that are at least as large as storageSize.'),
  currentCapacity: z.string().optional().describe('Of the smallest.'),
  resizedCapacity: z.string().describe('What storageSize asks for.'),
});

const common = {
  synced: z.boolean().describe('False while no master answers; members are then the last known.'),
  syncedSince: z.string().optional().describe('Failover counts from no earlier.'),
  phase: Phase,
  image: z.string().optional().describe('From the live StatefulSet.'),
  statefulSet: z
    .object({
      replicas: z.number(),
      readyReplicas: z.number(),
      updatedReplicas: z.number(),
      currentRevision: z.string().optional(),
      updateRevision: z.string().optional(),
    })
    .optional(),
  volumes: z.record(z.string(), Volumes).optional().describe('By claim template.'),
  conditions: z
    .array(z.object({ type: z.string(), status: z.string(), reason: z.string(), message: z.string() }))
    .optional()
    .describe('ComponentVolumeResizing, while a volume differs from storageSize.'),
  failedBefore: z.array(z.number()).optional().describe('Ordinals whose failure no upgrade has caused.'),
  recreating: z.boolean().optional().describe('The StatefulSet is being replaced around its running pods.'),
};

const MasterMember = z.object({
  name: z.string(),
  id: z.string().describe('A 64-bit number, in decimal.'),
  clientURL: z.string(),
  health: z.boolean(),
  lastTransitionTime: z.string(),
  pvcUID: z.string().optional().describe('The claim on which it was last seen healthy, or else first seen.'),
});
export type MasterMember = z.infer<typeof MasterMember>;

const failure = {
  podName: z.string(),
  createdAt: z.string(),
  crowdedSince: z.string().optional().describe('Since when no node has had room for a pod of the spec.'),
  makingRoom: z.number().optional().describe('How many extra pods are withdrawn, so that that pod can have a node.'),
  madeRoomAt: z.string().optional(),
};

const MasterFailure = z.object({
  ...failure,
  memberID: z.string().optional(),
  pvcUID: z.string().optional(),
  memberDeleted: z.boolean().optional(),
  repeated: z.boolean().optional().describe('The pod has failed before, and so has an extra pod already.'),
});
/** A worker's have none of the fields about members and claims. */
export type Failures = Record<string, z.infer<typeof MasterFailure>>;

const MasterStatus = z.object({
  ...common,
  members: byPod(MasterMember, 'The named members.'),
  silentSince: z.string().optional().describe('Since when no master has answered.'),
  leader: MasterMember.optional(),
  namelessMembers: z
    .record(z.string(), z.object({ peerURL: z.string(), createdAt: z.string() }))
    .describe('Members that were added but have not started, by id.'),
  unjoinedMembers: byPod(
    z.object({
      podName: z.string(),
      pvcUIDSet: z.record(z.string(), z.object({})),
      createdAt: z.string(),
      grantedAt: z.string().optional().describe('Since when it may join.'),
    }),
    'Pods that are not members.',
  ),
  failureMembers: byPod(MasterFailure, 'Members that are being, or have been, replaced.'),
  evicted: z
    .object({ podName: z.string(), podUID: z.string(), createdAt: z.string() })
    .optional()
    .describe('The master that was told to give up leadership.'),
});
export type MasterStatus = z.infer<typeof MasterStatus>;

const WorkerStatus = z.object({
  ...common,
  members: byPod(
    z.object({ name: z.string(), addr: z.string(), stage: z.string(), lastTransitionTime: z.string() }),
    "The registered workers among this resource's pods.",
  ),
  failureMembers: byPod(z.object(failure), 'Each adds one pod.'),
  failoverUID: z.string().optional().describe('For spec.worker.failover.recoverByUID.'),
});
export type WorkerStatus = z.infer<typeof WorkerStatus>;

export const Status = z.object({
  bootstrapped: z.boolean().describe('The cluster has formed, so no master may start another.'),
  changesDue: z.boolean().describe('sync-dm-members runs next, instead of sync-dm-status.'),
  lastChangeTime: z.string().optional().describe('When Lullplane last changed anything.'),
  master: MasterStatus,
  worker: WorkerStatus.optional(),
});
export type Status = z.infer<typeof Status>;

export type DmCluster = Resource<Spec, Status>;
