// When each resource is next due, and who holds its lease. Every condition here is needed: see docs/architecture.md.
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { hashOf } from '../api/hash.ts';
import { retentionDays } from '../api/limits.ts';
import { refOf } from '../api/resource.ts';
import {
  DUE_SHARDS,
  expiryAfter,
  FORMAT,
  itemKeys,
  type Progress,
  type ScheduleItem,
  type Trouble,
} from '../store/items.ts';
import { sendTo, table } from './backend.ts';

/** Only a wake-up: the table is the truth. */
export const StepMessage = z.object({ key: z.string().min(1), ticket: z.string().min(1) });
export type StepMessage = z.infer<typeof StepMessage>;

export type Lease = ScheduleItem & { leaseOwner: string; leaseUntil: number };

export interface Release {
  step: string;
  /** Absent when nothing is left to do. */
  afterSeconds?: number;
  /** The step looked at the cluster and succeeded. */
  reconciled?: boolean;
  /** Keeps the count of attempts, so that the next failure backs off further. */
  failed?: boolean;
  gone?: boolean;
  fault?: string;
  /** Announcements that no stored status covers yet. */
  announced?: string;
  /** Stored only if the step has `reconciled`. */
  progress?: Progress;
  listedUid?: string;
  /** Left as it is when absent. */
  watched?: Pick<ScheduleItem, 'needs' | 'fights' | 'quietUntil'>;
  deferrals?: number;
  /** Left as it is when absent. */
  trouble?: Trouble | 'none';
}

/** SQS delays no longer; the sweep sends what is due later. */
const MAX_DELAY_SECONDS = 900;
/** Lambda's own loop detection is off, so the engine slows a step that keeps asking to run at once. */
const BURST_LIMIT = 25;
const BURST_PAUSE_SECONDS = 2;

const NO_LIVE_LEASE = 'attribute_not_exists(#leaseUntil) OR #leaseUntil < :now';

const due = (key: string, dueAt: number | undefined) => ({
  dueAt,
  dueShard: dueAt === undefined ? undefined : Number.parseInt(hashOf(key, 4), 16) % DUE_SHARDS,
});

const notify = ({ pk: key, ticket, step }: ScheduleItem, delaySeconds = 0) =>
  sendTo(step, refOf(key).cluster, { key, ticket } satisfies StepMessage, delaySeconds);

/** Makes a resource due now. Without `step` it keeps the one it has, and an unknown resource is left alone. */
export async function wake(key: string, step?: string): Promise<void> {
  const item = await table().update<ScheduleItem>(itemKeys.schedule(key), {
    set: { format: FORMAT, ...due(key, Date.now()), ...(step && { step, asked: true }), ttl: undefined },
    compute: { ticket: 'if_not_exists(#ticket, :ticket)' },
    add: { wakes: 1 },
    when: step ? undefined : 'attribute_exists(#step)',
    values: { ticket: randomUUID() },
  });
  if (item) await notify(item);
}

/**
 * A watcher's wake-up, for a change that it saw at `seenAt`. A step that began later has seen the change itself.
 * It leaves alone a resource that backs off, is contested, has nothing left to do or is due sooner.
 */
export async function stir(key: string, seenAt: number, delaySeconds = 0): Promise<void> {
  const now = Date.now();
  const dueAt = now + delaySeconds * 1000;
  const item = await table().update<ScheduleItem>(itemKeys.schedule(key), {
    set: { dueAt, stirred: true },
    when: [
      'attribute_exists(#dueAt)',
      '(attribute_not_exists(#startedAt) OR #startedAt <= :seenAt)',
      '(attribute_not_exists(#quietUntil) OR #quietUntil <= :now)',
      '(attribute_exists(#leaseUntil) OR (#dueAt > :dueAt AND attribute_not_exists(#attempts)))',
    ].join(' AND '),
    values: { seenAt, now, dueAt },
  });
  if (item && (item.leaseUntil ?? 0) < now) await notify(item, delaySeconds);
}

