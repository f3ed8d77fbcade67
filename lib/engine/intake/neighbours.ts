// Refusals that depend on other resources. They read the listing index, which may lag by a moment.
import type { ClusterSpec } from '../../api/cluster.ts';
import type { ScheduledRun } from '../../api/command.ts';
import type { Problem } from '../../api/problems.ts';
import { displayName, isTrue, keyOf, type Manifest, refOf, type Resource, SCHEDULE_LABEL } from '../../api/resource.ts';
import { plural } from '../../api/values.ts';
import { hostRefusal } from '../../cluster/access.ts';
import { cycleProblems } from '../../kit/cycles.ts';
import { clusterView, type KindDefinition } from '../../kit/kind.ts';
import type { Request } from '../../kit/request.ts';
import { isLive, itemKeys, type ResourceItem } from '../../store/items.ts';
import { table } from '../backend.ts';
import { readable, resourcesBelow } from '../neighbours.ts';

/** `request.manifest` is what an apply or patch would store. */
export async function problemsWithNeighbours(
  request: Request,
  sender: string,
  item: ResourceItem | undefined,
  cluster: Resource<ClusterSpec> | undefined,
): Promise<Problem[]> {
  const { command, kind, ref } = request;
  if (command.action === 'delete' && kind.registry && !command.orphan) return resourcesLeftOn(ref.cluster);
  return [
    ...(command.action === 'apply' && command.schedule && !item ? await runsPiledUp(request, command.schedule) : []),
    ...(await cyclesOf(request)),
    ...(item ? [] : await namesakesInTheWay(request)),
    // Without rules, every sender may use every namespace that a resource can be in.
    ...(cluster?.spec.access ? await hostsTaken(request, sender, item, cluster.spec) : []),
  ];
}

async function cyclesOf({ kind, ref, manifest }: Request): Promise<Problem[]> {
  if (!manifest) return [];
  return cycleProblems(kind, manifest, async (name) => {
    const item = await table().get<ResourceItem>(itemKeys.resource(keyOf({ ...ref, name })));
    return isLive(item) ? readable(kind, item)[0] : undefined;
  });
}

async function namesakesInTheWay({ kind, ref, manifest }: Request): Promise<Problem[]> {
  if (!manifest || !kind.refuseNamesake) return [];
  const keys = await table().listKeys(ref.cluster, `${ref.cluster}/${ref.kind}/`);
  const namesakes = keys.filter((key) => key !== keyOf(ref) && refOf(key).name === ref.name);
  return (await table().getAll<ResourceItem[]>(namesakes.map(itemKeys.resource)))
    .filter(isLive)
    .flatMap((item) => (item.deletedAt ? [] : readable(kind, item)))
    .flatMap((namesake) => kind.refuseNamesake?.(manifest, namesake) ?? []);
}

async function hostsTaken(
  { kind, ref, manifest }: Request,
  sender: string,
  item: ResourceItem | undefined,
  spec: ClusterSpec,
): Promise<Problem[]> {
  const view = clusterView(kind, ref.cluster, spec);
  const hostsOf = (holder: Manifest) => {
    const { hosts = [], namespaces = [] } = kind.reach?.(holder, view) ?? {};
    const namespace = namespaces[0]?.value ?? holder.metadata.namespace ?? '';
    return hosts.map(({ path, value: host }) => ({ path, host, namespace }));
  };
  if (!manifest) return [];
  const served = new Set((item ? readable(kind, item) : []).flatMap(hostsOf).map(({ host }) => host));
  const added = hostsOf(manifest).filter(({ host }) => !served.has(host));
  if (added.length === 0) return [];
  const held = (await resourcesBelow(kind, ref.cluster, `${ref.cluster}/${ref.kind}/`)).flatMap(hostsOf);
  return added.flatMap((wanted) => {
    const message = hostRefusal(view, sender, wanted, held);
    return message ? [{ path: wanted.path, message }] : [];
  });
}

async function resourcesLeftOn(cluster: string): Promise<Problem[]> {
  const keys = await table().listKeys(cluster);
  const [first] = keys;
  if (first === undefined) return [];
  const message = `still has ${plural(keys.length, 'resource')}, such as ${displayName(refOf(first))}; delete them first, or use orphan`;
  return [{ path: 'name', message: `Cluster ${cluster} ${message}` }];
}

async function runsPiledUp({ ref, kind }: Request, { name, maxActive, maxKept }: ScheduledRun): Promise<Problem[]> {
  const runs = (await resourcesBelow(kind, ref.cluster, keyOf({ ...ref, name: '' }))).filter(
    ({ metadata }) => metadata.labels?.[SCHEDULE_LABEL] === name,
  );
  const active = runs.filter((run) => isUnfinished(kind, run));
  if (active.length >= maxActive) {
    return [
      {
        path: 'schedule.maxActive',
        message: `schedule ${name} has ${plural(active.length, 'unfinished run')}, such as ${active[0]?.metadata.name}`,
      },
    ];
  }
  if (runs.length >= maxKept) {
    return [
      {
        path: 'schedule.maxKept',
        message: `schedule ${name} has left ${plural(runs.length, 'run')}; delete some, or give them a time to live`,
      },
    ];
  }
  return [];
}

/** A stalled run goes on once its cause is mended, unless it has ended. */
const isUnfinished = ({ finalPhases = [] }: KindDefinition, { status }: Resource) =>
  isTrue(status, 'Reconciling') || (isTrue(status, 'Stalled') && !finalPhases.includes(status.phase));
