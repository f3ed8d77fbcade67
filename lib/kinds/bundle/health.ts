// The rules of kstatus: https://github.com/kubernetes-sigs/cli-utils/tree/master/pkg/kstatus/status
import type * as k8s from '@kubernetes/client-node';
import { isRecord, type Live, secondsSince } from '../../kit/index.ts';
import { CRD, JOB, typeName } from './types.ts';

/** Why an object is not ready. Waiting will not help one that has failed. */
export interface Trouble {
  hasFailed: boolean;
  message: string;
}
type Verdict = Trouble | undefined;
type Condition = Partial<Record<'type' | 'status' | 'reason' | 'message', string>>;
type Reporting = Live<{ status?: { observedGeneration?: unknown; conditions?: unknown } }>;

const SCHEDULE_WINDOW_SECONDS = 15;
const NO_DEADLINE = 2 ** 31 - 1;

export const waiting = (message: string): Trouble => ({ hasFailed: false, message });
export const failed = (message: string): Trouble => ({ hasFailed: true, message });
const waitUnless = (holds: unknown, message: string) => (holds ? undefined : waiting(message));
const fewer = (what: string, have = 0, want = 0) => waitUnless(have >= want, `${have} of ${want} ${what}`);
const extra = (have = 0, want = 0) => waitUnless(have <= want, `${have - want} more than wanted`);
const said = ({ type, status, reason, message }: Condition) => String(message || reason || `${type} is ${status}`);

export function condition({ status }: Reporting, type: string, ...values: string[]): Condition | undefined {
  const all: Condition[] = Array.isArray(status?.conditions) ? status.conditions.filter(isRecord) : [];
  return all.find((each) => each.type === type && (values.length === 0 || values.includes(each.status ?? '')));
}

function deployment(live: Live<k8s.V1Deployment>): Verdict {
  const { replicas = 1, progressDeadlineSeconds = NO_DEADLINE } = live.spec ?? {};
  const { status = {} } = live;
  const progress = condition(live, 'Progressing');
  if (progress?.reason === 'ProgressDeadlineExceeded') return failed('its progress deadline has passed');
  const hasProgressed = progress?.status === 'True' && progress.reason === 'NewReplicaSetAvailable';
  return (
    fewer('replicas exist', status.replicas, replicas) ??
    fewer('replicas are updated', status.updatedReplicas, replicas) ??
    extra(status.replicas, replicas) ??
    fewer('replicas are available', status.availableReplicas, status.updatedReplicas) ??
    fewer('replicas are ready', status.readyReplicas, replicas) ??
    waitUnless(hasProgressed || progressDeadlineSeconds === NO_DEADLINE, 'its ReplicaSet is not available') ??
    waitUnless(condition(live, 'Available', 'True'), 'it is not available')
  );
}

function statefulSet({ spec, status }: Live<k8s.V1StatefulSet>): Verdict {
  const { replicas = 1, updateStrategy } = spec ?? {};
  if (updateStrategy?.type === 'OnDelete') return undefined;
  const partition = updateStrategy?.rollingUpdate?.partition;
  return (
    fewer('replicas exist', status?.replicas, replicas) ??
    fewer('replicas are ready', status?.readyReplicas, replicas) ??
    extra(status?.replicas, replicas) ??
    (partition === undefined
      ? (fewer('replicas are current', status?.currentReplicas, replicas) ??
        waitUnless(status?.currentRevision === status?.updateRevision, 'its update is not complete'))
      : fewer('replicas are updated', status?.updatedReplicas, replicas - partition))
  );
}

function daemonSet({ status }: Live<k8s.V1DaemonSet>): Verdict {
  if (status?.observedGeneration === undefined) return waiting('its controller has not seen it yet');
  const wanted = status.desiredNumberScheduled;
  return (
    fewer('pods are scheduled', status.currentNumberScheduled, wanted) ??
    fewer('pods are updated', status.updatedNumberScheduled, wanted) ??
    fewer('pods are available', status.numberAvailable, wanted) ??
    fewer('pods are ready', status.numberReady, wanted)
  );
}

