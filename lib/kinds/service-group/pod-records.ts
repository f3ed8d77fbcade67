// What is kept of a pod, and of each run of its main container. Pure.
import type { V1ContainerStatus, V1Pod } from '@kubernetes/client-node';
import {
  type Demand,
  demandOf,
  groupBy,
  type Live,
  secondsSince,
  timestamp,
  truncate,
  type Wire,
} from '../../kit/index.ts';
import { READINESS } from './render/container.ts';
import type { ServiceStatus } from './schema.ts';

type Pod = Live<V1Pod>;
type Warning = Exclude<NonNullable<ServiceStatus['warnings']>[number], 'LastRunFailed'>;

export const PODS_DETAIL = 'pods/';
export const DEAD_DETAIL = 'dead-instances';
export const DEAD_RETENTION_MS = 7 * 86_400_000;
const MAX_DEAD = 250;
const EXIT_UNKNOWN = 255;
/** Until then, a container that is not ready is merely starting. */
const PROBE_GRACE_SECONDS = READINESS.initialDelaySeconds + READINESS.periodSeconds * READINESS.failureThreshold;

export interface Trouble {
  reason: string;
  message: string;
}

export interface Instance {
  /** The pod's UID and the number of the run. */
  id: string;
  service: string;
  pod: string;
  state: 'Healthy' | 'UnHealthy' | 'Dead';
  containerId?: string;
  image: string;
  ip?: string;
  node?: string;
  startedAt?: string;
  finishedAt?: string;
  exitCode?: number;
}

export interface PodRecord extends Demand {
  uid: string;
  namespace?: string;
  name: string;
  service: string;
  phase: string;
  ready: boolean;
  /** Of a StatefulSet's or DaemonSet's template. */
  revision?: string;
  /** Istio handles its traffic. */
  inMesh?: true;
  ip?: string;
  hostIP?: string;
  node?: string;
  startedAt?: string;
  restarts: number;
  message: string;
  trouble?: Trouble;
  warnings: Warning[];
  /** The present run and the one before, as far as the pod tells of them. */
  instances: Instance[];
}

const conditionOf = ({ status }: Pod, wanted: string) => status?.conditions?.find(({ type }) => type === wanted);
const containersOf = ({ status }: Pod) => [
  ...(status?.initContainerStatuses ?? []),
  ...(status?.containerStatuses ?? []),
];
const isLeaving = ({ metadata, status }: Pod) =>
  Boolean(metadata.deletionTimestamp) || /^(Failed|Succeeded)$/.test(status?.phase ?? '');

/** Istio's injector, or its node agent in ambient mode, says so on the pod. */
const isInMesh = ({ metadata: { annotations = {} } }: Pod) =>
  'sidecar.istio.io/status' in annotations || annotations['ambient.istio.io/redirection'] === 'enabled';

export function podRecord(pod: Pod, service: string, mainContainer: string, now: number): PodRecord {
  const { metadata, spec, status } = pod;
  const ready = conditionOf(pod, 'Ready')?.status === 'True' && !isLeaving(pod);
  const main = status?.containerStatuses?.find(({ name }) => name === mainContainer);
  const trouble = isLeaving(pod) ? undefined : troubleOf(pod, now);
  return {
    uid: metadata.uid,
    namespace: metadata.namespace,
    name: metadata.name,
    service,
    phase: metadata.deletionTimestamp ? 'Terminating' : (status?.phase ?? 'Pending'),
    ready,
    revision: metadata.labels?.['controller-revision-hash'],
    ...(isInMesh(pod) && { inMesh: true }),
    ip: status?.podIP,
    hostIP: status?.hostIP,
    node: spec?.nodeName,
    startedAt: status?.startTime,
    restarts: containersOf(pod).reduce((sum, { restartCount }) => sum + restartCount, 0),
    ...demandOf(spec),
    message: truncate(complaintsOf(pod).join('; ') || 'Ok', 1000),
    trouble: trouble && { ...trouble, message: truncate(trouble.message, 500) },
    warnings: isLeaving(pod) ? [] : warningsOf(pod, now),
    instances: main ? instancesOf(pod, main, service, ready) : [],
  };
}

function complaintsOf(pod: Pod): string[] {
  const conditions = pod.status?.conditions?.filter(({ status }) => status === 'False') ?? [];
  const waits = containersOf(pod).flatMap(({ state }) => state?.waiting ?? []);
  const all = [pod.status ?? {}, ...conditions, ...waits].map(({ reason, message }) =>
    [reason, message].filter(Boolean).join(': '),
  );
  return [...new Set(all.filter(Boolean))];
}

