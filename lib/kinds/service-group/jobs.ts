// A service that runs once for each change to it. Each change is a Job of another name. Pure.
import type { V1Job } from '@kubernetes/client-node';
import { hashOf, Jobs, type Live } from '../../kit/index.ts';
import { type Group, RESTART_ANNOTATION, workloadName } from './group.ts';
import type { Service, Status } from './schema.ts';

export const JOB_SUFFIX_LENGTH = 8;
/** How often the group had been retried when the Job was made. */
export const RETRIES_ANNOTATION = 'lullplane.io/retries';

export const endOfJob = (job: Live<V1Job> | undefined) =>
  job?.status?.conditions?.find(({ type, status }) => status === 'True' && (type === 'Complete' || type === 'Failed'));

/** The newest first. */
export const jobsOf = ({ found }: Group, { name }: Service): Live<V1Job>[] =>
  found.seen
    .all(Jobs)
    .filter(({ metadata }) => metadata.labels?.app === name)
    .toSorted(
      (a, b) => Date.parse(b.metadata.creationTimestamp ?? '') - Date.parse(a.metadata.creationTimestamp ?? ''),
    );

/** Only what the user wrote counts, so neither an upgrade, a setting nor a rotated Secret runs a Job again. */
export function runOf(group: Group, service: Service): Status['completedJobs'][string] {
  const [latest] = jobsOf(group, service);
  const last = latest
    ? latest.spec?.template.metadata?.annotations?.[RESTART_ANNOTATION]
    : group.found.completedJobs[service.name]?.restartId;
  const restartId = service.restartId ?? last;
  const suffix = hashOf([{ ...service, restartId }, group.spec.defaults?.podPatch], JOB_SUFFIX_LENGTH);
  return { name: `${workloadName(group, service)}-${suffix}`, restartId };
}

/** The stored runs that still count. Going back to one after another has begun is a change like any other. */
export function standingRuns({ found }: Group, stored: Status['completedJobs'] = {}): Status['completedJobs'] {
  const isSuperseded = (service: string, name: string) =>
    found.seen.all(Jobs).some(({ metadata }) => metadata.labels?.app === service && metadata.name !== name);
  return Object.fromEntries(Object.entries(stored).filter(([service, { name }]) => !isSuperseded(service, name)));
}

export function hasCompleted(group: Group, service: Service): boolean {
  const { seen, completedJobs } = group.found;
  const { name } = runOf(group, service);
  return completedJobs[service.name]?.name === name || endOfJob(seen.find(Jobs, name))?.type === 'Complete';
}

export function completedJobsOf(group: Group): Status['completedJobs'] | undefined {
  const runs = group.spec.services.flatMap((service) => {
    if (service.workload !== 'Job') return [];
    const run = hasCompleted(group, service) ? runOf(group, service) : group.found.completedJobs[service.name];
    return run ? [[service.name, run] as const] : [];
  });
  return runs.length > 0 ? Object.fromEntries(runs) : undefined;
}
