import { ClusterPaused, ClusterUnreachable, Stall } from '../api/errors.ts';
import { messageOf } from '../api/values.ts';
import { type Health, reconciling, stalled } from '../kit/health.ts';
import { hasStatus } from '../kube/errors.ts';
import { Parked } from './surroundings.ts';

/** After so many failures in a row, waiting no longer looks as if it will help. Attempts go on all the same. */
const STALL_AFTER_ATTEMPTS = 8;
const PARKED_WITHIN_ATTEMPTS = 5;
const MAX_BACKOFF_SECONDS = 300;
/** The Cluster wakes its resources when it recovers or changes; this is in case that dies half way. */
const PARKED_SECONDS = 600;

export interface Failure {
  health: Health;
  afterSeconds: number;
  /** The resource waits for its Cluster, and did nothing wrong. */
  interrupted: boolean;
}

const jittered = (seconds: number) => seconds * (0.5 + Math.random() / 2);

function reasonOf(error: unknown): string {
  if (hasStatus(error, 403)) return 'Forbidden';
  return hasStatus(error, 429, 500) || error instanceof ClusterUnreachable ? 'ApiServerFailing' : 'StepFailed';
}

/** What a step's error means for the resource, given the steps started since its last success. */
export function failureOf(error: unknown, attempts: number): Failure {
  const message = messageOf(error);
  const backoff = jittered(Math.min(2 ** attempts, MAX_BACKOFF_SECONDS));
  // Each of these failures woke the Cluster, which would have parked the resource if the whole cluster were silent.
  const isOneRequest =
    error instanceof ClusterUnreachable && !(error instanceof Parked) && attempts > PARKED_WITHIN_ATTEMPTS;
  if (!isOneRequest && (error instanceof ClusterUnreachable || error instanceof ClusterPaused)) {
    const isWaitingForWake = error instanceof Parked || error instanceof ClusterPaused;
    return {
      health: reconciling(error.name, message),
      afterSeconds: isWaitingForWake ? jittered(PARKED_SECONDS) : backoff,
      interrupted: true,
    };
  }
  const health =
    error instanceof Stall
      ? stalled(error.reason, message)
      : (attempts >= STALL_AFTER_ATTEMPTS ? stalled : reconciling)(reasonOf(error), message);
  return { health, afterSeconds: backoff, interrupted: false };
}
