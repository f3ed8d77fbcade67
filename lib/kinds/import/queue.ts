// Whose turn it is. Pure, and worked out from the Imports themselves, so that no crash can leave a queue behind.
import { isTrue } from '../../kit/index.ts';
import { type Import, isRetryDue } from './status.ts';

const DEFAULT_MAX_NODES = 3;

const compare = (a: string, b: string) => Number(a > b) - Number(a < b);

const inOrderAccepted = (imports: Import[]) =>
  imports.toSorted(
    ({ metadata: a }, { metadata: b }) => compare(a.creationTimestamp, b.creationTimestamp) || compare(a.name, b.name),
  );

export const hasCompleted = ({ status }: Import): boolean => status.outcome?.phase === 'Completed';

/** Once it has ended, the database's lock holds the next one back until the pod is gone. */
const isRunning = ({ status }: Import) => status.plan !== undefined && !status.outcome;

/** One that is held for half-filled tables stands aside, as the import that left them needs a turn to finish them. */
const wantsTurn = (it: Import) =>
  !it.metadata.deletionTimestamp &&
  !it.spec.dryRun &&
  !it.spec.cancel &&
  (isRetryDue(it) || (!it.status.outcome && !it.status.held));

/**
 * The Imports into one database, the running one first. `imports` are those of its namespace. One that waits for an
 * Import which is not ahead of it in this queue stands aside too, or the two could wait for each other.
 */
export function queueOf(imports: Import[], database: string): Import[] {
  const own = inOrderAccepted(imports.filter(({ spec }) => spec.clusterName === database));
  const queue = own.filter(isRunning);
  const settled = new Set([...imports.filter(hasCompleted), ...queue].map(({ metadata }) => metadata.name));
  for (const it of own.filter((each) => !isRunning(each) && wantsTurn(each))) {
    if (!(it.spec.after ?? []).every((name) => settled.has(name) || it.status.afterMet?.includes(name))) continue;
    queue.push(it);
    settled.add(it.metadata.name);
  }
  return queue;
}

export const maxConcurrentOf = (setting: number | undefined, rentsNodes: boolean): number =>
  setting ?? (rentsNodes ? DEFAULT_MAX_NODES : Infinity);

/** How many of the cluster's Imports have a node, and how many have asked for one before `own`. */
export function demandBefore(own: Import, imports: Import[]): { running: number; earlier: number } {
  const others = imports.filter(({ metadata }) => metadata.uid !== own.metadata.uid);
  const hasNode = ({ status: { plan, resourcesReleased, podGone } }: Import) =>
    plan !== undefined && !(plan.nodeGroup ? resourcesReleased : podGone);
  const canStart = (it: Import) => wantsTurn(it) && !it.metadata.paused && !isTrue(it.status, 'Stalled');
  const asking = others.filter((it) => it.status.needsNode && !it.status.plan && canStart(it));
  return { running: others.filter(hasNode).length, earlier: inOrderAccepted([...asking, own]).indexOf(own) };
}
