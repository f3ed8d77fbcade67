// From each image's result to the job's report, whichever backend pulled. Pure.
import {
  type Health,
  jsonBytes,
  plural,
  ready,
  reconciling,
  type Resource,
  secondsSince,
  stalled,
  timestamp,
} from '../../kit/index.ts';
import { revisionOf } from './revision.ts';
import type { FailedImage, Spec, Status } from './schema.ts';

export interface ImageResult {
  active: boolean;
  completed: boolean;
  failure?: FailedImage;
  /** How many nodes Kruise pulls it onto, once it has begun. */
  nodes?: number;
}

export interface Summary {
  phase: 'Running' | 'Succeeded' | 'Failed';
  health: Health;
  status: Partial<Status>;
  result?: Record<string, unknown>;
  next: number | 'resync' | 'done';
}

type Job = Resource<Spec, Status>;

const FAILURE_LIST_BYTES = 60_000;
/** Allowed for Kruise to hand a pull to a node, and to hear back. */
const KRUISE_RESPONSE_SECONDS = 600;

/** `own`: the backend's fields of the status. */
export function summarise(
  { metadata, spec, status: before }: Job,
  results: ImageResult[],
  now: number,
  own: Partial<Status>,
): Summary {
  const failures = results.flatMap(({ failure }) => failure ?? []);
  const startTime = before.startTime ?? timestamp(now);
  const counts = {
    desired: results.length,
    active: results.filter(({ active }) => active).length,
    completed: results.filter(({ completed }) => completed).length,
    succeeded: results.filter(({ completed, failure }) => completed && !failure).length,
  };
  const status = {
    ...own,
    ...counts,
    startTime,
    revision: revisionOf(spec),
    retried: metadata.retries,
    failedImageStatuses: asManyAsFit(failures),
  };

  if (counts.completed < counts.desired) {
    const health = pulling(spec, results, own.backend);
    // Young work is polled often, and old work less.
    const age = before.revision === status.revision ? secondsSince(before.lastCreateTime ?? startTime, now) : 0;
    return { phase: 'Running', health, status, next: Math.min(30, Math.max(1, age / 10)) };
  }
  const health = verdict(counts.desired, failures);
  if (spec.completionPolicy.type === 'Never') return { phase: 'Running', health, status, next: 'resync' };
  return {
    phase: failures.length > 0 ? 'Failed' : 'Succeeded',
    health,
    status: { ...status, completionTime: timestamp(now) },
    result: { images: counts.desired, succeeded: counts.succeeded, seconds: Math.round(secondsSince(startTime, now)) },
    next: spec.completionPolicy.ttlSecondsAfterFinished ?? 'done',
  };
}

/** The counts change only when an image is done everywhere, which on many nodes takes long. */
function pulling({ parallelism, pullPolicy }: Spec, results: ImageResult[], backend?: Status['backend']): Health {
  if (parallelism === 0) return reconciling('Paused', 'parallelism is 0', Infinity);
  const open = results.filter(({ completed }) => !completed);
  const progress = `${results.length - open.length} of ${plural(results.length, 'image')} done`;
  // Every attempt of a pod is timed out by us.
  if (backend === 'pods') return reconciling('Pulling', progress, Infinity);
  const turns = open.reduce((sum, { nodes = 0 }) => sum + Math.ceil(nodes / parallelism), 0);
  if (turns === 0) return reconciling('Pulling', `${progress}; waiting for Kruise to start the rest`);
  const turnSeconds = pullPolicy.timeoutSeconds * (pullPolicy.backoffLimit + 1) + KRUISE_RESPONSE_SECONDS;
  return reconciling('Pulling', progress, turns * turnSeconds);
}

/** After a failed write a job is not finished, whatever its counts say: a frozen one would never try again. */
export function unfinished({ health, status }: Summary, error: unknown) {
  return { phase: 'Running', health, status: { ...status, completionTime: undefined }, error };
}

/** Whether the pulls that have failed are to start again, with a new deadline. */
export const isRetryDue = ({ metadata, status }: Job): boolean => (metadata.retries ?? 0) > (status.retried ?? 0);

/** A finished job stays as it is until it is retried, or its images or template change. Nothing for one that is not frozen. */
export function frozen(job: Job, now: number): Summary | 'expired' | undefined {
  const { spec, status } = job;
  if (!status.completionTime || status.revision !== revisionOf(spec) || isRetryDue(job)) return undefined;
  const ttl = spec.completionPolicy.ttlSecondsAfterFinished;
  const left = ttl === undefined ? undefined : ttl - secondsSince(status.completionTime, now);
  if (left !== undefined && left <= 0) return 'expired';
  const { desired = 0, succeeded = 0, failedImageStatuses = [] } = status;
  const health = verdict(desired, failedImageStatuses, desired - succeeded);
  return { phase: succeeded < desired ? 'Failed' : 'Succeeded', health, status, next: left ?? 'done' };
}

function verdict(desired: number, failures: FailedImage[], failed = failures.length): Health {
  const [first] = failures;
  if (!first) return ready('Pulled', `${plural(desired, 'image')} pulled`);
  return stalled(first.reason, `${failed} of ${plural(desired, 'image')} not pulled; ${first.name}: ${first.message}`);
}

function asManyAsFit(failures: FailedImage[]): FailedImage[] {
  let bytes = 0;
  return failures.filter((failure) => (bytes += jsonBytes(failure)) <= FAILURE_LIST_BYTES);
}
