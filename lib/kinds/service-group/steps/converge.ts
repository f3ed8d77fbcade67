// One ordered apply, then the prune. The first refusal ends it, and nothing is pruned.
import { type Health, type Live, Namespaces, Services, Stall } from '../../../kit/index.ts';
import { type Group, type Piece, wantsMutualTls } from '../group.ts';
import { appOfObject, holdsOf } from '../holds.ts';
import { shareOf } from '../sharing.ts';
import type { Applier } from './apply.ts';
import { auditedDeletion } from './audit.ts';
import { overruledServices } from './autoscalers.ts';
import { clearJobs } from './clear-jobs.ts';
import { claimsNamedIn, discard, mounts, secureData, stopWriters, unusedData } from './data.ts';
import type { OwnCondition } from './inspect.ts';
import { isHeld, keepWhatPodsUse } from './leftovers.ts';
import { waitingForNamespace } from './namespace.ts';
import { type Context, desire, ISTIO_ABSENT, type Observation, withoutIstio } from './observe.ts';
import { nameOf } from './ownership.ts';
import { waitingForLock, waitingToGo, waitingToLetGo } from './pace.ts';
import { syncShared } from './share.ts';

export interface Convergence {
  /** Why the objects are not yet all as rendered. */
  waiting?: Health;
  conditions: OwnCondition[];
  error?: unknown;
}

export const CONVERGENCE_CONDITIONS = new Set(['PortConflict', 'MeshUnavailable', 'Autoscaled']);

const raised = (type: string, reason: string, messages: string[]): OwnCondition[] =>
  messages.length > 0 ? [{ type, status: 'True', reason, message: messages.join('; ') }] : [];

function meshConditions({ spec, namespace, found: { istioChoice } }: Group, hasIstio?: boolean): OwnCondition[] {
  if (hasIstio === false)
    return raised('MeshUnavailable', 'IstioAbsent', [`${ISTIO_ABSENT}, so no traffic policy applies`]);
  return spec.serviceMesh && istioChoice?.startsWith('istio-injection=')
    ? raised('MeshUnavailable', 'InjectionDisabled', [
        `${namespace} is labelled ${istioChoice}, which serviceMesh leaves`,
      ])
    : [];
}

export async function converge(context: Context, observation: Observation, applier: Applier): Promise<Convergence> {
  const { objects } = context;
  const { group, seen } = observation;
  const { pieces, hasIstio } = await desire(context, observation);
  const conditions = [
    ...meshConditions(group, hasIstio),
    ...raised('Autoscaled', 'ForeignAutoscaler', overruledServices(group)),
  ];

  const terminating = await applier.namespace(observation);
  if (terminating) return { conditions, waiting: waitingForNamespace('Terminating', terminating) };
  observation.ownNamespace ??= seen.find(Namespaces, group.namespace);
  for (const { type, object } of pieces) objects.keep(type, object.metadata);
  const changing = pieces.filter((piece) => applier.wouldChange(piece)).map(({ object }) => appOfObject(object));
  const holds = (observation.holds = holdsOf(group, new Set(changing)));
  const due = pieces.filter(({ object }) => !holds.has(appOfObject(object)));
  // A service that changes its kind of workload keeps its claims, and a new service can name those of a removed one.
  const mounted = claimsNamedIn(due.map(({ object }) => object.spec));
  const losesClaim = (live: Live) => mounted.some((claim) => mounts(live, claim));
  for (const { type, live } of objects.surplus())
    if (isHeld(group, holds, live) && !losesClaim(live)) objects.keep(type, live.metadata);

  const unsafe = await secureData(context, observation);
  if (unsafe.length > 0) return { conditions, waiting: waitingToLetGo('Terminating', unsafe.map(nameOf)) };
  const isReplaced = (live: Live) =>
    due.some(({ object }) => appOfObject(object) === appOfObject(live)) || losesClaim(live);
  const replaced = group.spec.mode === 'Stateless' ? await stopWriters(context, isReplaced) : [];
  if (replaced.length > 0) return { conditions, waiting: waitingToGo('Terminating', replaced.map(nameOf)) };
  await applier.dropAuthentications();

  const shareText = (object: Piece['object'] | undefined) => JSON.stringify(object && shareOf(object));
  const joining = due.filter(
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

  for (const piece of due) if (!joining.includes(piece)) await applier.apply(piece);
  await keepWhatPodsUse(context, group);
  const unused = unusedData(context, observation, pieces).filter(({ live }) => !isHeld(group, holds, live));
  const pruned = [
    ...(await clearJobs(context, group, holds)),
    ...(await stopWriters(context)),
    ...(await auditedDeletion(context, objects.surplus(), () => objects.prune())),
    ...(await discard(context, unused)),
  ];

  if (isShared && pruned.length > 0) shared = await syncShared(context, group);
  if (shared?.busyWith !== undefined) return { conditions, waiting: waitingForLock(shared.busyWith) };
  conditions.push(...raised('PortConflict', 'OlderGroupWins', shared?.portConflicts ?? []));
  const unprotected = hasIstio === false && group.spec.services.find(wantsMutualTls);
  if (unprotected) return { conditions, error: withoutIstio(unprotected) };
  if (shared?.plainText.length)
    return { conditions, error: new Stall('MutualTlsUnavailable', shared.plainText.join('; ')) };
  const leaving = [...(applier.done.get('terminating') ?? []), ...pruned.map(nameOf)];
  return { conditions, waiting: leaving.length > 0 ? waitingToGo('Terminating', leaving) : undefined };
}
