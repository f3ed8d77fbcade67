// Keeps a watcher on every shard that has clusters. A watcher never starts another.
import pMap from 'p-map';
import { clusterRef, keyOf } from '../../api/resource.ts';
import { WATCH_FUNCTION } from '../../api/stack.ts';
import { groupBy } from '../../api/values.ts';
import { isBeating, LAPSE_MS, type MemberItem, type ShardItem, watchKeys } from '../../store/watch.ts';
import { sendTo, table } from '../backend.ts';
import { wake } from '../schedule.ts';
import type { WatchMessage } from './watcher.ts';

/** More than the time between two sweeps. */
const HANDOVER_MS = 90_000;

/** Starts a watcher if the shard has none, or one that has died or is about to end. */
export async function keepWatched(shard: number, lease: ShardItem | undefined): Promise<void> {
  const now = Date.now();
  const isAlive = lease && (isBeating(lease, now) || now - lease.takenAt < LAPSE_MS);
  if (isAlive && lease.endsAt - now > HANDOVER_MS) return;
  await sendTo(WATCH_FUNCTION, `shard-${shard}`, { shard, replaces: lease?.owner } satisfies WatchMessage);
}

export async function readRegistry(): Promise<{
  members: MemberItem[];
  leaseOf: (shard: number) => ShardItem | undefined;
}> {
  const items = await table().below<MemberItem | ShardItem>(watchKeys.registry());
  const leases = new Map(items.flatMap((item) => ('owner' in item ? [[item.sk, item]] : [])));
  return {
    members: items.filter((item) => 'cluster' in item),
    leaseOf: (shard) => leases.get(watchKeys.shard(shard).sk),
  };
}

export async function superviseWatchers(): Promise<void> {
  const { members, leaseOf } = await readRegistry();
  await pMap(
    groupBy(members, ({ shard }) => shard),
    async ([shard, own]) => {
      await keepWatched(shard, leaseOf(shard));
      // Each then sees that its resources can no longer rely on the watch.
      if (!isBeating(leaseOf(shard), Date.now()))
        await Promise.all(own.map(({ cluster }) => wake(keyOf(clusterRef(cluster)))));
    },
    { concurrency: 4 },
  );
}
