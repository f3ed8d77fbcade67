// Jobs that must go before their successors can come.
import type { V1Job, V1Pod } from '@kubernetes/client-node';
import { canonicalJson, CronJobs, Jobs, type Live, Pods } from '../../../kit/index.ts';
import type { Group } from '../group.ts';
import { unfinishedPredecessors, WAITING } from '../holds.ts';
import { endOfJob, RETRIES_ANNOTATION, runOf } from '../jobs.ts';
import { auditedDeletion } from './audit.ts';
import type { Holds } from './leftovers.ts';
import { type Context, podQuery } from './observe.ts';

/** A pod is Pending while its init containers run. A sidecar among them does no work of its own. */
const isAtWork = ({ spec, status }: Live<V1Pod>) =>
  status?.phase === 'Running' ||
  (status?.initContainerStatuses ?? []).some(
    ({ name, state }) => state?.running && !spec?.initContainers?.find((each) => each.name === name)?.restartPolicy,
  );

/**
 * Deletes a failed Job that is to be retried, and an outdated one that never got to run. One that is running may be in the
 * middle of a migration, and is left to end. Returns those that have yet to go.
 */
export async function clearJobs(context: Context, group: Group, holds: Holds): Promise<Live[]> {
  const { kube, objects } = context;
  const due = group.spec.services.filter(
    ({ name, workload }) => workload === 'Job' && holds.get(name)?.reason !== WAITING,
  );
  const asked = due
    .flatMap((service) => group.found.seen.find(Jobs, runOf(group, service).name) ?? [])
    .filter(({ metadata }) => Number(metadata.annotations?.[RETRIES_ANNOTATION]) < group.retries);
  // The retry was not for these, and must not run them again if they fail later.
  for (const { metadata } of asked.filter((job) => !endOfJob(job)))
    await kube.patch(Jobs, metadata, {
      metadata: { uid: metadata.uid, annotations: { [RETRIES_ANNOTATION]: String(group.retries) } },
    });

  const outdated = [
    ...due.flatMap((service) => unfinishedPredecessors(group, service)),
    ...(await outdatedRuns(context, group)),
  ];
  const busyJobOf = (pod: Live<V1Pod>) => isAtWork(pod) && pod.metadata.ownerReferences?.[0]?.uid;
  const busy = outdated.length > 0 ? await kube.listAs(Pods, podQuery(group, true), busyJobOf) : [];
  const doomed = [
    ...asked.filter((job) => endOfJob(job)?.type === 'Failed'),
    ...outdated.filter(({ metadata }) => !busy.includes(metadata.uid)),
  ].map((live) => ({ live }));
  await auditedDeletion(context, doomed, async () => {
    for (const { live } of doomed) await objects.delete(Jobs, live, { propagationPolicy: 'Foreground' });
  });
  return doomed.map(({ live }) => live);
}

/** Of the CronJobs. One that cannot start never ends, and would keep every later run from starting. */
async function outdatedRuns({ kube }: Context, { found, namespace }: Group): Promise<Live<V1Job>[]> {
  const crons = found.seen.all(CronJobs).filter(({ status }) => status?.active?.length);
  const jobs = crons.length > 0 ? await kube.list(Jobs, { namespace }) : [];
  return crons.flatMap(({ spec, status }) =>
    jobs.filter(
      (job) =>
        !endOfJob(job) &&
        status?.active?.some(({ uid }) => uid === job.metadata.uid) &&
        canonicalJson(job.spec?.template.spec) !== canonicalJson(spec?.jobTemplate.spec?.template.spec),
    ),
  );
}
