import pMap from 'p-map';
import { DUE_INDEX, DUE_SHARDS, type ScheduleItem, STALE_AFTER_SECONDS, TROUBLE } from '../store/items.ts';
import { table } from './backend.ts';
import { resend } from './schedule.ts';
import { count, logger } from './telemetry.ts';
import { superviseWatchers } from './watch/supervise.ts';

/** A message that is only a little late is probably still on its way. */
const GRACE_MS = 20_000;
const RESERVE_MS = 10_000;

/** Wakes whatever is overdue: lost messages, crashed steps, and waits too long for SQS. Counts what is in trouble. */
export async function sweep(remainingMs: () => number): Promise<void> {
  const now = Date.now();
  const dueBefore = now - GRACE_MS;
  let overdue = 0;
  const failures: unknown[] = [];

  const sweepShard = async (shard: number) => {
    const due = table().query<ScheduleItem>(
      '#dueShard = :shard AND #dueAt <= :dueBefore',
      { shard, dueBefore },
      { index: DUE_INDEX },
    );
    const visit = async (item: ScheduleItem) => {
      if (now - (item.overdueSince ?? item.dueAt ?? now) > STALE_AFTER_SECONDS * 1000) overdue += 1;
      if (remainingMs() < RESERVE_MS) return;
      await resend(item, dueBefore).catch((error: unknown) => {
        logger.error('cannot wake an overdue resource', { resource: item.pk, error });
        failures.push(error);
      });
    };
    await pMap(due, visit, { concurrency: 10 });
  };
  await Promise.all([
    superviseWatchers().catch((error: unknown) => failures.push(error)),
    ...Array.from({ length: DUE_SHARDS }, (_, shard) => sweepShard(shard)),
  ]);

  // Sent even when zero: the alarm takes silence for a sweep that no longer runs.
  count('OverdueResources', overdue);
  count('StalledResources', (await table().listKeys(TROUBLE.stalled)).length);
  count('FailedResources', (await table().listKeys(TROUBLE.failed)).length);
  if (failures.length > 0)
    throw new AggregateError(failures, `${failures.length} overdue resources or watchers could not be woken`);
}
