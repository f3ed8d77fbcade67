// What the spec no longer asks for, but must not be pruned yet; and Jobs that must go before their successors come.
import { ConfigMaps, Jobs, type Live, Pods, Secrets, ServiceAccounts } from '../../../kit/index.ts';
import { appOf, type Group } from '../group.ts';
import { appOfObject, unfinishedPredecessors, WAITING } from '../holds.ts';
import { inputId, inputsOf } from '../inputs.ts';
import { endOfJob, RETRIES_ANNOTATION, runOf } from '../jobs.ts';
import type { Trouble } from '../pod-records.ts';
import { auditedDeletion } from './audit.ts';
import { type Context, podQuery } from './observe.ts';

type Holds = ReadonlyMap<string, Trouble>;

/** A service that waits keeps all that it has. Its old pods may also call a removed service, so that stays as well. */
export function isHeld(group: Group, holds: Holds, live: Live): boolean {
  const app = appOfObject(live);
  return holds.has(app) || (holds.size > 0 && !group.spec.services.some((service) => appOf(group, service) === app));
}

/** The old pods of a rollout still read their files and Secrets, and sign in with their account. */
export async function keepWhatPodsUse({ kube, objects }: Context, group: Group): Promise<void> {
  const usable = new Set<unknown>([ConfigMaps, Secrets, ServiceAccounts]);
  const unwanted = objects.surplus().filter(({ type }) => usable.has(type));
  if (unwanted.length === 0) return;
  const query = { ...podQuery(group, true), fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed' };
  const used = await kube.listAs(Pods, query, ({ metadata, spec }) =>
    metadata.deletionTimestamp
      ? []
      : [...inputsOf([spec]).map(inputId), `${ServiceAccounts.kind}/${spec?.serviceAccountName}`],
  );
  const ids = new Set(used.flat());
  for (const { type, live } of unwanted)
    if (ids.has(`${type.kind}/${live.metadata.name}`)) objects.keep(type, live.metadata);
}

/**
 * Deletes a failed Job that is to be retried, and an outdated one that never got to run. One that is running may be in the
 * middle of a migration, and is left to end. Returns those that have yet to go.
 */
export async function clearJobs(context: Context, group: Group, holds: Holds): Promise<Live[]> {
  const due = group.spec.services.filter(
    ({ name, workload }) => workload === 'Job' && holds.get(name)?.reason !== WAITING,
  );
  const retried = due
    .flatMap((service) => group.found.seen.find(Jobs, runOf(group, service).name) ?? [])
    .filter(
      (job) =>
        endOfJob(job)?.type === 'Failed' && Number(job.metadata.annotations?.[RETRIES_ANNOTATION]) < group.retries,
    );
  const outdated = due.flatMap((service) => unfinishedPredecessors(group, service));
  const query = { ...podQuery(group, true), fieldSelector: 'status.phase=Running' };
  const ownerOf = ({ metadata }: Live) => metadata.ownerReferences?.[0]?.uid;
  const running = outdated.length > 0 ? await context.kube.listAs(Pods, query, ownerOf) : [];
  const doomed = [...retried, ...outdated.filter(({ metadata }) => !running.includes(metadata.uid))].map((live) => ({
    live,
  }));
  await auditedDeletion(context, doomed, async () => {
    for (const { live } of doomed) await context.objects.delete(Jobs, live, { propagationPolicy: 'Foreground' });
  });
  return doomed.map(({ live }) => live);
}
