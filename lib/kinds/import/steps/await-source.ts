import { secondsSince, timestamp } from '../../../kit/index.ts';
import { formatSeconds } from '../display.ts';
import { listingHash, quietSecondsOf, whyUnfinished } from '../late-source.ts';
import { underWay } from '../reports.ts';
import type { Status } from '../status.ts';
import type { Refusal } from '../survey.ts';
import { type Context, type Result, secondsWaited } from './context.ts';

/** With `waitForSourceSeconds`: a wait, or why it is given up. Nothing once the listing can be believed. */
export function awaitSource(context: Context, status: Status, refusal?: Refusal): Result | Refusal | undefined {
  const { resource, now } = context;
  const limit = resource.spec.waitForSourceSeconds;
  if (!limit) return undefined;
  const hash = listingHash(status.precheck ?? {});
  const before = status.sourceWait ?? { since: timestamp(now), hash, sameSince: timestamp(now) };
  const sourceWait = before.hash === hash ? before : { ...before, hash, sameSince: timestamp(now) };
  const quiet = quietSecondsOf(limit);
  const unfinished = whyUnfinished(refusal, status.precheck);
  if (!unfinished && secondsSince(sourceWait.sameSince, now) >= quiet) return undefined;

  const { reason, cause } = unfinished ?? {
    reason: 'DumpUnfinished',
    cause: `the dump has yet to stay unchanged for ${formatSeconds(quiet)}`,
  };
  // A dump that arrives in time is given the time to prove whole.
  const left = limit + (unfinished ? 0 : 2 * quiet) - secondsWaited(context, sourceWait.since);
  if (left <= 0) return { reason, cause: `gave up after ${formatSeconds(limit)}: ${cause}` };
  const waiting = { ...status, sourceWait, precheck: undefined, listing: undefined };
  return { ...underWay(waiting, 'WaitingForSource', cause, Infinity), next: Math.min(quiet, left) };
}
