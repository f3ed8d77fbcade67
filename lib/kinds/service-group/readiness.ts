// From workloads and pods to each service's status. Pure.
import type { V1DaemonSet, V1Deployment, V1Service, V1StatefulSet } from '@kubernetes/client-node';
import {
  DaemonSets,
  Deployments,
  groupBy,
  type Live,
  type ObjectType,
  Services,
  StatefulSets,
  truncate,
} from '../../kit/index.ts';
import { customOperator, type Group, hostOf, setsOf, wantsMutualTls, workloadName } from './group.ts';
import { type CustomResource, OPERATOR_TYPES } from './operator-types.ts';
import type { PodRecord, Trouble } from './pod-records.ts';
import { type OperatorName, OPERATORS } from './render/operators.ts';
import type { Service, ServiceStatus } from './schema.ts';

export type Find = <T>(type: ObjectType<T>, name: string) => Live<T> | undefined;

interface Rollout {
  done: boolean;
  replicas: number;
  readyReplicas: number;
  failure?: Trouble;
  /** What an operator says of its resource. */
  note?: string;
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

export function daemonSetRollout(live: Live<V1DaemonSet> | undefined): Rollout {
  const { desiredNumberScheduled: replicas = 0, numberAvailable = 0, updatedNumberScheduled = 0 } = live?.status ?? {};
  return {
    done: isCurrent(live) && numberAvailable === replicas && updatedNumberScheduled === replicas,
    replicas,
    readyReplicas: numberAvailable,
  };
}

export function statefulSetRollout(live: Live<V1StatefulSet> | undefined, wanted: number): Rollout {
  const { replicas = 0, readyReplicas = 0, updatedReplicas = 0 } = live?.status ?? {};
  return {
    done: isCurrent(live) && [replicas, readyReplicas, updatedReplicas].every((count) => count === wanted),
    replicas: wanted,
    readyReplicas,
  };
}

function operatorRollout(
  { id }: Group,
  operator: OperatorName,
  { name, scale, image }: Service,
  pods: PodRecord[],
  find: Find,
): Rollout {
  if (operator === 'redis') {
    // A RedisFailover has no status, so only its workloads can tell.
    const [servers, sentinels] = [find(StatefulSets, `rfr-${id}`), find(Deployments, `rfs-${id}`)];
    const rollout = name === 'redis' ? statefulSetRollout(servers, scale) : deploymentRollout(sentinels, scale);
    const containers = (name === 'redis' ? servers : sentinels)?.spec?.template.spec?.containers;
    return {
      ...rollout,
      done: rollout.done && containers?.find((container) => container.name === name)?.image === image,
    };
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

function addressOf(group: Group, name: string, ports: number[], find: Find) {
  const live: Live<V1Service> | undefined = find(Services, name);
  const clusterIP = live?.spec?.clusterIP;
  return ports.length > 0
    ? { vip: hostOf(group.namespace, name), ports, ...(clusterIP !== 'None' && { clusterIP }) }
    : {};
}

function look(group: Group, service: Service, pods: PodRecord[], find: Find): Rollout & Partial<ServiceStatus> {
  const ports = service.ports?.map(({ port }) => port) ?? [];
  const operator = customOperator(group.spec);
  if (operator) {
    const address = OPERATORS[operator].address(group.id, service.name);
    return {
      ...operatorRollout(group, operator, service, pods, find),
      ...(address && addressOf(group, address.name, [address.port], find)),
    };
  }
  if (group.spec.mode === 'Operator') return daemonSetRollout(find(DaemonSets, service.name));
  if (group.spec.mode === 'Stateless') {
    const name = workloadName(group, service);
    const rollout =
      service.workload === 'PerNode'
        ? daemonSetRollout(find(DaemonSets, name))
        : deploymentRollout(find(Deployments, name), service.scale);
    return { ...rollout, ...addressOf(group, name, ports, find) };
  }

  const name = service.groupId ?? group.id;
  const size = group.spec.services.filter(({ groupId }) => groupId === service.groupId).length;
  const live = find(StatefulSets, name);
  const ready = pods[0]?.ready ?? false;
  // A member is not held back by a sick neighbour, only by an update that has yet to reach every pod.
  const isUpdated = isCurrent(live) && live?.status?.updatedReplicas === size && live.status.replicas === size;
  return {
    done: ready && isUpdated,
    replicas: 1,
    readyReplicas: Number(ready),
    podIP: pods[0]?.ip,
    ...addressOf(group, name, ports, find),
  };
}

/** `hints` are troubles known from Events, by pod UID, for pods whose own status tells nothing. */
export function serviceStatuses(
  group: Group,
  pods: PodRecord[],
  find: Find,
  hints = new Map<string, Trouble>(),
): ServiceStatus[] {
  const podsOf = groupBy(pods, ({ service }) => service);
  const statuses = group.spec.services.map((service): ServiceStatus => {
    const own = podsOf.get(service.name) ?? [];
    const { done, failure, note, ...facts } = look(group, service, own, find);
    const warnings = [...new Set(own.flatMap((pod) => pod.warnings))].toSorted();
    const common = { name: service.name, ...facts, ...(warnings.length > 0 && { warnings }) };
    const exposed = done && wantsMutualTls(service) && own.find(({ ready, inMesh }) => ready && !inMesh);
    if (exposed) {
      const message = `Istio gave the pod ${exposed.name} no sidecar, so it serves plain text; mend the injection, then kill the pod`;
      return { ...common, phase: 'Failed', reason: 'SidecarMissing', message };
    }
    if (done) return { ...common, phase: 'Healthy' };
    const ofPods = own.map(({ trouble, uid }) => trouble ?? hints.get(uid)).find(Boolean);
    const rolling = {
      reason: 'RollingOut',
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
