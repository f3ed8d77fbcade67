import {
  ClusterUnreachable,
  defineStep,
  type Health,
  type Live,
  Namespaces,
  plural,
  Pods,
  ready,
  reconciling,
  Services,
  Stall,
  stalled,
  StatefulSets,
  type StepResult,
  timestamp,
} from '../../../kit/index.ts';
import { serviceGroup } from '../definition.ts';
import { customOperator, wantsMutualTls } from '../group.ts';
import type { PodRecord } from '../pod-records.ts';
import type { ServiceStatus, Spec } from '../schema.ts';
import { shareOf } from '../sharing.ts';
import { stuckMember } from '../stuck-members.ts';
import { Applier } from './apply.ts';
import { audited, auditedDeletion } from './audit.ts';
import { discard, secureData, stopWriters, unusedData } from './data.ts';
import { destroy } from './destroy.ts';
import { checkScheduling, inspect, type OwnCondition } from './inspect.ts';
import { waitingForNamespace } from './namespace.ts';
import { type Context, desire, ISTIO_ABSENT, type Observation, observe, withoutIstio } from './observe.ts';
import { nameOf } from './ownership.ts';
import { pollAfter, waitingForLock, waitingToGo, waitingToLetGo } from './pace.ts';
import { syncShared } from './share.ts';

type Result = StepResult<typeof serviceGroup>;

const USUAL_START_SECONDS = 900;
/** An operator may move a server's data away before it stops the server. */
const OPERATOR_START_SECONDS = 3600;

interface Convergence {
  /** Why the objects are not yet all as rendered. */
  waiting?: Health;
  conditions: OwnCondition[];
  error?: unknown;
}

export const syncServiceGroup = defineStep(serviceGroup, 'sync-service-group', async (context): Promise<Result> => {
  const { resource, now } = context;
  const observation = await observe(context);
  const { deletionTimestamp } = resource.metadata;
  if (deletionTimestamp) {
    const health = await destroy(context, observation);
    if (!health) return { forget: true };
    return { phase: 'Deleting', health, status: resource.status, next: pollAfter(deletionTimestamp, now) };
  }

  const { group, seen } = observation;
  const applier = new Applier(context, seen);
  // What is running is still worth reporting when an apply is refused.
  const { waiting, conditions, error } = await converge(context, observation, applier).catch(
    (cause: unknown): Convergence => {
      if (cause instanceof ClusterUnreachable) throw cause;
      return {
        error: cause,
        conditions: resource.status.conditions.filter(
          ({ type }) => type === 'PortConflict' || type === 'MeshUnavailable',
        ),
      };
    },
  );
  const changes = (['created', 'configured', 'adopted'] as const).flatMap((action) => {
    const names = applier.done.get(action);
    return names ? `${action} ${names.join(', ')}` : [];
  });
  if (changes.length > 0) context.record('ObjectsApplied', changes.join('; '));

  const { services, pods } = await inspect(context, observation);
  if (group.spec.mode === 'Stateful' && !error) await replaceStuckMembers(context, observation, pods);
  const { condition, precheck } = await checkScheduling(context, group, services);
  const health = waiting ?? healthOf(group.spec, services);
  const isFresh = changes.length > 0 || resource.status.observedGeneration !== resource.metadata.generation;
  const isHealthy = health.state === 'ready' && !error;
  const progressingSince = isHealthy ? undefined : (!isFresh && resource.status.progressingSince) || timestamp(now);
  const report = {
    phase: isHealthy ? 'Healthy' : health.state === 'stalled' ? 'Failed' : 'Progressing',
    health,
    status: { namespace: group.namespace, services, progressingSince, precheck },
    conditions: [condition, ...conditions],
  };
  if (error) return { ...report, error };
  return { ...report, next: progressingSince ? pollAfter(progressingSince, now) : 'resync' };
});

