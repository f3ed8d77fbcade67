import { timestamp } from '../../../kit/index.ts';
import { decide } from '../decide/planner.ts';
import { desiredReplicas, phaseOf } from '../decide/replicas.ts';
import { withFailedBefore } from '../decide/rollout.ts';
import { type Action, majorityOf, type Member, memberAt, type Note } from '../decide/types.ts';
import { FORCE_UPGRADE, FOUND_ON, MASTER, ordinalIn, PEER_PORT, peerService, podName, setName } from '../names.ts';
import { setView } from '../observed.ts';
import { schemeOf } from '../render/start-script.ts';
import { isOnDelete, renderStatefulSet } from '../render/stateful-set.ts';
import type { Failures, MasterStatus } from '../status.ts';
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
  withUpkeep,
} from './component.ts';
import { markDataSubDir, misplacedData, suspectDataSubDir } from './data-directory.ts';

/** Longer than any election, so that a force-upgrade annotation that was left behind does no harm during one. */
const SILENCE_MS = 120_000;

/** `maySuspend` is false while the workers have yet to stop. */
export function planMasters(situation: Situation, maySuspend: boolean): [ComponentPlan, MasterStatus] {
  const { resource, observed, assessed, now } = situation;
  const { name: cluster, annotations = {} } = resource.metadata;
  const part = partOf(resource, MASTER, resource.spec.master);
  const { live, slots } = observed.components[MASTER];
  const status = assessed.master;
  const { network, configMaps, choice } = renderPart(part, observed);
  const desiredWith = (failures: Failures) => desiredReplicas(part.own.replicas, failures);
  const phaseWith = (failures: Failures) =>
    live
      ? phaseOf({ set: setView(live, isOnDelete(part)), slots }, desiredWith(failures), 'Scale', choice.changed)
      : 'Normal';

  if ((maySuspend || status.phase === 'Suspend') && isSuspended(part, situation, phaseWith(status.failureMembers))) {
    const cleared = {
      members: {},
      silentSince: undefined,
      leader: undefined,
      namelessMembers: {},
      unjoinedMembers: {},
      evicted: undefined,
    };
    return [suspend(part, situation), { ...status, ...(!live && cleared), phase: 'Suspend' }];
  }
  if (!live || live.metadata.deletionTimestamp)
    return [create(part, situation, desiredWith(status.failureMembers)), { ...status, phase: 'Normal' }];

  const set = setView(live, isOnDelete(part));
  const masters = withFailedBefore({
    voting: true,
    failedBefore: status.failedBefore,
    set,
    slots,
    members: membersOf(situation),
    leader: status.leader?.name,
    now,
  });
  const adopted = inheritedFailures(
    part,
    situation,
    (slot) => (masters.members ? memberAt(masters, slot)?.healthy : slot.pod?.ready) ?? false,
  ).map((name): [string, Failures[string]] => [
    name,
    { podName: name, memberDeleted: true, createdAt: timestamp(now) },
  ]);
  const founder = podName(cluster, MASTER, 0);
  const misplaced = misplacedData(situation);
  const loss = dataLoss(situation);
  const isSilent = status.silentSince !== undefined && now - seenSince(situation, status.silentSince) >= SILENCE_MS;
  const held = heldByDeleteSlots(situation, MASTER);
  const quorum = {
    evicted: status.evicted,
    bootstrapped: assessed.bootstrapped,
    knownOrdinals: Object.keys(status.members).flatMap((name) => ordinalIn(name, setName(cluster, MASTER)) ?? []),
    forced: annotations[FORCE_UPGRADE] === 'true' && isSilent,
    mayFound: !observed.membership.blocked && !misplaced && (!assessed.bootstrapped || loss.foundAgain),
    foundingFlag: `--initial-cluster=${founder}=${schemeOf(part.spec)}://${founder}.${peerService(cluster, MASTER)}:${PEER_PORT}`,
    joiningFlag: `--join=${Object.values(status.members)
      .map(({ clientURL }) => clientURL)
      .join(',')}`,
    grantedAt: Object.fromEntries(
      Object.values(status.unjoinedMembers)
        .filter(({ grantedAt }) => grantedAt)
        .map((unjoined) => [unjoined.podName, seenSince(situation, unjoined.grantedAt, status.syncedSince)]),
    ),
  };
  const { failures, evicted, replicas, strategy, ...decision } = decide(masters, {
    policy: policyOf(situation, part.own),
    failures: Object.keys(status.failureMembers).length > 0 ? status.failureMembers : Object.fromEntries(adopted),
    templateChanged: choice.changed,
    holdScaleIn: held !== undefined,
    quorum,
  });

  const phase = phaseWith(failures);
  const plan = withUpkeep(
    {
      ...emptyPlan(MASTER),
      ...decision,
      actions: [...(loss.actions ?? []), ...decision.actions],
      blocked: misplaced ?? loss.blocked ?? decision.blocked ?? (desiredWith(failures) < replicas ? held : undefined),
      ...network,
      upkeep: markDataSubDir(situation, masters),
      suspicion: suspectDataSubDir(situation),
      configMaps,
      statefulSet: renderStatefulSet(part, { ...choice, replicas, strategy }, live),
    },
    part,
    situation,
    phase === 'Normal' && replicas === masters.set.replicas,
  );
  return [
    plan,
    {
      ...status,
      phase,
      failedBefore: masters.failedBefore,
      failureMembers: failures,
      evicted,
      recreating: isRecreating(plan),
    },
  ];
}