function troubleOf(pod: Pod, now: number): Trouble | undefined {
  const containers = containersOf(pod).filter(({ ready }) => !ready);
  const waiting = (reason: string, pattern: RegExp) => {
    const wait = containers.map(({ state }) => state?.waiting).find((each) => pattern.test(each?.reason ?? ''));
    return wait && { reason, message: wait.message ?? wait.reason ?? '' };
  };
  const pull = waiting('ImagePullFailed', /^(ImagePullBackOff|ErrImagePull|InvalidImageName|ErrImageNeverPull)$/);
  if (pull) return pull;

  const { reason, message = '' } = conditionOf(pod, 'PodScheduled') ?? {};
  if (reason === 'Unschedulable')
    return { reason: /insufficient (cpu|memory)/i.test(message) ? 'InsufficientResources' : reason, message };

  for (const { name, state, lastState } of containers) {
    const end = state?.terminated ?? lastState?.terminated;
    if (!end || state?.running) continue;
    if (/^(ContainerCannotRun|StartError)$/.test(end.reason ?? ''))
      return { reason: 'ContainerCannotRun', message: end.message ?? `container ${name} cannot run` };
    if (state?.waiting?.reason === 'CrashLoopBackOff' || state?.terminated?.exitCode)
      return {
        reason: 'CrashLoopBackOff',
        message: `container ${name} keeps ending with exit code ${end.exitCode} (${end.reason ?? 'no reason given'})`,
      };
  }
  const blocked =
    waiting('CrashLoopBackOff', /^CrashLoopBackOff$/) ??
    waiting('ContainerCannotRun', /^(CreateContainer(Config)?|RunContainer)Error$/);
  if (blocked) return blocked;

  const isOverdue = containers.some(
    ({ state }) => secondsSince(state?.running?.startedAt ?? '', now) >= PROBE_GRACE_SECONDS,
  );
  return pod.status?.phase === 'Running' && isOverdue
    ? { reason: 'ProbeFailed', message: conditionOf(pod, 'ContainersReady')?.message ?? 'the readiness probe fails' }
    : undefined;
}

function warningsOf(pod: Pod, now: number): Warning[] {
  const age = (time: string | undefined) => secondsSince(time ?? '', now);
  const failsFor = (type: string, seconds: number) => {
    const condition = conditionOf(pod, type);
    return condition?.status === 'False' && age(condition.lastTransitionTime) > seconds;
  };
  const holds: Record<Warning, boolean> = {
    Restarting: containersOf(pod).some(
      ({ restartCount, lastState }) => restartCount > 5 && age(lastState?.terminated?.finishedAt) < 3600,
    ),
    Unscheduled: failsFor('PodScheduled', 180),
    Unready: failsFor('Ready', 600),
  };
  return (Object.keys(holds) as Warning[]).filter((warning) => holds[warning]);
}

function instancesOf(pod: Pod, main: Wire<V1ContainerStatus>, service: string, ready: boolean): Instance[] {
  const { state, lastState, restartCount, image, containerID } = main;
  const run = (number: number) => ({
    id: `${pod.metadata.uid}/${number}`,
    service,
    pod: pod.metadata.name,
    image,
    ip: pod.status?.podIP,
    node: pod.spec?.nodeName,
  });
  const ended = (number: number, end: NonNullable<typeof state>['terminated']): Instance[] =>
    end
      ? [
          {
            ...run(number),
            state: 'Dead',
            containerId: end.containerID,
            startedAt: end.startedAt,
            finishedAt: end.finishedAt,
            exitCode: end.exitCode,
          },
        ]
      : [];
  const running: Instance[] = state?.running
    ? [
        {
          ...run(restartCount),
          state: ready ? 'Healthy' : 'UnHealthy',
          containerId: containerID,
          startedAt: state.running.startedAt,
        },
      ]
    : [];
  // The count rises only when the next run starts.
  return [
    ...ended(state?.waiting ? restartCount : restartCount - 1, lastState?.terminated),
    ...ended(restartCount, state?.terminated),
    ...running,
  ];
}

/** The dead instances after a successful listing, newest first. One that vanished unseen has an unknown exit code. */
export function deadInstances(known: Instance[], before: PodRecord[], after: PodRecord[], now: number): Instance[] {
  const present = new Map(after.flatMap(({ instances }) => instances).map((instance) => [instance.id, instance]));
  const vanished = before
    .flatMap(({ instances }) => instances)
    .filter(({ id, state }) => state !== 'Dead' && !present.has(id))
    .map((instance): Instance => ({ ...instance, state: 'Dead', finishedAt: timestamp(now), exitCode: EXIT_UNKNOWN }));
  const dead = [...vanished, ...known, ...present.values().filter(({ state }) => state === 'Dead')];
  return [...new Map(dead.map((instance) => [instance.id, instance])).values()]
    .filter((instance) => endOf(instance) > now - DEAD_RETENTION_MS)
    .toSorted((a, b) => endOf(b) - endOf(a))
    .slice(0, MAX_DEAD);
}

export const endOf = ({ finishedAt = '' }: Instance): number => Date.parse(finishedAt);

/** One audit entry for each state that instances have entered. */
export function instanceEvents(before: Instance[], after: Instance[]): Trouble[] {
  const was = new Map(before.map(({ id, state }) => [id, state]));
  // An instance that has yet to pass its first probe is no news.
  const changed = after.filter(({ id, state }) => state !== (was.get(id) ?? 'UnHealthy'));
  return [...groupBy(changed, ({ state }) => state)].map(([state, instances]) => ({
    reason: `Instance${state === 'Dead' ? 'Killed' : state}`,
    message: instances
      .map(
        ({ service, pod, ip, node, containerId }) =>
          `${service}: ${pod} (${[ip, node, containerId].filter(Boolean).join(', ')})`,
      )
      .join('; '),
  }));
}