/** One ordered apply, then the prune. The first refusal ends it, and nothing is pruned. */
async function converge(context: Context, observation: Observation, applier: Applier): Promise<Convergence> {
  const { objects } = context;
  const { group, seen } = observation;
  const { pieces, hasIstio } = await desire(context, observation);
  const conditions: OwnCondition[] = [];
  const raise = (type: string, reason: string, message: string) =>
    conditions.push({ type, status: 'True', reason, message });
  if (hasIstio === false) raise('MeshUnavailable', 'IstioAbsent', `${ISTIO_ABSENT}, so no traffic policy applies`);

  const terminating = await applier.namespace(observation);
  if (terminating) return { conditions, waiting: waitingForNamespace('Terminating', terminating) };
  observation.ownNamespace ??= seen.find(Namespaces, group.namespace);
  for (const { type, object } of pieces) objects.keep(type, object.metadata);
  const unsafe = await secureData(context, observation);
  if (unsafe.length > 0) return { conditions, waiting: waitingToLetGo('Terminating', unsafe.map(nameOf)) };
  // A Deployment that becomes a DaemonSet, or the other way round, keeps its name and its claims.
  const isReplaced = ({ metadata }: Live) => pieces.some(({ object }) => object.metadata.name === metadata.name);
  const replaced = group.spec.mode === 'Stateless' ? await stopWriters(context, isReplaced) : [];
  if (replaced.length > 0) return { conditions, waiting: waitingToGo('Terminating', replaced.map(nameOf)) };
  await applier.dropAuthentications();

  const shareText = (object: Parameters<typeof shareOf>[0] | undefined) => JSON.stringify(object && shareOf(object));
  const joining = pieces.filter(
    ({ type, object }) =>
      type === Services && shareText(object) !== shareText(seen.find(Services, object.metadata.name)),
  );
  const join = {
    pieces,
    async apply() {
      for (const service of joining) await applier.apply(service);
    },
  };
  const isShared = group.spec.projectNamespace !== undefined;
  let shared = isShared ? await syncShared(context, group, joining.length > 0 ? join : undefined) : undefined;
  if (shared?.busyWith) return { conditions, waiting: waitingForLock(shared.busyWith) };

  for (const piece of pieces) if (!joining.includes(piece)) await applier.apply(piece);
  const pruned = [
    ...(await stopWriters(context)),
    ...(await auditedDeletion(context, objects.surplus(), () => objects.prune())),
    ...(await discard(context, unusedData(context, observation, pieces))),
  ];

  if (isShared && pruned.length > 0) shared = await syncShared(context, group);
  if (shared?.busyWith !== undefined) return { conditions, waiting: waitingForLock(shared.busyWith) };
  if (shared?.portConflicts.length) raise('PortConflict', 'OlderGroupWins', shared.portConflicts.join('; '));
  const unprotected = hasIstio === false && group.spec.services.find(wantsMutualTls);
  if (unprotected) return { conditions, error: withoutIstio(unprotected) };
  if (shared?.plainText.length)
    return { conditions, error: new Stall('MutualTlsUnavailable', shared.plainText.join('; ')) };
  const leaving = [...(applier.done.get('terminating') ?? []), ...pruned.map(nameOf)];
  return { conditions, waiting: leaving.length > 0 ? waitingToGo('Terminating', leaving) : undefined };
}

async function replaceStuckMembers(context: Context, { seen }: Observation, pods: PodRecord[]): Promise<void> {
  for (const pod of seen.all(StatefulSets).flatMap((set) => stuckMember(set, pods) ?? [])) {
    const message = `deleted ${pod.name}, which was broken and held up the update`;
    await audited(context, 'PodReplaced', message, () => context.kube.delete(Pods, pod));
  }
}

/** How long a rollout in which nothing is wrong may show no progress. */
function patienceOf(spec: Spec): number {
  const allowed = spec.services.map(({ healthCheck }) => (healthCheck?.http ?? healthCheck?.exec)?.duration ?? 0);
  return Math.max(customOperator(spec) ? OPERATOR_START_SECONDS : USUAL_START_SECONDS, ...allowed);
}

function healthOf(spec: Spec, services: ServiceStatus[]): Health {
  const unhealthy = services.filter(({ phase }) => phase !== 'Healthy');
  const worst =
    unhealthy.find(({ phase }) => phase === 'Failed') ??
    unhealthy.find(({ reason }) => reason !== 'RollingOut') ??
    unhealthy[0];
  if (!worst) return ready('Healthy', `${plural(services.length, 'service')} healthy`);
  const others = unhealthy.length > 1 ? ` (and ${plural(unhealthy.length - 1, 'more service')})` : '';
  const [reason, message] = [worst.reason ?? '', `${worst.name}: ${worst.message}${others}`];
  if (worst.phase === 'Failed') return stalled(reason, message);
  return reconciling(
    reason,
    message,
    reason === 'RollingOut' || reason === 'ProbeFailed' ? patienceOf(spec) : undefined,
  );
}
