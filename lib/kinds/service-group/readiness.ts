// From workloads and pods to each service's status. Pure.
import type { V1DaemonSet, V1Deployment, V1Service, V1StatefulSet } from '@kubernetes/client-node';
import {
  canonicalJson,
  CronJobs,
  DaemonSets,
  Deployments,
  groupBy,
  Jobs,
  type Live,
  parseQuantity,
  Services,
  StatefulSets,
  truncate,
} from '../../kit/index.ts';
import { customOperator, type Group, hostOf, setsOf, wantsMutualTls, workloadName } from './group.ts';
import { endOfJob, hasCompleted, runOf } from './jobs.ts';
import { type CustomResource, OPERATOR_TYPES } from './operator-types.ts';
import type { PodRecord, Trouble } from './pod-records.ts';
import { type OperatorName, OPERATORS, redisResources } from './render/operators.ts';
import { nodeAffinity } from './render/pod.ts';
import { firstScale, replicasOf } from './replicas.ts';
import type { Service, ServiceStatus } from './schema.ts';

interface Rollout {
  done: boolean;
  replicas: number;
  readyReplicas: number;
  failure?: Trouble;
  /** What an operator says of its resource. */
  note?: string;
  /** Instead of RollingOut. */
  activity?: string;
  warnings?: ServiceStatus['warnings'];
}

/** Shared among the services that are not healthy, so that the status stays within its limit. */
const MESSAGE_CHARACTERS = 6_000;

export const isCurrent = (live: Live<{ status?: { observedGeneration?: number } }> | undefined) =>
  live !== undefined &&
  !live.metadata.deletionTimestamp &&
  (live.status?.observedGeneration ?? 0) >= (live.metadata.generation ?? 1);

export function deploymentRollout(live: Live<V1Deployment> | undefined, wanted: number): Rollout {
  const {
    conditions = [],
    replicas = 0,
    readyReplicas = 0,
    availableReplicas = 0,
    updatedReplicas = 0,
  } = live?.status ?? {};
  const failed = conditions.find(
    ({ type, status, reason }) =>
      (type === 'ReplicaFailure' && status === 'True') || reason === 'ProgressDeadlineExceeded',
  );
  const isAvailable =
    conditions.length > 0 && !conditions.some(({ type, status }) => type === 'Available' && status === 'False');
  const agree = [replicas, readyReplicas, availableReplicas, updatedReplicas].every((count) => count === wanted);
  return {
    done: isCurrent(live) && isAvailable && agree && failed?.type !== 'ReplicaFailure',
    replicas: wanted,
    readyReplicas,
    failure:
      failed && isCurrent(live)
        ? {
            reason: failed.type === 'ReplicaFailure' ? failed.type : 'ProgressDeadlineExceeded',
            message: failed.message ?? '',
          }
        : undefined,
  };
}

function daemonSetRollout(live: Live<V1DaemonSet> | undefined): Rollout {
  const { desiredNumberScheduled: replicas = 0, numberAvailable = 0, updatedNumberScheduled = 0 } = live?.status ?? {};
  const isUpdated = updatedNumberScheduled === replicas || live?.spec?.updateStrategy?.type === 'OnDelete';
  return {
    done: isCurrent(live) && numberAvailable === replicas && isUpdated,
    replicas,
    readyReplicas: numberAvailable,
  };
}

/** `byHand`: the user replaces outdated pods, so they are not waited for. */
function statefulSetRollout(live: Live<V1StatefulSet> | undefined, wanted: number, byHand = false): Rollout {
  const { replicas = 0, readyReplicas = 0, updatedReplicas = 0 } = live?.status ?? {};
  return {
    done:
      isCurrent(live) &&
      [replicas, readyReplicas, ...(byHand ? [] : [updatedReplicas])].every((count) => count === wanted),
    replicas: wanted,
    readyReplicas,
  };
}

function jobRollout(group: Group, service: Service, pods: PodRecord[]): Rollout {
  const { name } = runOf(group, service);
  if (hasCompleted(group, service)) return { done: true, replicas: 1, readyReplicas: 1 };
  const end = endOfJob(group.found.seen.find(Jobs, name));
  const exitCode = pods
    .flatMap((pod) => (pod.name.startsWith(name) ? pod.instances : []))
    .findLast((instance) => instance.exitCode)?.exitCode;
  const cause = exitCode && end?.reason === 'BackoffLimitExceeded' ? `exit code ${exitCode}` : end?.message;
  return {
    done: false,
    replicas: 1,
    readyReplicas: 0,
    activity: 'JobRunning',
    note: `Job ${name} has not ended yet`,
    failure: end && {
      reason: 'JobFailed',
      message: `Job ${name} failed (${cause}); see its logs, then change or retry it`,
    },
  };
}