/** Nothing if the message is outdated or another step is running. */
export async function acquire({ key, ticket }: StepMessage, leaseUntil: number): Promise<Lease | undefined> {
  const leaseOwner = randomUUID();
  return table().update<Lease>(itemKeys.schedule(key), {
    set: { leaseOwner, leaseUntil, startedAt: Date.now(), stirred: undefined },
    // Counted here, because a step that crashes never releases.
    add: { attempts: 1, unreleased: 1 },
    when: `#ticket = :ticket AND (${NO_LIVE_LEASE} OR #leaseOwner = :leaseOwner)`,
    values: { ticket, leaseOwner, now: Date.now() },
  });
}

export async function storeAnnounced(lease: Lease, announced: string): Promise<void> {
  const values = { owner: lease.leaseOwner };
  await table().update<ScheduleItem>(lease, { set: { announced }, when: '#leaseOwner = :owner', values, quiet: true });
}

export async function release(
  lease: Lease,
  {
    step,
    afterSeconds,
    reconciled,
    failed,
    gone,
    fault,
    announced,
    progress,
    listedUid,
    watched,
    deferrals,
    trouble,
  }: Release,
): Promise<void> {
  const now = Date.now();
  const burst = afterSeconds === 0 ? (lease.burst ?? 0) + 1 : 0;
  const write = (delay: number | undefined, when: string, more: Partial<ScheduleItem> = {}) =>
    table().update<ScheduleItem>(lease, {
      set: {
        ticket: randomUUID(),
        step,
        ...due(lease.pk, delay === undefined ? undefined : now + delay * 1000),
        leaseOwner: undefined,
        leaseUntil: undefined,
        ...(!failed && { attempts: undefined }),
        unreleased: undefined,
        announced,
        burst,
        sweeps: undefined,
        overdueSince: undefined,
        ...(reconciled && { reconciledAt: now, progress }),
        listedUid,
        ...(watched && { needs: undefined, fights: undefined, quietUntil: undefined, ...watched }),
        deferrals,
        fault,
        ...((trouble ?? gone) && { listKey: trouble === 'none' ? undefined : trouble }),
        ttl: undefined,
        ...more,
      },
      when,
      values: { owner: lease.leaseOwner, wakes: lease.wakes },
    });

  const delay = burst > BURST_LIMIT ? BURST_PAUSE_SECONDS : afterSeconds && Math.ceil(afterSeconds);
  const heedsWatcher = !failed && delay !== undefined && (watched?.quietUntil ?? 0) <= now;
  const unstirred = heedsWatcher ? ' AND attribute_not_exists(#stirred)' : '';
  const released = await write(delay, `#leaseOwner = :owner AND #wakes = :wakes${unstirred}`, {
    ...(reconciled && { asked: undefined }),
    ...(gone && { ttl: expiryAfter(retentionDays.tombstone) }),
  });
  if (released) {
    if (delay !== undefined && delay <= MAX_DELAY_SECONDS) await notify(released, delay);
    return;
  }
  // A wake-up arrived during the step, and its message was dropped at the lease.
  const woken = await write(0, '#leaseOwner = :owner');
  if (woken) await notify(woken);
}

/** Sends an overdue resource's ticket again. The push doubles each time, or a backlog would multiply. */
export async function resend(
  { pk: key, sweeps = 0 }: Pick<ScheduleItem, 'pk' | 'sweeps'>,
  dueBefore: number,
): Promise<boolean> {
  const now = Date.now();
  const item = await table().update<ScheduleItem>(itemKeys.schedule(key), {
    set: { dueAt: now + Math.min(60 * 2 ** sweeps, MAX_DELAY_SECONDS) * 1000 },
    compute: { overdueSince: 'if_not_exists(#overdueSince, #dueAt)' },
    add: { sweeps: 1 },
    when: `#dueAt <= :dueBefore AND (${NO_LIVE_LEASE})`,
    values: { dueBefore, now },
  });
  if (item) await notify(item);
  return item !== undefined;
}
