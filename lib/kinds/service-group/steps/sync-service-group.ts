import {
  ClusterUnreachable,
  defineStep,
  type Health,
  plural,
  Pods,
  ready,
  reconciling,
  stalled,
  StatefulSets,
  type StepResult,
  timestamp,
} from '../../../kit/index.ts';
import { serviceGroup } from '../definition.ts';
import { appOf, customOperator } from '../group.ts';
import { appOfObject, WAITING } from '../holds.ts';
import { completedJobsOf } from '../jobs.ts';
import type { PodRecord } from '../pod-records.ts';
import type { Service, ServiceStatus, Spec } from '../schema.ts';
import { stuckMember } from '../stuck-members.ts';
import { Applier } from './apply.ts';
import { audited } from './audit.ts';
import { type Convergence, CONVERGENCE_CONDITIONS, converge } from './converge.ts';
import { destroy } from './destroy.ts';
import { checkScheduling, inspect } from './inspect.ts';
import { type Context, type Observation, observe } from './observe.ts';
import { pollAfter } from './pace.ts';

type Result = StepResult<typeof serviceGroup>;

const USUAL_START_SECONDS = 900;
/** An operator may move a server's data away before it stops the server. */
const OPERATOR_START_SECONDS = 3600;
const JOB_SECONDS = 6 * 3600;
const JOB_REASONS = new Set(['JobRunning', 'WaitingForEarlierRun']);
const UNDER_WAY = new Set(['RollingOut', ...JOB_REASONS]);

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
        conditions: resource.status.conditions.filter(({ type }) => CONVERGENCE_CONDITIONS.has(type)),
      };
    },
  );
  const changes = (['created', 'configured', 'adopted'] as const).flatMap((action) => {
    const names = applier.done.get(action);
    return names ? `${action} ${names.join(', ')}` : [];
  });
  if (changes.length > 0) context.record('ObjectsApplied', changes.join('; '));

  const { services, pods } = await inspect(context, observation);
  if (!customOperator(group.spec) && !error) await replaceStuckMembers(context, observation, pods);
  const { condition, precheck } = await checkScheduling(context, group, services);
  const health = waiting ?? healthOf(group.spec, services);
  const isFresh = changes.length > 0 || resource.status.observedGeneration !== resource.metadata.generation;
  const isHealthy = health.state === 'ready' && !error;
  const progressingSince = isHealthy ? undefined : (!isFresh && resource.status.progressingSince) || timestamp(now);
  const report = {
    phase: isHealthy ? 'Healthy' : health.state === 'stalled' ? 'Failed' : 'Progressing',
    health,
    status: { namespace: group.namespace, services, progressingSince, precheck, completedJobs: completedJobsOf(group) },
    conditions: [condition, ...conditions],
  };
  if (error) return { ...report, error };
  return { ...report, next: progressingSince ? pollAfter(progressingSince, now) : 'resync' };
});

async function replaceStuckMembers(context: Context, { group, seen }: Observation, pods: PodRecord[]): Promise<void> {
  const byHand = group.spec.services.filter(({ strategy }) => strategy?.type === 'OnDelete');
  const sets = seen.all(StatefulSets).filter((set) => !byHand.some((each) => appOf(group, each) === appOfObject(set)));
  for (const pod of sets.flatMap((set) => stuckMember(set, pods) ?? [])) {
    const message = `deleted ${pod.name}, which was broken and held up the update`;
    await audited(context, 'PodReplaced', message, () => context.kube.delete(Pods, pod));
  }
}

function allowanceOf({ healthCheck, startupProbe, workload, activeDeadlineSeconds = JOB_SECONDS }: Service): number {
  if (workload === 'Job') return activeDeadlineSeconds;
  const { initialDelaySeconds = 0, periodSeconds = 10, failureThreshold = 3 } = startupProbe ?? {};
  const duration = (healthCheck?.http ?? healthCheck?.exec)?.duration ?? 0;
  return Math.max(duration, initialDelaySeconds + periodSeconds * failureThreshold);
}

/** How long a rollout in which nothing is wrong may show no progress. */
function patienceOf(spec: Spec, reason: string): number {
  const concerned = spec.services.filter(({ workload }) => (workload === 'Job') === JOB_REASONS.has(reason));
  return Math.max(customOperator(spec) ? OPERATOR_START_SECONDS : USUAL_START_SECONDS, ...concerned.map(allowanceOf));
}

function healthOf(spec: Spec, services: ServiceStatus[]): Health {
  const unhealthy = services.filter(({ phase }) => phase !== 'Healthy');
  const worst =
    unhealthy.find(({ phase }) => phase === 'Failed') ??
    unhealthy.find(({ reason = '' }) => reason !== WAITING && !UNDER_WAY.has(reason)) ??
    unhealthy.find(({ reason }) => reason !== WAITING) ??
    unhealthy[0];
  if (!worst) return ready('Healthy', `${plural(services.length, 'service')} healthy`);
  const others = unhealthy.length > 1 ? ` (and ${plural(unhealthy.length - 1, 'more service')})` : '';
  const [reason, message] = [worst.reason ?? '', `${worst.name}: ${worst.message}${others}`];
  if (worst.phase === 'Failed') return stalled(reason, message);
  const isHarmless = UNDER_WAY.has(reason) || reason === 'ProbeFailed';
  return reconciling(reason, message, isHarmless ? patienceOf(spec, reason) : undefined);
}