/** One that has no node yet may well get one. */
const cannotStart = ({ phase, node, trouble }: PodRecord) => phase === 'Pending' && node && trouble;

function cronRollout(group: Group, service: Service, pods: PodRecord[]): Rollout {
  const live = group.found.seen.find(CronJobs, workloadName(group, service));
  const { active = [], lastScheduleTime = '', lastSuccessfulTime = '' } = live?.status ?? {};
  return {
    done: live !== undefined && !live.metadata.deletionTimestamp && !pods.some(cannotStart),
    replicas: 0,
    readyReplicas: 0,
    warnings: active.length === 0 && lastScheduleTime > lastSuccessfulTime ? ['LastRunFailed'] : [],
  };
}

function statelessRollout(group: Group, service: Service, pods: PodRecord[]): Rollout {
  const { find } = group.found.seen;
  const name = workloadName(group, service);
  const rollouts: Record<Service['workload'], () => Rollout> = {
    Replicated: () => deploymentRollout(find(Deployments, name), replicasOf(group, Deployments, name, service).wanted),
    PerNode: () => daemonSetRollout(find(DaemonSets, name)),
    Stateful: () =>
      statefulSetRollout(
        find(StatefulSets, name),
        replicasOf(group, StatefulSets, name, service).wanted,
        service.strategy?.type === 'OnDelete',
      ),
    Job: () => jobRollout(group, service, pods),
    CronJob: () => cronRollout(group, service, pods),
  };
  return rollouts[service.workload]();
}

/** Of a service in the mode Stateless. */
export const isRolledOut = (group: Group, service: Service): boolean => statelessRollout(group, service, []).done;

/** The server rewrites quantities, so they are compared by value. */
const hasAmounts = (actual: Record<string, string> = {}, wanted: Record<string, string>) =>
  Object.entries(wanted).every(([name, amount]) => parseQuantity(actual[name] ?? '') === parseQuantity(amount));

function operatorRollout(group: Group, operator: OperatorName, service: Service, pods: PodRecord[]): Rollout {
  const { id, found } = group;
  const { find } = found.seen;
  const { name, image } = service;
  const scale = firstScale(service);
  if (operator === 'redis') {
    // A RedisFailover has no status, so only its workloads can tell.
    const [servers, sentinels] = [find(StatefulSets, `rfr-${id}`), find(Deployments, `rfs-${id}`)];
    const rollout = name === 'redis' ? statefulSetRollout(servers, scale) : deploymentRollout(sentinels, scale);
    const pod = (name === 'redis' ? servers : sentinels)?.spec?.template.spec;
    const container = pod?.containers.find((each) => each.name === name);
    const { requests, limits } = redisResources(group, service);
    const isAsAsked =
      container?.image === image &&
      hasAmounts(container?.resources?.requests, requests) &&
      hasAmounts(container?.resources?.limits, limits) &&
      canonicalJson(pod?.affinity?.nodeAffinity) === canonicalJson(nodeAffinity(service)?.nodeAffinity);
    const note = isAsAsked ? undefined : 'the redis operator has not made the change yet';
    return { ...rollout, done: rollout.done && isAsAsked, note };
  }
  const live: Live<CustomResource> | undefined = find(OPERATOR_TYPES[operator], id);
  const { phase, health } = live?.status ?? {};
  const note = phase
    ? `${live?.kind} ${id} is ${phase}${health ? `, with health ${health}` : ''}`
    : `the ${operator} operator has not reported yet`;
  return {
    done: isCurrent(live) && phase === 'Ready' && health !== 'red' && health !== 'unknown',
    replicas: scale,
    readyReplicas: pods.filter(({ ready }) => ready).length,
    failure:
      isCurrent(live) && /^(Invalid|Stalled|Halted)$/.test(phase ?? '')
        ? { reason: `Operator${phase}`, message: note }
        : undefined,
    note,
  };
}

function addressOf(group: Group, name: string, ports: number[]) {
  const live: Live<V1Service> | undefined = group.found.seen.find(Services, name);
  const clusterIP = live?.spec?.clusterIP;
  return ports.length > 0
    ? { vip: hostOf(group.namespace, name), ports, ...(clusterIP !== 'None' && { clusterIP }) }
    : {};
}

