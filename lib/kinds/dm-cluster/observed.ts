// What one look at the cluster finds, as plain data.
import type { V1PersistentVolumeClaim, V1Pod } from '@kubernetes/client-node';
import { truncate } from '../../api/values.ts';
import type { Live } from '../../kube/types.ts';
import type { Claim, Note, Pod, Slot, StatefulSet } from './decide/types.ts';
import { type Component, FOUNDED, GRANT, LEAVING, MADE_FOR, RETIRED, UNFOUNDED } from './names.ts';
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
  /** A StatefulSet of the same name that may not be adopted. */
  conflict?: string;
  /** These two are absent without the permission, and the second also while no volume is too small. */
  reclaimPolicies?: ReadonlyMap<string, string | undefined>;
  expandableClasses?: ReadonlySet<string>;
}

const STARTING = new Set(['ContainerCreating', 'PodInitializing']);

export function podView({ metadata, spec, status }: Live<V1Pod>, component: Component): Pod {
  const terminating = metadata.deletionTimestamp !== undefined;
  const condition = (type: string) => status?.conditions?.find((candidate) => candidate.type === type);
  const container = status?.containerStatuses?.find(({ name }) => name === component);
  const { waiting, running } = container?.state ?? {};
  const exit = container?.state?.terminated ?? container?.lastState?.terminated;
  const isStuck = waiting !== undefined && !STARTING.has(waiting.reason ?? '');
  const isUnschedulable = condition('PodScheduled')?.status === 'False';
  const problem =
    (terminating && 'terminating') ||
    (exit && `exited with code ${exit.exitCode}; see its log`) ||
    (waiting && [waiting.reason, waiting.message].filter(Boolean).join(': ')) ||
    (isUnschedulable && `unschedulable: ${condition('PodScheduled')?.message}`);
  return {
    uid: metadata.uid,
    scheduled: Boolean(spec?.nodeName),
    running: running !== undefined && !terminating,
    ready: condition('Ready')?.status === 'True' && !terminating,
    terminating,
    revision: metadata.labels?.['controller-revision-hash'],
    grant: metadata.annotations?.[GRANT],
    configMap: configMapOf(spec),
    problem: problem ? truncate(problem, 200) : undefined,
    failing: isStuck || exit !== undefined || isUnschedulable,
  };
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
    requested: spec?.resources?.requests?.storage ?? '0',
    ...(status?.phase === 'Bound' && { capacity: status.capacity?.storage, volume: spec?.volumeName }),
    className: spec?.storageClassName,
  };
}

export function setView({ metadata, spec, status }: LiveSet): StatefulSet {
  const replicas = spec?.replicas ?? 1;
  const onDelete = spec?.updateStrategy?.type === 'OnDelete';
  return {
    replicas,
    partition: onDelete ? replicas : (spec?.updateStrategy?.rollingUpdate?.partition ?? 0),
    observed: status?.observedGeneration === metadata.generation,
    currentRevision: status?.currentRevision,
    updateRevision: status?.updateRevision,
    onDelete,
    ordered: spec?.podManagementPolicy === 'OrderedReady',
  };
}
