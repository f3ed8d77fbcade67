// A Cluster's side of being watched: it joins a shard, and tells its resources what they may rely on.
import type { Condition } from '../../api/resource.ts';
import { groupBy } from '../../api/values.ts';
import { FORMAT, type ValueItem } from '../../store/items.ts';
import {
  CLUSTERS_PER_SHARD,
  type Coverage,
  isBeating,
  type MemberItem,
  type ShardItem,
  watchKeys,
  type WatchState,
} from '../../store/watch.ts';
import { table } from '../backend.ts';
import { hurryCluster } from '../fleet.ts';
import type { ClusterResource } from '../stored-cluster.ts';
import { keepWatched, readRegistry } from './supervise.ts';

export interface Watching {
  coverage?: Coverage;
  condition?: Omit<Condition, 'lastTransitionTime'>;
  /** The Cluster's step should run again within so many seconds. */
  within?: number;
}

type Watched = Pick<ClusterResource, 'metadata' | 'spec'>;

/** What is lost is first stored as lost, so that the resources which the next step hurries do not rely on it again. */
export async function followWatch(cluster: Watched, before: Coverage | undefined): Promise<Watching> {
  if (before?.isOwed) await hurryCluster(cluster.metadata.name);
  const now = cluster.spec.watch ? await join(cluster, before?.shard) : await leave(cluster, before);
  const isOwed = before?.covered.some((mark) => !now.coverage?.covered.includes(mark));
  return before && isOwed
    ? { ...now, coverage: { shard: before.shard, covered: [], ...now.coverage, isOwed }, within: 0 }
    : now;
}

async function leave({ metadata: { name } }: Watched, before: Coverage | undefined): Promise<Watching> {
  if (before) await table().writeAll([], [watchKeys.member(before.shard, name), watchKeys.state(name)]);
  return {};
}

async function join({ metadata: { name, generation } }: Watched, known: number | undefined): Promise<Watching> {
  const shard = known ?? (await chooseShard(name));
  const [member, lease, stored] = await table().getAll<[MemberItem, ShardItem, ValueItem]>([
    watchKeys.member(shard, name),
    watchKeys.shard(shard),
    watchKeys.state(name),
  ]);
  if (member?.generation !== generation) {
    await table().update<MemberItem>(watchKeys.member(shard, name), {
      set: { format: FORMAT, shard, cluster: name, generation },
      add: { changes: 1 },
      quiet: true,
    });
    if (!member) await keepWatched(shard, lease);
  }
  const polled = (reason: string, message: string) => ({ type: 'Watching', status: 'False' as const, reason, message });
  if (!stored || !isBeating(lease, Date.now())) {
    const condition = stored
      ? polled('WatcherDown', 'its watcher has stopped, and the sweep starts another')
      : polled('Starting', 'waiting for its watcher');
    return { coverage: { shard, covered: [] }, condition, within: 30 };
  }
  const { covered, trouble } = JSON.parse(stored.value) as WatchState;
  return {
    coverage: { shard, covered },
    condition: trouble
      ? polled(trouble.reason, trouble.message)
      : { type: 'Watching', status: 'True', reason: 'Watching', message: 'changes are seen at once' },
  };
}

/** Clusters that join at the same moment may overfill a shard by a few. */
async function chooseShard(name: string): Promise<number> {
  const { members } = await readRegistry();
  const byShard = groupBy(members, ({ shard }) => shard);
  let free = 0;
  while ((byShard.get(free)?.length ?? 0) >= CLUSTERS_PER_SHARD) free += 1;
  return members.find(({ cluster }) => cluster === name)?.shard ?? free;
}
