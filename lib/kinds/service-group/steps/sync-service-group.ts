import { ClusterUnreachable } from '../../../api/errors.ts';
import { plural, secondsSince, timestamp } from '../../../api/values.ts';
import { defineStep, type Health, ready, reconciling, stalled, type StepResult } from '../../../engine/step.ts';
import { Namespaces, Services } from '../../../kube/builtin.ts';
import type { Live } from '../../../kube/types.ts';
import { serviceGroup } from '../definition.ts';
import type { ServiceStatus } from '../schema.ts';
import { shareOf } from '../sharing.ts';
import { Applier } from './apply.ts';
import { checkScheduling, inspect, type OwnCondition } from './inspect.ts';
import { type Context, desire, type Observation, observe } from './observe.ts';
import { syncShared } from './share.ts';

type Result = StepResult<typeof serviceGroup>;

const FASTEST_POLL_SECONDS = 1;
const SLOWEST_POLL_SECONDS = 60;
/** How long an operator may take over its own clean-up before the namespace is deleted regardless. */
const OPERATOR_PATIENCE_SECONDS = 300;

interface Convergence {
  /** Why the objects are not yet all as rendered. */
  waiting?: Health;
  conditions: OwnCondition[];
  error?: unknown;
}

export const syncServiceGroup = defineStep(serviceGroup, 'sync-service-group', async (context): Promise<Result> => {
  const { resource, now } = context;
  const observation = await observe(context);
  if (resource.metadata.deletionTimestamp) return destroy(context, observation);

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

  const services = await inspect(context, observation);
  const { condition, precheck } = await checkScheduling(context, group, services);
  const health = waiting ?? healthOf(services);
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

/** Quickly while a change is young, and ever more slowly while it stays stuck. */
const pollAfter = (since: string, now: number) =>
  Math.min(SLOWEST_POLL_SECONDS, Math.max(FASTEST_POLL_SECONDS, Math.round(secondsSince(since, now) / 3)));

const waitingFor = (holder: string) => reconciling('WaitingForNamespace', `${holder} is changing the shared Services`);
const waitingToGo = (reason: string, names: string[]) => reconciling(reason, `waiting for ${names.join(', ')} to go`);
const nameOf = ({ kind, metadata }: Live) => `${kind} ${metadata.name}`;

/** One ordered apply, then the prune. The first refusal ends it, and nothing is pruned. */
async function converge(context: Context, observation: Observation, applier: Applier): Promise<Convergence> {
  const { objects } = context;
  const { group, seen } = observation;
  const { pieces, hasIstio } = await desire(context, observation);
  const conditions: OwnCondition[] = [];
  const raise = (type: string, reason: string, message: string) =>
    conditions.push({ type, status: 'True', reason, message });
  if (hasIstio === false)
    raise(
      'MeshUnavailable',
      'IstioAbsent',
      'Istio is not installed, or is off in the Cluster, so no traffic policy or mutual TLS applies',
    );

  if (!(await applier.namespace(group)))
    return { conditions, waiting: waitingToGo('Terminating', [`Namespace ${group.namespace}`]) };
  observation.ownNamespace ??= seen.find(Namespaces, group.namespace);
  for (const { type, object } of pieces) objects.keep(type, object.metadata);
  await applier.dropAuthentications();

  const shareText = (object: Parameters<typeof shareOf>[0] | undefined) => JSON.stringify(object && shareOf(object));
  const joining = pieces.filter(
    ({ type, object }) =>
      type === Services && shareText(object) !== shareText(seen.find(Services, object.metadata.name)),
  );
  const join = async () => {
    for (const service of joining) await applier.apply(service);
  };
  const isShared = group.spec.projectNamespace !== undefined;
  let shared = isShared ? await syncShared(context, group, joining.length > 0 ? join : undefined) : undefined;
  if (shared?.busyWith) return { conditions, waiting: waitingFor(shared.busyWith) };

  for (const piece of pieces) if (!joining.includes(piece)) await applier.apply(piece);
  const pruned = await objects.prune();
  const deleted = pruned.filter(({ metadata }) => !metadata.deletionTimestamp);
  if (deleted.length > 0) context.record('ObjectsDeleted', `deleted ${deleted.map(nameOf).join(', ')}`);

  if (isShared && pruned.length > 0) shared = await syncShared(context, group);
  if (shared?.busyWith !== undefined) return { conditions, waiting: waitingFor(shared.busyWith) };
  if (shared?.portConflicts.length) raise('PortConflict', 'OlderGroupWins', shared.portConflicts.join('; '));
  const leaving = [...(applier.done.get('terminating') ?? []), ...pruned.map(nameOf)];
  return { conditions, waiting: leaving.length > 0 ? waitingToGo('Terminating', leaving) : undefined };
}

function healthOf(services: ServiceStatus[]): Health {
  const unhealthy = services.filter(({ phase }) => phase !== 'Healthy');
  const worst =
    unhealthy.find(({ phase }) => phase === 'Failed') ??
    unhealthy.find(({ reason }) => reason !== 'RollingOut') ??
    unhealthy[0];
  if (!worst) return ready('Healthy', `${plural(services.length, 'service')} healthy`);
  const others = unhealthy.length > 1 ? ` (and ${plural(unhealthy.length - 1, 'more service')})` : '';
  return (worst.phase === 'Failed' ? stalled : reconciling)(
    worst.reason ?? '',
    `${worst.name}: ${worst.message}${others}`,
  );
}

async function destroy(context: Context, { group, ownNamespace }: Observation): Promise<Result> {
  const { objects, resource, now } = context;
  const since = resource.metadata.deletionTimestamp ?? '';
  const wait = (health: Health): Result => ({
    phase: 'Deleting',
    health,
    status: resource.status,
    next: pollAfter(since, now),
  });

  if (ownNamespace) {
    const isPatient = now - Math.max(Date.parse(since), context.resumedAt) < OPERATOR_PATIENCE_SECONDS * 1000;
    const custom = objects
      .surplus()
      .find(({ type }) => group.spec.mode === 'Operator' && type.apiVersion.includes('.'));
    const { type, live } = custom && isPatient ? custom : { type: Namespaces, live: ownNamespace };
    await objects.delete(type, live);
    return wait(waitingToGo('Deleting', [nameOf(live)]));
  }
  const left = await objects.prune();
  const shared = group.spec.projectNamespace ? await syncShared(context, group) : undefined;
  if (shared?.busyWith) return wait(waitingFor(shared.busyWith));
  return left.length > 0 ? wait(waitingToGo('Deleting', left.map(nameOf))) : { forget: true };
}
