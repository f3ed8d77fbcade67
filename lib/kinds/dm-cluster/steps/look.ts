// What both steps begin with: observe, plan, and say how things stand. Nothing here writes to the cluster.
import { randomUUID } from 'node:crypto';
import {
  canonicalJson,
  ClusterPaused,
  ConfigMaps,
  type Health,
  isTrue,
  type KubeObject,
  NetworkPolicies,
  type Objects,
  type ObjectType,
  reconciling,
  type Report,
  secondsSince,
  Services,
  stalled,
  StatefulSets,
  type StepContext,
  type StepResult,
} from '../../../kit/index.ts';
import { assess } from '../assess.ts';
import type { dmCluster } from '../definition.ts';
import { healthOf, heldByUser, phaseOfCluster } from '../health.ts';
import { COMPONENTS } from '../names.ts';
import type { Observed } from '../observed.ts';
import { type ComponentPlan, heldByDeleteSlots } from '../plan/component.ts';
import { type Plan, plan } from '../plan/plan.ts';
import type { Status } from '../status.ts';
import { DmMaster } from './dm-master.ts';
import { observe } from './observe.ts';

export type Context = StepContext<typeof dmCluster>;
export type DmReport = Report<typeof dmCluster>;
export type Result = StepResult<typeof dmCluster>;

export interface Look {
  /** What to return if nothing is done. It holds what was seen, but nothing that was decided. */
  result: DmReport & { next: number | 'resync' };
  /** Present if something must change, and may. */
  work?: { plan: Plan; observed: Observed; dmMaster: DmMaster; hasDecided: boolean };
}

const MAX_POLL_SECONDS = 30;

export async function look(context: Context): Promise<Look> {
  const { resource, objects, cluster, now, resumedAt } = context;
  const { spec, status: before } = resource;
  const dmMaster = new DmMaster(context);
  const observed = await observe(context, dmMaster);
  if (observed.conflict) {
    const status = { ...before, changesDue: false };
    return { result: { phase: before.phase, health: stalled('Conflict', observed.conflict), status, next: 'resync' } };
  }

  const assessed = assess(resource, observed, now);
  const [formerLeader, leader] = [before.master?.leader?.name, assessed.master.leader?.name];
  if (formerLeader && leader && formerLeader !== leader)
    context.record('LeaderChanged', `${leader} leads, in place of ${formerLeader}`);
  const situation = {
    resource,
    observed,
    assessed,
    settings: cluster.settings,
    now,
    resumedAt,
    freshUid: randomUUID(),
    policyViolation: (set: KubeObject) => objects.policyViolation(StatefulSets, set),
  };
  const planned = plan(situation);
  const { master, worker } = planned.status;
  const seen = {
    ...planned.status,
    master: { ...master, ...decisionsIn(assessed).master, phase: undecidedPhase(master, assessed.master) },
    worker: worker && { ...worker, ...decisionsIn(assessed).worker, phase: undecidedPhase(worker, assessed.worker) },
  };
  const hasDecided = canonicalJson(seen) !== canonicalJson(planned.status);
  const hasWork = hasDecided || planned.components.some((component) => isPending(objects, component));
  const mayWork = hasWork && !spec.paused && !cluster.spec.paused;

  let health = healthOf(spec, observed, planned);
  // Repairing drift does not take a working cluster out of Ready; a change that was asked for does.
  const staysReady = isTrue(before, 'Ready') && before.observedGeneration === resource.metadata.generation;
  if (hasWork && cluster.spec.paused) health = heldByUser('ClusterPaused', new ClusterPaused(cluster.name).message);
  else if (hasWork && spec.paused) health = heldByUser('Paused', `spec.paused holds changes back; ${health.message}`);
  else if (hasWork && health.state === 'ready' && !staysReady) health = reconciling('Applying', 'applying the spec');

  const unsupported = COMPONENTS.map((component) => heldByDeleteSlots(situation, component)).find(Boolean);
  const result = {
    phase: phaseOfCluster(seen, health, before.phase),
    health,
    conditions: unsupported ? [{ type: 'ScaleInHeld', status: 'True' as const, ...unsupported }] : [],
    status: { ...seen, changesDue: mayWork, lastChangeTime: before.lastChangeTime },
    next: mayWork ? 0 : pollAfter(health, before.lastChangeTime ?? resource.metadata.creationTimestamp, now),
  };
  return { result, work: mayWork ? { plan: planned, observed, dmMaster, hasDecided } : undefined };
}

function decisionsIn({ master, worker }: Pick<Required<Status>, 'master' | 'worker'>) {
  return {
    master: { failureMembers: master.failureMembers, evicted: master.evicted, recreating: master.recreating },
    worker: { failureMembers: worker.failureMembers, failoverUID: worker.failoverUID, recreating: worker.recreating },
  };
}

/** Suspending is a decision; the other phases are observed. */
function undecidedPhase<Phase>(planned: { phase: Phase }, assessed: { phase: Phase }): Phase {
  return planned.phase === 'Suspend' ? assessed.phase : planned.phase;
}

export function objectsIn({
  networkPolicy,
  services,
  configMaps,
  statefulSet,
}: Pick<ComponentPlan, 'networkPolicy' | 'services' | 'configMaps' | 'statefulSet'>) {
  const typed = (type: ObjectType<unknown>, list: KubeObject[]) => list.map((object) => ({ type, object }));
  return [
    ...typed(NetworkPolicies, networkPolicy ? [networkPolicy] : []),
    ...typed(Services, services),
    ...typed(ConfigMaps, configMaps),
    ...typed(StatefulSets, statefulSet ? [statefulSet] : []),
  ];
}

/** Our objects of this component that the plan has no use for. */
export function surplusOf(objects: Objects, component: ComponentPlan) {
  for (const { type, object } of objectsIn(component)) objects.keep(type, object.metadata);
  return objects
    .surplus()
    .filter(({ live }) => live.metadata.labels?.['app.kubernetes.io/component'] === component.component)
    .filter(({ type }) => component.removed || (component.prunesMaps && type === ConfigMaps))
    .filter(({ type }) => type !== NetworkPolicies || component.vacated)
    .filter(({ live }) => !live.metadata.deletionTimestamp);
}

const isPending = (objects: Objects, component: ComponentPlan) =>
  component.actions.length + component.upkeep.length + surplusOf(objects, component).length > 0 ||
  objectsIn(component).some(({ type, object }) => objects.needsApply(type, object));

/** Soon after a change, and less often the longer nothing has moved. */
function pollAfter({ state, patienceSeconds }: Health, lastChangeTime: string, now: number): number | 'resync' {
  if (state !== 'reconciling' || patienceSeconds === Infinity) return 'resync';
  return Math.min(MAX_POLL_SECONDS, Math.max(1, secondsSince(lastChangeTime, now) / 2));
}
