// When a step that got through runs next, and what a watch has to do with that.
import type { Resource } from '../../api/resource.ts';
import type { Health } from '../../kit/health.ts';
import type { KindDefinition } from '../../kit/kind.ts';
import { Nodes } from '../../kube/builtin.ts';
import type { Objects } from '../../kube/objects.ts';
import { EVERY_OBJECT, type Scope } from '../../store/watch.ts';
import type { Lease, Release } from '../schedule.ts';
import type { ClusterResource } from '../stored-cluster.ts';
import { contestOf, fightsAfter } from './fights.ts';
import { stateNeeds } from './needs.ts';

export const ORDINARY_SECONDS = 300;
const WATCHED_SECONDS = 3600;

interface Looked {
  kind: KindDefinition;
  /** With the status that is about to be stored. */
  resource: Resource;
  cluster: ClusterResource;
  lease: Lease;
  objects: Objects;
  /** Others' Secrets and ConfigMaps that the step read by name. */
  followed: Scope[];
}

/** `contest` says who keeps changing what. */
export async function paceAfter(
  { next, health }: { next: number | 'resync' | 'done'; health: Health },
  { kind, resource, cluster, lease, objects, followed }: Looked,
): Promise<Pick<Release, 'afterSeconds' | 'watched'> & { contest?: string }> {
  const { spec, status } = cluster;
  const ordinary = spec.resyncSeconds ?? kind.resyncSeconds ?? ORDINARY_SECONDS;
  const asked = typeof next === 'number' ? Math.max(0, next) : { resync: ordinary, done: undefined }[next];
  if (!spec.watch || !status.watch || kind.registry) return { afterSeconds: asked, watched: { needs: lease.needs } };

  const now = Date.now();
  const isWatchable = kind.isWatchable?.(resource) ?? false;
  const scopes = [
    ...objects.places.map(({ type: { apiVersion, plural }, namespace }) => ({ apiVersion, plural, namespace })),
    ...(isWatchable ? followed : []),
    ...(kind.followsNodes?.(resource)
      ? [{ apiVersion: Nodes.apiVersion, plural: Nodes.plural, name: EVERY_OBJECT }]
      : []),
  ];
  const { isCovered, needs } = await stateNeeds(lease.pk, next === 'done' ? [] : scopes, status.watch, lease.needs);
  const fights = fightsAfter(lease.fights, objects.reverted, now, ordinary);
  const contest = contestOf(fights);
  const watched = { needs, fights: fights.length > 0 ? fights : undefined };
  if (contest) {
    const quietUntil = contest.at + ordinary * 1000;
    const afterSeconds = asked && (contest.at === now ? Math.max(asked, ordinary) : asked);
    return { afterSeconds, watched: { ...watched, quietUntil }, contest: contest.what };
  }
  const isHourly =
    next === 'resync' && health.state === 'ready' && isWatchable && isCovered && spec.resyncSeconds === undefined;
  return { afterSeconds: isHourly ? Math.max(ordinary, WATCHED_SECONDS) : asked, watched };
}
