import type { KindSummary } from '../api/catalog.ts';
import { unknownName } from '../api/problems.ts';
import { conditionOf, displayName, isTrue, keyOf, type ObservedResource, type ResourceRef } from '../api/resource.ts';
import { WaitFailed } from './errors.ts';
import { type PollOptions, polls } from './poll.ts';
import type { Reader } from './reader.ts';

export type Goal = { condition: string; status?: string } | { phase: string };

export interface WaitOptions extends PollOptions {
  /** `{ condition: 'Ready' }` by default. It must hold for the current generation. */
  for?: Goal;
  /** Give up as soon as the resource is `Stalled`. True by default. */
  failOnStall?: boolean;
  /** Wait for the resource with this uid, such as an outcome's, and not for a later one of the same name. */
  uid?: string;
  /** Judge only what a step has found that began after this time, such as that of a `reconcile`'s outcome. */
  after?: string;
  /** Called each time that the resource is read. */
  onProgress?: (resource: ObservedResource) => void;
}

const sameText = (a: string, b: string) => a.toLowerCase() === b.toLowerCase();

function meets(
  { phase, conditions = [] }: { phase: string; conditions?: { type: string; status: string }[] },
  goal: Goal,
): boolean {
  if ('phase' in goal) return sameText(phase, goal.phase);
  return conditions.some(
    ({ type, status }) => sameText(type, goal.condition) && sameText(status, goal.status ?? 'True'),
  );
}

const isCurrent = ({ metadata, status }: ObservedResource) => status.observedGeneration === metadata.generation;

function stateOf({ status, metadata }: ObservedResource): string {
  const { reason, message } = conditionOf(status, 'Ready') ?? {};
  return `${status.phase}, ${reason}: ${message}${metadata.stale ? ' (stale: no step has run for over five minutes)' : ''}`;
}

/** Other conditions may still change while a resource that has ended is cleaned up. */
function hasEndedShortOf({ status }: ObservedResource, { finalPhases = [] }: KindSummary, goal: Goal): boolean {
  if (!finalPhases.includes(status.phase) || status.phaseGeneration !== undefined) return false;
  if (!isTrue(status, 'Ready') && !isTrue(status, 'Stalled')) return false;
  return 'phase' in goal || ['Ready', 'Stalled'].some((type) => sameText(type, goal.condition));
}

/** Nothing is returned if the resource reached the goal and expired between two looks. */
export async function waitForGoal(
  reader: Reader,
  kind: KindSummary,
  ref: ResourceRef,
  options: WaitOptions,
): Promise<ObservedResource | undefined> {
  const { for: goal = { condition: 'Ready' }, failOnStall = true, onProgress } = options;
  if ('phase' in goal && kind.phases?.some((phase) => sameText(phase, goal.phase)) === false)
    throw new WaitFailed(unknownName(`phase of ${kind.kind}`, goal.phase, kind.phases));
  let { uid, after } = options;
  let resource: ObservedResource | undefined;
  for await (const _ of polls(options)) {
    if (after && (await reader.hasStepEnded(ref, after))) after = undefined;
    [resource] = await reader.resources([keyOf(ref)]);
    if (!resource) {
      const expired = await reader.expired(ref);
      if (expired && (uid ?? expired.metadata.uid) === expired.metadata.uid) {
        if (meets(expired.status, goal)) return undefined;
        const { reason, message } = conditionOf(expired.status, 'Ready') ?? {};
        throw new WaitFailed(`${displayName(ref)} is gone; it was ${expired.status.phase}, ${reason}: ${message}`);
      }
      if (uid === undefined) throw new WaitFailed(`${displayName(ref)} does not exist on cluster ${ref.cluster}`);
      const life = (await reader.history(ref)).filter((transition) => transition.uid === uid);
      // History follows the stream, and may lag.
      if (life.at(-1)?.to !== 'Deleted') continue;
      const last = life.findLast(({ type, to }) => type === 'Phase' && to !== 'Deleted' && to !== 'Deleting');
      if (life.at(-1)?.reason === 'Expired' && last && meets({ phase: last.to, conditions: last.conditions }, goal))
        return undefined;
      throw new WaitFailed(
        `${displayName(ref)} is gone${last ? `; it was ${last.to}, ${last.reason}: ${last.message}` : ''}`,
      );
    }
    // An apply that arrived during deletion has yet to begin.
    if (resource.metadata.deletionTimestamp && resource.metadata.uid !== uid) continue;
    if (uid !== undefined && uid !== resource.metadata.uid)
      throw new WaitFailed(`${displayName(ref)} was deleted and created again meanwhile`, resource);
    ({ uid } = resource.metadata);
    if (after) continue;
    onProgress?.(resource);
    if (!isCurrent(resource)) continue;
    const isOutdatedPhase = 'phase' in goal && resource.status.phaseGeneration !== undefined;
    if (meets(resource.status, goal) && !isOutdatedPhase) return resource;
    if ((failOnStall && isTrue(resource.status, 'Stalled')) || hasEndedShortOf(resource, kind, goal))
      throw new WaitFailed(`${displayName(ref)} is ${stateOf(resource)}`, resource);
  }
  throw timedOut(ref, resource);
}

export async function waitForDeletion(
  reader: Reader,
  ref: ResourceRef,
  options: Omit<WaitOptions, 'for'>,
): Promise<void> {
  let { uid } = options;
  let resource: ObservedResource | undefined;
  for await (const _ of polls(options)) {
    [resource] = await reader.resources([keyOf(ref)]);
    uid ??= resource?.metadata.uid;
    if (!resource || resource.metadata.uid !== uid) return;
    options.onProgress?.(resource);
  }
  throw timedOut(ref, resource);
}

const timedOut = (ref: ResourceRef, resource?: ObservedResource) =>
  new WaitFailed(
    `timed out waiting for ${displayName(ref)}${resource ? `; it is ${stateOf(resource)}` : ''}`,
    resource,
  );