function look(group: Group, service: Service, pods: PodRecord[]): Rollout & Partial<ServiceStatus> {
  const { find } = group.found.seen;
  const ports = service.ports?.map(({ port }) => port) ?? [];
  const operator = customOperator(group.spec);
  if (operator) {
    const address = OPERATORS[operator].address(group.id, service.name);
    return {
      ...operatorRollout(group, operator, service, pods),
      ...(address && addressOf(group, address.name, [address.port])),
    };
  }
  if (group.spec.mode === 'Operator') return daemonSetRollout(find(DaemonSets, service.name));
  if (group.spec.mode === 'Stateless')
    return { ...statelessRollout(group, service, pods), ...addressOf(group, workloadName(group, service), ports) };

  const name = service.groupId ?? group.id;
  const members = group.spec.services.filter(({ groupId }) => groupId === service.groupId);
  const size = replicasOf(group, StatefulSets, name, service, members.length).wanted;
  const live = find(StatefulSets, name);
  const ready = pods[0]?.ready ?? false;
  // A member is not held back by a sick neighbour, only by an update that has yet to reach every pod.
  const byHand = members.some(({ strategy }) => strategy?.type === 'OnDelete');
  const isUpdated =
    isCurrent(live) && (byHand || live?.status?.updatedReplicas === size) && live?.status?.replicas === size;
  return {
    done: ready && isUpdated,
    replicas: 1,
    readyReplicas: Number(ready),
    podIP: pods[0]?.ip,
    ...addressOf(group, name, ports),
  };
}

/** `hints` are troubles known from Events, by pod UID, for pods whose own status tells nothing. */
export function serviceStatuses(
  group: Group,
  pods: PodRecord[],
  holds: ReadonlyMap<string, Trouble>,
  hints: ReadonlyMap<string, Trouble>,
): ServiceStatus[] {
  const podsOf = groupBy(pods, ({ service }) => service);
  const statuses = group.spec.services.map((service): ServiceStatus => {
    const own = podsOf.get(service.name) ?? [];
    const { done, failure, note, activity = 'RollingOut', warnings: more = [], ...facts } = look(group, service, own);
    const warnings = [...new Set([...own.flatMap((pod) => pod.warnings), ...more])].toSorted();
    const common = { name: service.name, ...facts, ...(warnings.length > 0 && { warnings }) };
    const exposed = done && wantsMutualTls(service) && own.find(({ ready, inMesh }) => ready && !inMesh);
    if (exposed) {
      const message = `Istio gave the pod ${exposed.name} no sidecar, so it serves plain text; mend the injection, then kill the pod`;
      return { ...common, phase: 'Failed', reason: 'SidecarMissing', message };
    }
    const hold = holds.get(service.name);
    if (hold) return { ...common, phase: 'Progressing', ...hold };
    if (done) return { ...common, phase: 'Healthy' };
    const ofPods = own.map(({ trouble, uid }) => trouble ?? hints.get(uid)).find(Boolean);
    const rolling = {
      reason: activity,
      message: note ?? `${facts.readyReplicas} of ${facts.replicas} replicas are ready`,
    };
    return { ...common, phase: failure ? 'Failed' : 'Progressing', ...(ofPods ?? failure ?? rolling) };
  });
  const length = Math.floor(MESSAGE_CHARACTERS / statuses.filter(({ message }) => message).length);
  return statuses.map((status) => (status.message ? { ...status, message: truncate(status.message, length) } : status));
}

/** Tells which service a pod belongs to, and the name of its main container. */
export function podClassifier(group: Group): (metadata: Live['metadata']) => { service: string; container: string } {
  const { services, mode } = group.spec;
  const operator = customOperator(group.spec);
  const members = new Map(
    (mode === 'Stateful' ? setsOf(group) : []).flatMap((set) =>
      set.members.map(({ name }, ordinal) => [`${set.name}-${ordinal}`, name]),
    ),
  );
  return ({ name, labels = {}, ownerReferences }) => {
    const { app = '', 'app.kubernetes.io/component': component = '' } = labels;
    if (operator === 'redis') return { service: component, container: component };
    if (operator) return { service: services[0]?.name ?? '', container: operator };
    const daemonSet = ownerReferences?.find(({ kind }) => kind === 'DaemonSet');
    return { service: members.get(name) ?? app, container: daemonSet?.name ?? app };
  };
}
