import { timestamp } from '../../../kit/index.ts';
import { decide } from '../decide/planner.ts';
import { desiredReplicas, phaseOf } from '../decide/replicas.ts';
import { withFailedBefore } from '../decide/rollout.ts';
import { majorityOf, type Member } from '../decide/types.ts';
import { deregister } from '../decide/workers.ts';
import { MASTER, ordinalIn, setName, WORKER } from '../names.ts';
import { setView } from '../observed.ts';
import { isOnDelete, liveTemplate, renderStatefulSet } from '../render/stateful-set.ts';
import type { Failures, WorkerStatus } from '../status.ts';
import {
  type ComponentPlan,
  create,
  emptyPlan,
  heldByDeleteSlots,
  inheritedFailures,
  isRecreating,
  isSuspended,
  partOf,
  policyOf,
  renderPart,
  seenSince,
  type Situation,
  suspend,
  volumeUpkeep,
  withUpkeep,
} from './component.ts';

const WAITING_FOR_MASTERS = 'the workers wait for a majority of the masters';

export function planWorkers(situation: Situation): [ComponentPlan, WorkerStatus | undefined] {
  const { resource, observed, assessed, now, freshUid } = situation;
  const { live, slots } = observed.components[WORKER];
  const status = assessed.worker;
  const given = resource.spec.worker;
  const mayChange = mastersAreUp(situation);
  const members = mayChange ? workersOf(situation) : undefined;
  if (!given && (!live || live.metadata.deletionTimestamp || setView(live).replicas === 0))
    return remove(situation, members);

  // Without spec.worker, what exists is scaled in as it is.
  const own = given ?? { replicas: 0, maxFailoverCount: 0, baseImage: '', storageSize: '0' };
  const part = partOf(resource, WORKER, own);
  const { network, configMaps, choice } = renderPart(part, observed);
  const templateChanged = given !== undefined && choice.changed;
  const phaseWith = (failures: Failures) =>
    live
      ? phaseOf(
          { set: setView(live, isOnDelete(part)), slots },
          desiredReplicas(own.replicas, failures),
          'Upgrade',
          templateChanged,
        )
      : 'Normal';

  if (isSuspended(part, situation, phaseWith(status.failureMembers))) {
    const cleared = { members: {}, synced: false, syncedSince: undefined };
    return [suspend(part, situation), { ...status, ...(!live && cleared), phase: 'Suspend' }];
  }
  if (!live || live.metadata.deletionTimestamp) {
    const plan =
      mayChange || status.recreating
        ? create(part, situation, desiredReplicas(own.replicas, status.failureMembers))
        : { ...emptyPlan(WORKER), waiting: WAITING_FOR_MASTERS };
    return [plan, { ...status, phase: 'Normal' }];
  }

  const adopted = inheritedFailures(
    part,
    situation,
    ({ name }) => (status.members[name]?.stage ?? 'offline') !== 'offline',
  );
  const set = setView(live, isOnDelete(part));
  const workers = withFailedBefore({ voting: false, set, slots, members, now, failedBefore: status.failedBefore });
  const held = heldByDeleteSlots(situation, WORKER);
  const {
    failures: failureMembers,
    evicted: _evicted,
    replicas,
    strategy,
    ...decision
  } = decide(workers, {
    policy: policyOf(situation, own),
    failures:
      Object.keys(status.failureMembers).length > 0
        ? status.failureMembers
        : Object.fromEntries(adopted.map((podName) => [podName, { podName, createdAt: timestamp(now) }])),
    templateChanged: templateChanged && mayChange,
    recover:
      given?.recoverFailover === true ||
      (status.failoverUID !== undefined && given?.failover?.recoverByUID === status.failoverUID),
    holdScaleIn: held !== undefined,
  });
  const failoverUID = Object.keys(failureMembers).length > 0 ? (status.failoverUID ?? freshUid) : undefined;
  const template = !given || (choice.changed && !mayChange) ? liveTemplate(live) : choice;
  const phase = phaseWith(failureMembers);
  const changes = {
    ...emptyPlan(WORKER),
    ...decision,
    ...(!mayChange && { waiting: WAITING_FOR_MASTERS }),
    blocked: decision.blocked ?? (desiredReplicas(own.replicas, failureMembers) < replicas ? held : undefined),
    ...network,
    configMaps: given ? configMaps : [],
    statefulSet: renderStatefulSet(part, { ...template, replicas, strategy }, live),
  };
  const plan = given ? withUpkeep(changes, part, situation, phase === 'Normal' && mayChange) : changes;
  return [
    plan,
    {
      ...status,
      phase,
      failedBefore: workers.failedBefore,
      failureMembers,
      failoverUID,
      recreating: isRecreating(plan),
    },
  ];
}

/** Once the spec has no workers and none is left to scale in. */
function remove(situation: Situation, members: Member[] | undefined): [ComponentPlan, WorkerStatus | undefined] {
  const { live, slots } = situation.observed.components[WORKER];
  // Workers of a StatefulSet that we never had are not ours to touch.
  if (!live && !situation.resource.status.worker) return [emptyPlan(WORKER), undefined];
  const status = situation.assessed.worker;
  const leftovers = slots.filter(({ pod }) => pod && !pod.terminating && !live && status.recreating);
  const plan: ComponentPlan = {
    ...emptyPlan(WORKER),
    removed: true,
    vacated: !slots.some(({ pod }) => pod),
    actions: [
      ...leftovers.map((slot) => ({ do: 'deletePod' as const, slot, why: 'the spec has no workers' })),
      ...deregister({ members, slots }, 0),
    ],
    upkeep: volumeUpkeep(situation, WORKER, 0),
  };
  const isGone = !live && !slots.some(({ pod }) => pod) && members?.length === 0 && plan.upkeep.length === 0;
  return [plan, isGone ? undefined : { ...status, phase: 'Scale', failureMembers: {}, failoverUID: undefined }];
}

function mastersAreUp({ resource, observed, assessed: { master } }: Situation): boolean {
  const needed = majorityOf(resource.spec.master.replicas);
  const healthy = Object.values(master.members).filter(({ health }) => health).length;
  const ready = observed.components[MASTER].slots.filter(({ pod }) => pod?.ready).length;
  return master.synced && master.phase !== 'Suspend' && healthy >= needed && ready >= needed;
}

function workersOf(situation: Situation): Member[] | undefined {
  const { synced, syncedSince, members } = situation.assessed.worker;
  if (!synced) return undefined;
  return Object.values(members).map(({ name, stage, lastTransitionTime }) => ({
    id: name,
    name,
    ordinal: ordinalIn(name, setName(situation.resource.metadata.name, WORKER)) ?? 0,
    healthy: stage !== 'offline',
    since: seenSince(situation, lastTransitionTime, syncedSince),
  }));
}
