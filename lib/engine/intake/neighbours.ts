// Refusals that depend on other resources. They read the listing index, which may lag by a moment.
import type { ScheduledRun } from '../../api/command.ts';
import { decodeResource, isLive, itemKeys, type ResourceItem } from '../../api/items.ts';
import type { KindDefinition } from '../../api/kind.ts';
import type { Problem } from '../../api/problems.ts';
import { displayName, isTrue, keyOf, refOf, type Resource, SCHEDULE_LABEL } from '../../api/resource.ts';
import { plural } from '../../api/values.ts';
import { table } from '../backend.ts';
import type { Request } from '../../api/request.ts';

export async function problemsWithNeighbours(request: Request, exists: boolean): Promise<Problem[]> {
  const { command, ref } = request;
  if (command.action === 'delete' && ref.kind === 'Cluster' && !command.orphan) return resourcesLeftOn(ref.cluster);
  if (command.action === 'apply' && command.schedule && !exists) return runsPiledUp(request, command.schedule);
  return [];
}

async function resourcesLeftOn(cluster: string): Promise<Problem[]> {
  const keys = await table().listKeys(cluster);
  const [first] = keys;
  if (first === undefined) return [];
  const message = `still has ${plural(keys.length, 'resource')}, such as ${displayName(refOf(first))}; delete them first, or use orphan`;
  return [{ path: 'name', message: `Cluster ${cluster} ${message}` }];
}

async function runsPiledUp({ ref, kind }: Request, { name, maxActive, maxKept }: ScheduledRun): Promise<Problem[]> {
  const keys = await table().listKeys(ref.cluster, keyOf({ ...ref, name: '' }));
  const items = await table().getAll<ResourceItem[]>(keys.map(itemKeys.resource));
  const runs = items
    .filter(isLive)
    .flatMap(readable)
    .filter(({ metadata }) => metadata.labels?.[SCHEDULE_LABEL] === name);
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

/** A corrupt neighbour stalls only itself. */
function readable(item: ResourceItem): Resource[] {
  try {
    return [decodeResource(item)];
  } catch {
    return [];
  }
}
