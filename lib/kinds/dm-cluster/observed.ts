// What one look at the cluster finds, as plain data.
import type { V1PersistentVolumeClaim, V1Pod } from '@kubernetes/client-node';
import { hashOf, type Live, OWNER_ANNOTATION, truncate } from '../../kit/index.ts';
import type { Claim, Note, Pod, Slot, StatefulSet } from './decide/types.ts';
import { type Component, DATA_SUB_DIR, FOUNDED, GRANT, LEAVING, MADE_FOR, RETIRED, UNFOUNDED } from './names.ts';
import type { Mounted } from './render/config-maps.ts';
import { configMapOf } from './render/pod-template.ts';
import type { LiveSet } from './render/stateful-set.ts';

export interface ObservedComponent {
  live?: LiveSet;
  /** False for a StatefulSet that is yet to be adopted. */
  isOurs: boolean;
  slots: Slot[];
  mounted?: Mounted;
}

export interface ListedMaster {
  name: string;
  memberID: string;
  alive: boolean;
  peerURLs: string[];
  clientURLs: string[];
}

export interface ListedWorker {
  name: string;
  addr: string;
  stage: string;
}

/** What dm-master says. A list is absent, never empty, when it could not be had. */
export interface Membership {
  masters?: ListedMaster[];
  leader?: string;
  workers?: ListedWorker[];
  /** Why a list is absent. */
  failure?: string;
  /** Some master answered, if only with an error. */
  answered: boolean;
  /** No master can be asked until someone acts. */
  blocked?: Note;
}

export interface Observed {
  components: Record<Component, ObservedComponent>;
  membership: Membership;
  /** The NetworkPolicy peers that may reach the pods from other namespaces. */
  peers: object[];
  /** A StatefulSet or claim of the same name that may not be adopted. */
  conflict?: string;
  /** These two are absent without the permission, and the second also while no volume is too small. */
  reclaimPolicies?: ReadonlyMap<string, string | undefined>;
  expandableClasses?: ReadonlySet<string>;
}

const STARTING = new Set(['ContainerCreating', 'PodInitializing']);
/** In the scheduler's words for a node that other pods have filled. */
const FULL = /anti-affinity|Insufficient|free ports|topology spread|Too many pods/;

export function podView({ metadata, spec, status }: Live<V1Pod>, component: Component): Pod {
  const terminating = metadata.deletionTimestamp !== undefined;
  const condition = (type: string) => status?.conditions?.find((candidate) => candidate.type === type);
  const container = status?.containerStatuses?.find(({ name }) => name === component);
  const { waiting, running } = container?.state ?? {};
  const exit = container?.state?.terminated ?? container?.lastState?.terminated;
  const isStuck = waiting !== undefined && !STARTING.has(waiting.reason ?? '');
  const isUnschedulable = condition('PodScheduled')?.status === 'False';
  const refusal = condition('PodScheduled')?.message ?? '';
  const problem =
    (terminating && 'terminating') ||
    (exit && `exited with code ${exit.exitCode}; see its log`) ||
    (waiting && [waiting.reason, waiting.message].filter(Boolean).join(': ')) ||
    (isUnschedulable && `unschedulable: ${refusal}`);
  return {
    uid: metadata.uid,
    createdAt: Date.parse(String(metadata.creationTimestamp)),
    scheduled: Boolean(spec?.nodeName),
    running: running !== undefined && !terminating,
    ready: condition('Ready')?.status === 'True' && !terminating,
    terminating,
    revision: metadata.labels?.['controller-revision-hash'],
    grant: metadata.annotations?.[GRANT],
    configMap: configMapOf(spec),
    problem: problem ? truncate(problem, 200) : undefined,
    failing: isStuck || exit !== undefined || isUnschedulable,
    crowded: isUnschedulable && FULL.test(refusal),
    placement: placementOf(spec),
  };
}

function placementOf(spec: Live<V1Pod>['spec']): string {
  const { nodeSelector, affinity, tolerations, topologySpreadConstraints, containers = [] } = spec ?? {};
  const { schedulerName, priorityClassName, hostNetwork, resourceClaims, initContainers = [] } = spec ?? {};
  const needs = [...initContainers, ...containers].map(({ resources, ports }) => [resources, ports]);
  const rules = { nodeSelector, affinity, tolerations, topologySpreadConstraints, schedulerName, priorityClassName };
  const claims = spec?.volumes?.filter((volume) => volume.persistentVolumeClaim).length;
  return hashOf({ rules, hostNetwork, resourceClaims, needs, claims });
}

export function claimView({ metadata, spec, status }: Live<V1PersistentVolumeClaim>): Claim {
  const { name, uid, deletionTimestamp, annotations = {} } = metadata;
  return {
    name,
    uid,
    terminating: deletionTimestamp !== undefined,
    retired: RETIRED in annotations,
    leaving: annotations[LEAVING],
    madeFor: annotations[MADE_FOR],
    unfounded: UNFOUNDED in annotations,
    founded: FOUNDED in annotations,
    dataSubDir: annotations[DATA_SUB_DIR],
    owner: annotations[OWNER_ANNOTATION],
    requested: spec?.resources?.requests?.storage ?? '0',
    ...(status?.phase === 'Bound' && { capacity: status.capacity?.storage, volume: spec?.volumeName }),
    className: spec?.storageClassName,
  };
}

export function setView({ metadata, spec, status }: LiveSet, manual = false): StatefulSet {
  const replicas = spec?.replicas ?? 1;
  const onDelete = spec?.updateStrategy?.type === 'OnDelete';
  return {
    replicas,
    partition: onDelete ? replicas : (spec?.updateStrategy?.rollingUpdate?.partition ?? 0),
    observed: status?.observedGeneration === metadata.generation,
    currentRevision: status?.currentRevision,
    updateRevision: status?.updateRevision,
    onDelete,
    manual,
    ordered: spec?.podManagementPolicy === 'OrderedReady',
  };
}
