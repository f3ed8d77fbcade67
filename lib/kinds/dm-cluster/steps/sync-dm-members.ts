import type { V1StatefulSet } from '@kubernetes/client-node';
import {
  ClusterPaused,
  ClusterUnreachable,
  ConfigMaps,
  defineStep,
  NetworkPolicies,
  reconciling,
  type Rendered,
  Services,
  stalled,
  StatefulSets,
  timestamp,
} from '../../../kit/index.ts';
import type { Action } from '../decide/types.ts';
import { dmCluster } from '../definition.ts';
import { phaseOfCluster } from '../health.ts';
import { type ObservedComponent, setView } from '../observed.ts';
import type { ComponentPlan } from '../plan/component.ts';
import type { LiveSet } from '../render/stateful-set.ts';
import { perform } from './act.ts';
import { applyOrAdopt } from './adopt.ts';
import { cleanUp } from './clean-up.ts';
import { type DmMaster, Refused } from './dm-master.ts';
import { type Context, type DmReport, look, surplusOf } from './look.ts';

/** Before any of these the status is stored, which also proves that no command has changed the spec meanwhile. */
const IRREVERSIBLE = new Set<Action['do']>([
  'grant',
  'removeMaster',
  'removeWorker',
  'deleteClaim',
  'deleteSet',
  'expandClaim',
]);
const REFUSED_SECONDS = 5;

/** Looks again, makes one move, and runs again until there is none to make. */
export const syncDmMembers = defineStep(dmCluster, 'sync-dm-members', async (context) => {
  if (context.resource.metadata.deletionTimestamp) return cleanUp(context);
  const { result, work } = await look(context);
  if (!work) return result;

  const { plan, observed, dmMaster, hasDecided } = work;
  const status = { ...result.status, ...plan.status };
  const report: DmReport = {
    ...result,
    phase: phaseOfCluster(plan.status, result.health, context.resource.status.phase),
    status,
  };
  for (const { reason, message } of plan.components.flatMap(({ notes }) => notes)) context.record(reason, message);
  const actions = plan.components.flatMap((component) => [...component.actions, ...component.upkeep]);
  if (hasDecided || actions.some((action) => IRREVERSIBLE.has(action.do))) await context.save(report);

  const errors: unknown[] = [];
  const done = new Set<Action['do']>();
  for (const component of plan.components)
    errors.push(...(await carryOut(context, dmMaster, component, observed.components[component.component], done)));
  if (done.has('cancelEviction')) status.master = { ...status.master, evicted: undefined };

  const error = errors.find((candidate) => !(candidate instanceof Refused));
  if (error) return { ...report, error };
  const [refusal] = errors as Refused[];
  if (!refusal) return { ...report, status: { ...status, lastChangeTime: timestamp(context.now) }, next: 1 };
  const isNameless = actions.some((action) => action.do === 'removeMaster' && !action.member.name);
  const health = isNameless
    ? stalled('NamelessMember', refusal.message)
    : reconciling('DMMasterRefused', refusal.message);
  return { ...report, health, next: REFUSED_SECONDS };
});

/** Returns the errors, so that a Service or volume that cannot be written never holds up a failover. */
async function carryOut(
  context: Context,
  dmMaster: DmMaster,
  plan: ComponentPlan,
  { live, slots }: ObservedComponent,
  done: Set<Action['do']>,
) {
  const errors: unknown[] = [];
  const attempt = async (work: () => Promise<unknown>) => {
    try {
      await work();
    } catch (error) {
      if (error instanceof ClusterUnreachable || error instanceof ClusterPaused) throw error;
      errors.push(error);
    }
  };
  const performAll = async (actions: Action[]) => {
    for (const action of actions) {
      // Nothing builds on what dm-master was asked before the next look has seen it done.
      await perform(context, dmMaster, action, live).then(
        () => done.add(action.do),
        (error: unknown) => {
          if (!(error instanceof Refused)) throw error;
          errors.push(error);
        },
      );
    }
  };

  const { networkPolicy } = plan;
  if (networkPolicy) await attempt(() => applyOrAdopt(context, NetworkPolicies, networkPolicy));
  for (const service of plan.services) await attempt(() => applyOrAdopt(context, Services, service));
  // New pods would be open to everyone, or could not find each other. Running ones need their StatefulSet back.
  if (!live && errors.length > 0 && !slots.some(({ pod }) => pod?.running)) return errors;
  await attempt(async () => {
    await performAll(plan.actions);
    for (const map of plan.configMaps) await applyOrAdopt(context, ConfigMaps, map);
    if (plan.statefulSet) await writeSet(context, plan.statefulSet, live);
    for (const surplus of surplusOf(context.objects, plan)) await context.objects.delete(surplus.type, surplus.live);
  });
  await attempt(() => performAll(plan.upkeep));
  return errors;
}

async function writeSet(context: Context, set: Rendered<V1StatefulSet>, live: LiveSet | undefined): Promise<void> {
  const [name, from, to] = [set.metadata.name, live && setView(live).replicas, set.spec?.replicas];
  const [reason, message] = live
    ? ['Scaled', `scaled ${name} from ${from} to ${to}`]
    : ['StatefulSetCreated', `created ${name}, with replicas: ${to}`];
  if (from !== to) await context.announce(reason, message);
  await applyOrAdopt(context, StatefulSets, set);
  if (from !== to) context.record(reason, message);
}
