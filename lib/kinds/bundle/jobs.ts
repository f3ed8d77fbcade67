// A Job runs once for each content, even if it is deleted after it has finished.
import { hashOf, isRecord, type KubeObject, type Live } from '../../kit/index.ts';
import { type AnyObject, identityOf } from './contents.ts';
import { condition } from './health.ts';
import type { Bundle, Status } from './schema.ts';
import { JOB, typeName } from './types.ts';

const RUN_ANNOTATION = 'lullplane.io/run';

const specOf = ({ spec }: AnyObject) => (isRecord(spec) ? spec : {});

/** Without the fields that only steer a run. */
function runOf(job: AnyObject): string {
  const steering = { ttlSecondsAfterFinished: undefined, suspend: undefined, parallelism: undefined };
  return hashOf([identityOf(job), { ...specOf(job), ...steering }], 10);
}

/** A Job that was adopted has no mark, and is taken for this run. */
const isAnotherRun = (live: KubeObject, job: AnyObject): boolean =>
  (live.metadata.annotations?.[RUN_ANNOTATION] ?? runOf(job)) !== runOf(job);

/** `completed` and `failed` say how a Job ended that is gone, and stays so. */
export function planJob(
  { metadata, status }: Bundle,
  job: AnyObject,
  live: Live | undefined,
): 'apply' | 'replace' | 'completed' | 'failed' {
  const run = runOf(job);
  const [failedAt, failedUid = ''] = status.failedJobs?.[run] ?? [];
  const isRetried = failedAt !== undefined && failedAt < (metadata.retries ?? 0);
  if (live && (isAnotherRun(live, job) || (isRetried && live.metadata.uid.startsWith(failedUid)))) return 'replace';
  if (live && !live.metadata.deletionTimestamp) return 'apply';
  if (status.completedJobs?.includes(run)) return 'completed';
  return failedAt === undefined || isRetried ? 'apply' : 'failed';
}

export const isRunning = (live: Live): boolean =>
  typeName(live) === JOB && !['Complete', 'Failed', 'Suspended'].some((type) => condition(live, type, 'True'));

/** How the listed Jobs have ended. `live` is an object as it is listed, if the cluster has it so. */
export function endsOf(
  { metadata, status }: Bundle,
  results: { object: AnyObject; live?: Live }[],
): Pick<Status, 'completedJobs' | 'failedJobs'> {
  const ends: ReturnType<typeof endsOf> = { completedJobs: [], failedJobs: {} };
  for (const { object, live } of results.filter((each) => typeName(each.object) === JOB)) {
    const run = runOf(object);
    const stored = status.failedJobs?.[run];
    if (status.completedJobs?.includes(run) || (live && condition(live, 'Complete', 'True')))
      ends.completedJobs.push(run);
    else if (live && condition(live, 'Failed', 'True'))
      ends.failedJobs[run] = [metadata.retries ?? 0, live.metadata.uid.slice(0, 8)];
    else if (stored && !live) ends.failedJobs[run] = stored;
  }
  return ends;
}

/** Its time to live is held back until its completion is stored, or it could vanish unseen and be run again. */
export function jobToApply({ status: { completedJobs = [] } }: Bundle, job: AnyObject): AnyObject {
  const run = runOf(job);
  return {
    ...job,
    metadata: { ...job.metadata, annotations: { ...job.metadata.annotations, [RUN_ANNOTATION]: run } },
    spec: { ...specOf(job), ...(!completedJobs.includes(run) && { ttlSecondsAfterFinished: undefined }) },
  };
}
