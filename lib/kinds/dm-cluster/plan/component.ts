// What masters and workers have in common: their objects, creation, suspension and storage.
import type { V1NetworkPolicy, V1Service, V1StatefulSet } from '@kubernetes/client-node';
import type { Rendered } from '../../../kit/index.ts';
import type { Assessment } from '../assess.ts';
import { initialReplicas } from '../decide/replicas.ts';
import { expandVolumes, keepVolumes } from '../decide/storage.ts';
import type { Action, Decision, FailoverPolicy, Note, Slot } from '../decide/types.ts';
import { type Component, deleteSlotsKey, FIELD, MASTER } from '../names.ts';
import { type Observed, setView } from '../observed.ts';
import { type ConfigMap, renderConfigMaps } from '../render/config-maps.ts';
import { renderNetworkPolicy } from '../render/network-policy.ts';
import { configMapOf, inherited, type Part, renderTemplate } from '../render/pod-template.ts';
import { renderServices } from '../render/services.ts';
import { chooseTemplate, needsRecreation, renderStatefulSet } from '../render/stateful-set.ts';
import type { ComponentSpec, Settings } from '../schema.ts';
import type { DmCluster, Phase } from '../status.ts';
import { deleteSlots } from '../validate.ts';

export interface Situation {
  resource: DmCluster;
  observed: Observed;
  assessed: Assessment;
  settings: Settings;
  now: number;
  resumedAt: number;
  freshUid: string;
  /** What the Cluster's podPolicy has against a StatefulSet. */
  policyViolation(set: Rendered<V1StatefulSet>): string | undefined;
}

export interface ComponentPlan extends Decision {
  component: Component;
  networkPolicy?: Rendered<V1NetworkPolicy>;
  services: Rendered<V1Service>[];
  /** These and the StatefulSet are written after `actions`, and only if those succeed. */
  configMaps: ConfigMap[];
  statefulSet?: Rendered<V1StatefulSet>;
  /** Whether ConfigMaps that are not listed above may go. */
  prunesMaps: boolean;
  /** Nothing of the component is to remain. */
  removed?: boolean;
  /** It has no pod left that its NetworkPolicy would protect. */
  vacated?: boolean;
  /** Care of the volumes, which nothing else waits for. */
  upkeep: Action[];
  resizing?: string;
  /** Why no master may be answering. */
  suspicion?: string;
  notes: Note[];
}

export const emptyPlan = (component: Component): ComponentPlan => ({
  component,
  services: [],
  configMaps: [],
  prunesMaps: false,
  actions: [],
  upkeep: [],
  notes: [],
});

export function partOf({ metadata, spec }: DmCluster, component: Component, own: ComponentSpec): Part {
  const { name: cluster, namespace = 'default', uid } = metadata;
  return { cluster, namespace, uid, component, spec, own };
}

export function renderPart(part: Part, observed: Pick<Observed, 'components' | 'peers'>) {
  const { live, isOurs, mounted } = observed.components[part.component];
  const configMaps = renderConfigMaps(part, mounted);
  const choice = chooseTemplate(renderTemplate(part, configMaps[0].metadata.name), live, isOurs);
  return { network: renderNetwork(part, observed), configMaps, choice };
}

const renderNetwork = (part: Part, { peers }: Pick<Observed, 'peers'>) => ({
  networkPolicy: renderNetworkPolicy(part, peers),
  services: renderServices(part),
});

export const policyOf = ({ settings }: Situation, { replicas, maxFailoverCount }: ComponentSpec): FailoverPolicy => ({
  replicas,
  maxCount: settings.autoFailover ? maxFailoverCount : 0,
  afterMs: settings.failoverSeconds * 1000,
});

/** Time during which nobody looked never counts against a member. */
export const seenSince = ({ resumedAt }: Situation, ...times: (string | undefined)[]): number =>
  Math.max(resumedAt, ...times.map((time) => (time ? Date.parse(time) : 0)));

export const wantsSuspension = (part: Part): boolean => inherited(part, 'suspendAction')?.suspendStatefulSet === true;

/** Suspension starts only from rest, and then goes on whatever the phase would be. */
export function isSuspended(part: Part, { observed, assessed }: Situation, phase: Phase): boolean {
  const { live, isOurs, slots } = observed.components[part.component];
  const status = assessed[FIELD[part.component]];
  if (!wantsSuspension(part)) return false;
  // Pods without a StatefulSet need one again, to be stopped with it.
  if (!live) return !slots.some(({ pod }) => pod && !pod.terminating);
  return isOurs && !status.recreating && (status.phase === 'Suspend' || phase === 'Normal');
}

