// When the target has all that the sources had. Lag cannot tell: it drops to 0 between batches.
import type { Condition } from '../../kit/index.ts';
import { hasReached } from './binlog.ts';
import type { Mark } from './status.ts';
import type { Seen } from './subtasks.ts';

export type Cutover = Omit<Condition, 'lastTransitionTime'>;

const cutover = (status: Cutover['status'], reason: string, message: string): Cutover => ({
  type: 'ReadyForCutover',
  status,
  reason,
  message,
});

export const WRITES_GO_ON = cutover(
  'False',
  'WritesNotStopped',
  'stop writing to the sources, then set spec.writesStopped',
);
export const NOT_SEEN = cutover('Unknown', 'NotObserved', 'the task cannot be seen, or is being changed');

/** Adds where the binlog ends now, for each source that has no mark yet. */
export const withMarks = (marks: Mark[], seen: Seen[]): Mark[] =>
  seen.flatMap(
    ({ state: { name }, end }) => marks.find(({ source }) => source === name) ?? (end ? { source: name, ...end } : []),
  );

const markOf = (marks: Mark[], { state }: Seen) => marks.find(({ source }) => source === state.name);

export function hasPassed(marks: Mark[], seen: Seen): boolean {
  const mark = markOf(marks, seen);
  return mark !== undefined && hasReached(seen.checkpoint, mark);
}

function obstacleOf(marks: Mark[], seen: Seen): Cutover | undefined {
  const { name, stage, unit, error, blockedBy, checkpoint = 'the start' } = seen.state;
  if (stage === 'Unknown') return cutover('Unknown', 'WorkerOffline', `no worker answers for ${name}`);
  if (error) return cutover('False', 'NotSyncing', `${name} has an error`);
  if (stage !== 'Running' || unit !== 'Sync')
    return cutover('False', 'NotSyncing', `${name} is ${stage}${unit ? ` in ${unit}` : ''}`);
  if (blockedBy) return cutover('False', 'SchemaChangePending', `${name} waits for other shards: ${blockedBy}`);
  if (hasPassed(marks, seen)) return undefined;
  const goal = markOf(marks, seen)?.position ?? 'the end of the binlog, which DM has not told yet';
  return cutover('False', 'CatchingUp', `${name} is at ${checkpoint}, and must reach ${goal}`);
}

export function cutoverOf(marks: Mark[], seen: Seen[]): Cutover {
  const obstacle = seen.map((each) => obstacleOf(marks, each)).find(Boolean);
  if (obstacle) return obstacle;
  const grown = seen.filter((each) => each.end && each.end.position !== markOf(marks, each)?.position);
  const caution =
    grown.length > 0 ? `; but something still writes to ${grown.map(({ state }) => state.name).join(', ')}` : '';
  return cutover('True', 'CaughtUp', `the target has everything up to when writesStopped was set${caution}`);
}
