// How long a group waits, and what it says meanwhile.
import { type Health, reconciling, secondsSince } from '../../../kit/index.ts';

const FASTEST_POLL_SECONDS = 1;
const SLOWEST_POLL_SECONDS = 60;

/** Quickly while a change is young, and ever more slowly while it stays stuck. */
export const pollAfter = (since: string, now: number): number =>
  Math.min(SLOWEST_POLL_SECONDS, Math.max(FASTEST_POLL_SECONDS, Math.round(secondsSince(since, now) / 3)));

export const waitingForLock = (holder: string): Health =>
  reconciling('WaitingForNamespace', `${holder} is changing the shared Services`);

export const waitingToGo = (reason: string, names: string[]): Health =>
  reconciling(reason, `waiting for ${names.join(', ')} to go`);

export const waitingToLetGo = (reason: string, names: string[]): Health =>
  reconciling(reason, `waiting for ${names.join(', ')} to let go of the claims`);