export function suspend(part: Part, { observed }: Situation): ComponentPlan {
  const { live } = observed.components[part.component];
  return {
    ...emptyPlan(part.component),
    ...renderNetwork(part, observed),
    actions: live && !live.metadata.deletionTimestamp ? [{ do: 'deleteSet', keepPods: false }] : [],
  };
}

/** For a StatefulSet that is absent or on its way out. */
export function create(part: Part, { observed }: Situation, desired: number): ComponentPlan {
  const { live, slots } = observed.components[part.component];
  const { network, configMaps, choice } = renderPart(part, observed);
  const plan = { ...emptyPlan(part.component), ...network };
  if (live) return { ...plan, waiting: `waiting for the old StatefulSet ${live.metadata.name} to go` };
  const isMaster = part.component === MASTER;
  const { replicas, actions, waiting } = initialReplicas(slots, desired, isMaster);
  if (waiting) return { ...plan, actions, waiting };
  const statefulSet = renderStatefulSet(part, { ...choice, replicas });
  return { ...plan, configMaps, statefulSet };
}

/** tidb-operator keeps its failure members in its own resource, but their extra pods show in the StatefulSet. */
export function inheritedFailures(part: Part, { observed }: Situation, isWell: (slot: Slot) => boolean): string[] {
  const { live, isOurs, slots } = observed.components[part.component];
  const { replicas, maxFailoverCount } = part.own;
  const extras = live && !isOurs ? setView(live).replicas - replicas : 0;
  return slots
    .slice(0, replicas === 0 ? 0 : replicas + extras - 1)
    .toSorted((a, b) => Number(a.ordinal >= replicas || isWell(a)) - Number(b.ordinal >= replicas || isWell(b)))
    .slice(0, Math.max(0, Math.min(extras, maxFailoverCount)))
    .map(({ name }) => name);
}

export function heldByDeleteSlots({ resource }: Situation, component: Component): Note | undefined {
  if (!deleteSlots(resource, component)?.length) return undefined;
  const message = `${deleteSlotsKey(component)} needs Advanced StatefulSet, which is not supported; nothing is scaled in until the annotation is removed`;
  return { reason: 'DeleteSlotsUnsupported', message };
}

/** Adds the care of volumes and ConfigMaps to the plan for an existing StatefulSet, and replaces that if it must. */
export function withUpkeep(plan: ComponentPlan, part: Part, situation: Situation, isAtRest: boolean): ComponentPlan {
  const { observed } = situation;
  const { live, isOurs, slots } = observed.components[part.component];
  if (!live) return plan;
  const { replicas } = setView(live);
  const expansion = expandVolumes(slots.slice(0, replicas), part.own.storageSize, observed.expandableClasses);
  const upkeep = [...plan.upkeep, ...volumeUpkeep(situation, part.component, replicas), ...expansion.actions];
  const isQuiet = isAtRest && isOurs && plan.actions.length === 0;
  const wanted = configMapOf(plan.statefulSet?.spec?.template.spec);
  const result = {
    ...plan,
    upkeep,
    resizing: expansion.waiting,
    blocked: plan.blocked ?? expansion.blocked,
    prunesMaps: isQuiet && slots.every(({ pod }) => !pod || pod.configMap === wanted),
  };
  if (!isQuiet || expansion.waiting || expansion.blocked || !needsRecreation(part, live)) return result;
  const message = plan.statefulSet && situation.policyViolation(plan.statefulSet);
  // The pods would be left without a StatefulSet.
  if (message) return { ...result, blocked: { reason: 'PodPolicyViolation', message } };
  return { ...result, statefulSet: undefined, actions: [{ do: 'deleteSet', keepPods: true }] };
}

export const volumeUpkeep = ({ resource, observed }: Situation, component: Component, replicas: number): Action[] =>
  keepVolumes(observed.components[component].slots, {
    replicas,
    reclaimPolicy: resource.spec.pvReclaimPolicy,
    reclaim: resource.spec.enablePVReclaim,
    policies: observed.reclaimPolicies,
  });

export const isRecreating = ({ actions }: ComponentPlan): true | undefined =>
  actions.some((action) => action.do === 'deleteSet' && action.keepPods) || undefined;