function replicaSet(live: Live<k8s.V1ReplicaSet>): Verdict {
  const [{ status }, replicas] = [live, live.spec?.replicas ?? 1];
  return (
    waitUnless(!condition(live, 'ReplicaFailure', 'True'), 'it cannot create its pods') ??
    fewer('replicas are labelled', status?.fullyLabeledReplicas, replicas) ??
    fewer('replicas are available', status?.availableReplicas, replicas) ??
    fewer('replicas are ready', status?.readyReplicas, replicas) ??
    extra(status?.replicas, replicas)
  );
}

function pod(live: Live<k8s.V1Pod>, now: number): Verdict {
  const { phase = 'Pending', containerStatuses = [] } = live.status ?? {};
  if (phase === 'Succeeded' || phase === 'Failed') return undefined;
  if (phase === 'Running') {
    if (condition(live, 'Ready', 'True')) return undefined;
    const crashing = containerStatuses.find(({ state }) => state?.waiting?.reason === 'CrashLoopBackOff');
    return crashing ? failed(`its container ${crashing.name} keeps crashing`) : waiting('it runs, but is not ready');
  }
  const isOverdue = secondsSince(live.metadata.creationTimestamp ?? '', now) >= SCHEDULE_WINDOW_SECONDS;
  return isOverdue && condition(live, 'PodScheduled', 'False')?.reason === 'Unschedulable'
    ? failed('it cannot be scheduled')
    : waiting(`it is ${phase}`);
}

function job(live: Live<k8s.V1Job>): Verdict {
  const failure = condition(live, 'Failed', 'True');
  if (failure) return failed(said(failure));
  const isAtRest = condition(live, 'Complete', 'True') ?? condition(live, 'Suspended', 'True');
  return waitUnless(isAtRest ?? live.status?.startTime, 'it has not started');
}

function crd(live: Reporting): Verdict {
  const established = condition(live, 'Established');
  const isRefused = established?.status === 'False' && established.reason !== 'Installing';
  const refusal = condition(live, 'NamesAccepted', 'False') ?? (isRefused ? established : undefined);
  return refusal ? failed(said(refusal)) : waitUnless(established?.status === 'True', 'it is not established yet');
}

function byReadyCondition(live: Reporting): Verdict {
  const unready = condition(live, 'Ready', 'False', 'Unknown');
  return unready && waiting(said(unready));
}

const RULES = new Map<string, (live: never, now: number) => Verdict>([
  ['Deployment.apps', deployment],
  ['StatefulSet.apps', statefulSet],
  ['DaemonSet.apps', daemonSet],
  ['ReplicaSet.apps', replicaSet],
  ['Pod', pod],
  [JOB, job],
  [CRD, crd],
  [
    'PersistentVolumeClaim',
    ({ status }: Live<k8s.V1PersistentVolumeClaim>) => waitUnless(status?.phase === 'Bound', 'it is not bound'),
  ],
  [
    'Service',
    ({ spec }: Live<k8s.V1Service>) => waitUnless(spec?.type !== 'LoadBalancer' || spec.clusterIP, 'it has no address'),
  ],
]);

/** Nothing if the object is ready. */
export function troubleOf(live: Reporting, now: number): Verdict {
  const { deletionTimestamp, generation } = live.metadata;
  if (deletionTimestamp) return waiting('it is being deleted');
  const observed = live.status?.observedGeneration;
  if (generation !== undefined && typeof observed === 'number' && observed !== generation)
    return waiting('its controller has not seen the change yet');
  const [busy, stuck] = [condition(live, 'Reconciling', 'True'), condition(live, 'Stalled', 'True')];
  if (stuck) return failed(said(stuck));
  if (busy) return waiting(said(busy));
  return (RULES.get(typeName(live)) ?? byReadyCondition)(live as never, now);
}