function membersOf(situation: Situation): Member[] | undefined {
  const { resource, observed, assessed } = situation;
  const { synced, syncedSince, members, namelessMembers } = assessed.master;
  if (!synced) return undefined;
  const ordinalOf = (name: string) => ordinalIn(name, setName(resource.metadata.name, MASTER));
  return [
    ...Object.values(members).map(({ id, name, health, lastTransitionTime }) => {
      const ordinal = ordinalOf(name);
      // A master that is being stopped still answers, but cannot be counted on.
      const isStopping = observed.components[MASTER].slots[ordinal ?? -1]?.pod?.terminating;
      const since = health && isStopping ? situation.now : seenSince(situation, lastTransitionTime, syncedSince);
      return { id, name, ordinal, healthy: health && !isStopping, since };
    }),
    ...Object.entries(namelessMembers).map(([id, { peerURL, createdAt }]) => ({
      id,
      name: '',
      ordinal: ordinalOf(URL.parse(peerURL)?.hostname.split('.')[0] ?? ''),
      healthy: false,
      since: seenSince(situation, createdAt, syncedSince),
    })),
  ];
}

/**
 * A new cluster is founded only on the claim that the user names by its UID, and only once, so the request cannot
 * outlast the occasion; and only while no known member has its volume and no master answers.
 */
function dataLoss({ resource, observed, assessed }: Situation): {
  foundAgain: boolean;
  blocked?: Note;
  actions?: Action[];
} {
  const { slots } = observed.components[MASTER];
  const { synced, members } = assessed.master;
  const [first] = slots;
  const usable = first?.claim?.founded === false ? first.claim.uid : undefined;
  const isRequested = first && usable !== undefined && resource.metadata.annotations?.[FOUND_ON] === usable;
  if (synced) return { foundAgain: false, actions: isRequested ? [{ do: 'markFounded', slot: first }] : [] };
  const known = Object.values(members);
  const lost = known.filter(({ pvcUID }) => pvcUID && !slots.some(({ claim }) => claim?.uid === pvcUID));
  const isAllLost = lost.length === known.length && !observed.membership.answered;
  if (isAllLost && isRequested) return { foundAgain: true };
  if (lost.length === 0 || known.length - lost.length >= majorityOf(known.length)) return { foundAgain: false };

  const remedy = isAllLost
    ? `annotate the resource ${FOUND_ON}: "${usable ?? '<UID of a new first claim>'}"`
    : "delete the other masters' claims and pods";
  const names = lost.map(({ name }) => name).join(', ');
  const message = `the volumes of ${names} are lost, and the quorum with them; to start again with an empty cluster, ${remedy}`;
  return { foundAgain: false, blocked: { reason: 'QuorumLost', message } };
}
