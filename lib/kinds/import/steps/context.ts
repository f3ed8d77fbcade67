import {
  PersistentVolumeClaims,
  secondsSince,
  type StepContext,
  type StepResult,
  type Surroundings,
  timestamp,
} from '../../../kit/index.ts';
import type { dataImport } from '../definition.ts';
import { formatSeconds } from '../display.ts';
import { DETAILS } from '../ledger.ts';
import { ending, underWay } from '../reports.ts';
import type { Status } from '../status.ts';
import type { Refusal } from '../survey.ts';

export type Here = Surroundings<typeof dataImport>;
export type Context = StepContext<typeof dataImport>;
export type Result = StepResult<typeof dataImport>;

const MAX_PAUSE_SECONDS = 30;

/** Looks often at what has just begun, and less often the longer it takes. */
export const pauseAfter = (seconds: number): number =>
  Math.min(MAX_PAUSE_SECONDS, Math.max(1, Math.floor(seconds / 4)));

/** Time in which the cluster was unreachable or paused is held against nobody. */
export const secondsWaited = ({ now, resumedAt }: Context, since: string): number =>
  Math.min(secondsSince(since, now), (now - resumedAt) / 1000);

export async function hasVolume({ objects, resource }: Here): Promise<boolean> {
  const claims = await objects.observe(PersistentVolumeClaims, resource.metadata.namespace);
  return claims.some(({ metadata }) => !metadata.deletionTimestamp);
}

/** Ends an attempt that has no pod to tell of. */
export async function fail(context: Context, status: Status, refusal: Refusal): Promise<Result> {
  await context.details.put([[DETAILS.evidence, { error: refusal.cause }]]);
  return ending(context.resource, status, { phase: 'Failed', ...refusal }, context.now);
}

export interface Wait extends Refusal {
  /** Waits with the same subject share one deadline. */
  for: string;
  limitSeconds: number;
  /** The reason shown until the limit is reached. */
  meanwhile: string;
}

/** Reports the wait, which has a bound of its own; or, once it has gone on for too long, hands its cause to `giveUp`. */
export async function wait(context: Context, status: Status, what: Wait, giveUp = fail): Promise<Result> {
  const { reason, cause, limitSeconds } = what;
  const waiting = status.waiting?.for === what.for ? status.waiting : { for: what.for, since: timestamp(context.now) };
  const waited = secondsWaited(context, waiting.since);
  if (waited >= limitSeconds)
    return giveUp(context, status, { reason, cause: `gave up after ${formatSeconds(limitSeconds)}: ${cause}` });
  return {
    ...underWay({ ...status, waiting }, what.meanwhile, cause, Infinity),
    next: Math.min(pauseAfter(waited), limitSeconds - waited),
  };
}
