// What a Rollout remembers of one cluster, and what it makes of a look at the resources there. Pure.
import {
  checkManifest,
  type ChildFacts,
  type ChildNews,
  conditionOf,
  displayName,
  endsByItself,
  hashOf,
  isTrue,
  keyOf,
  type KindDefinition,
  type ObservedResource,
  refOf,
  truncate,
} from '../../kit/index.ts';
import { NOTHING, type Wanted } from './release.ts';

/** Times are epoch milliseconds. */
export interface Site {
  /** The last release that reached it. */
  release?: string;
  state: 'Updating' | 'Ready' | 'Failed' | 'Unreachable';
  round: number;
  /** When its deadline began to run. */
  since: number;
  /** Since when it has had something to send. The deadline does not run while that is held back. */
  dueSince?: number;
  /** It is new, and on its way to the last release that its stage completed. */
  isJoining?: boolean;
  /** A hash of the Cluster's labels, which the resources are rendered from. */
  labels: string;
  stage?: string;
  /** Stored before any is sent, so that none is ever forgotten. */
  children: Child[];
  /** What has completed here and must never run again. */
  ran: string[];
  /** The end of the last bake that it passed with a fresh look, and of the last for which its children were woken. */
  confirmed?: number;
  woken?: number;
  why?: Why;
  /** A release that cannot be rendered with its labels. */
  unfit?: { release: string; message: string };
}

export interface Child {
  key: string;
  /** Of the manifest that was last sent. Its outcome gave `uid` and `generation`, or `rejection`. */
  hash?: string;
  uid?: string;
  generation?: number;
  rejection?: { round: number; at: number; message: string };
  /** Its entry for `ran`, if its kind runs once. */
  work?: string;
  /** The round in which it was sent. */
  sentIn?: number;
  /** It existed before the Rollout took it over. */
  isAdopted?: boolean;
  /** It has ended well, and so need not be there any more. */
  isDone?: boolean;
  retried?: { round: number; at: number };
}

export interface Why {
  resource?: string;
  reason: string;
  message: string;
}

export type Move = { action: 'apply'; key: string; wanted: Wanted } | { action: 'retry' | 'delete'; key: string };

export interface Look {
  wanted: Wanted[];
  facts: ReadonlyMap<string, ChildFacts>;
  stalls: NonNullable<ChildNews['stall']>[];
  isReachable: boolean;
  kinds: readonly KindDefinition[];
  round: number;
  retriedAt?: number;
  /** While a release is under way a failure stands until a retry; afterwards the state follows the resources. */
  failuresStand: boolean;
  /** In a rollback, what exists is put back without waiting for the resources before it. */
  isUrgent: boolean;
  /** When the bake of its stage ended. */
  freshSince?: number;
  deadlineMs: number;
  resumedAt: number;
  now: number;
}

export interface Seen {
  site: Site;
  moves: Move[];
  /** Children whose steps must run, for a fresh look. */
  wakes: string[];
}

type Verdict = { is: 'ready' } | ({ is: 'waiting' | 'failed' } & Why) | { is: 'due'; move: Move };

/** These say nothing about the release. */
const OUTAGES = new Set(['ClusterUnreachable', 'ApiServerFailing']);
/** A kind without attempts only looks again on a retry, and shows its old stall until it has. */
const RETRY_GRACE_MS = 60_000;
const REJECTION_STANDS_MS = 300_000;

const kindOf = (key: string, kinds: Look['kinds']) => kinds.find(({ kind }) => kind === refOf(key).kind);

export const whyOf = (key: string, reason: string, message: string): Why => ({
  resource: displayName(refOf(key)),
  reason,
  message: truncate(message, 400),
});

/** The same for every manifest that would do the same work under the same name. */
export function workOf({ key, manifest }: Wanted, kinds: Look['kinds']): string | undefined {
  const kind = kindOf(key, kinds);
  if (!kind?.hasRun) return undefined;
  const { value } = checkManifest(kind, { ...manifest });
  return hashOf([key, value && kind.subjectOf?.(value.spec)], 12);
}

/** Whether the stored manifest is still the one that was sent. */
const isAsSent = ({ uid, generation = 0 }: Child, { metadata }: ObservedResource) =>
  metadata.uid === uid && (metadata.revision ?? 0) <= generation && !metadata.deletionTimestamp;

export const isHotFixed = ({ children }: Site, facts: Look['facts']): boolean =>
  children.some((child) => {
    const found = facts.get(child.key);
    if (child.uid === undefined || child.isDone) return false;
    return found?.state === 'live' ? !isAsSent(child, found.resource) : found?.state === 'absent';
  });

/** Notes what has ended well. It is all that happens in a cluster that no release is at work on. */
export function withEnds(site: Site, { facts, kinds }: Pick<Look, 'facts' | 'kinds'>): Site {
  const ran = new Set(site.ran);
  const children = site.children.map((child) => {
    const [found, kind] = [facts.get(child.key), kindOf(child.key, kinds)];
    if (!kind || child.isDone) return child;
    let hasRun = false;
    if (found?.state === 'live') {
      const { resource } = found;
      if (!isAsSent(child, resource) || !isReady(resource) || !endsByItself(kind, resource.spec)) return child;
      hasRun = kind.hasRun?.(resource) ?? false;
    } else if (found?.state === 'expired' && found.uid === child.uid && !found.hasFailed) ({ hasRun } = found);
    else return child;
    if (hasRun && child.work) ran.add(child.work);
    return { ...child, isDone: true };
  });
  return { ...site, children, ran: [...ran] };
}

const isReady = ({ metadata, status }: ObservedResource) =>
  status.observedGeneration === metadata.generation && isTrue(status, 'Ready');

export function lookAt(before: Site, look: Look): Seen {
  const { wanted, facts, round, now } = look;
  const known = new Set(before.children.map(({ key }) => key));
  const noted = withEnds(
    { ...before, children: [...before.children, ...wanted.flatMap(({ key }) => (known.has(key) ? [] : { key }))] },
    look,
  );
  if (noted.state === 'Failed' && noted.round === round && look.failuresStand)
    return { site: noted, moves: [], wakes: [] };

  const surplus = noted.children.filter(
    ({ key }) => !wanted.some((each) => each.key === key) && isStillOurs(key, look),
  );
  const own = wanted.map((each) => ({
    each,
    child: noted.children.find(({ key }) => key === each.key) ?? { key: each.key },
  }));
  const verdicts = own.map(({ each, child }) => judge(each, child, noted, look));
  const open = [...verdicts, ...surplus.toReversed().map((child) => judgeSurplus(child, noted, look))].filter(
    (verdict) => verdict.is !== 'ready',
  );
  const moves = open.flatMap((verdict, index) => {
    if (verdict.is !== 'due') return [];
    const putsBack = look.isUrgent && verdict.move.action === 'apply' && facts.get(verdict.move.key)?.state === 'live';
    return index === 0 || putsBack ? [verdict.move] : [];
  });

  const [first] = open;
  const isOutage = !look.isReachable || (first?.is === 'waiting' && OUTAGES.has(first.reason));
  const startsAgain = noted.round !== round || noted.state === 'Ready' || (noted.state === 'Unreachable' && !isOutage);
  const site: Site = {
    ...noted,
    children: [...surplus, ...own.map(({ child }) => child)],
    dueSince: undefined,
    why: undefined,
  };
  if (!first && (look.isReachable || wanted.length === 0))
    return confirm({ ...site, state: 'Ready', isJoining: undefined }, look);

  const heldMs = moves.length > 0 ? 0 : now - (noted.dueSince ?? now);
  const since = startsAgain ? now : Math.min(now, noted.since + heldMs);
  const unready: Site = { ...site, round, since, state: 'Updating' };
  if (moves.length > 0) return { site: { ...unready, dueSince: noted.dueSince ?? now }, moves, wakes: [] };
  const { is, ...why } = (first ?? {
    is: 'waiting',
    reason: 'ClusterUnreachable',
    message: 'the cluster is unreachable',
  }) as Extract<Verdict, Why>;
  if (is === 'failed') return { site: { ...unready, state: 'Failed', why }, moves, wakes: [] };
  if (now - Math.max(since, look.resumedAt) < look.deadlineMs) return { site: { ...unready, why }, moves, wakes: [] };
  const late = { ...why, message: `not Ready within ${look.deadlineMs / 1000} seconds: ${why.message}` };
  return { site: { ...unready, state: isOutage ? 'Unreachable' : 'Failed', why: late }, moves, wakes: [] };
}

function confirm(site: Site, { freshSince, facts }: Look): Seen {
  if (freshSince === undefined) return { site, moves: [], wakes: [] };
  const old = site.children.filter(({ key, isDone }) => {
    const found = facts.get(key);
    const { lastReconcileTime = '', nextReconcileTime } = found?.state === 'live' ? found.resource.metadata : {};
    return !isDone && nextReconcileTime !== undefined && !(Date.parse(lastReconcileTime) >= freshSince);
  });
  if (old.length === 0) return { site: { ...site, confirmed: freshSince }, moves: [], wakes: [] };
  const wakes = site.woken === freshSince ? [] : old.map(({ key }) => key);
  return { site: { ...site, woken: freshSince }, moves: [], wakes };
}

function isStillOurs(key: string, { facts }: Look): boolean {
  const found = facts.get(key);
  return found?.state === 'unreadable' || (found?.state === 'live' && found.isOurs);
}

const standingRejection = ({ key, rejection }: Child, { round, now }: Look): Verdict | undefined =>
  rejection?.round === round && now - rejection.at < REJECTION_STANDS_MS
    ? { is: 'failed', ...whyOf(key, 'Rejected', rejection.message) }
    : undefined;

function judge(wanted: Wanted, child: Child, site: Site, look: Look): Verdict {
  const { key } = wanted;
  const work = workOf(wanted, look.kinds);
  const isSent = child.hash === wanted.hash;
  if ((work && site.ran.includes(work)) || (isSent && child.isDone)) return { is: 'ready' };
  const refusal = isSent && standingRejection(child, look);
  if (refusal) return refusal;

  const found = look.facts.get(key);
  const apply: Verdict = { is: 'due', move: { action: 'apply', key, wanted } };
  if (found?.state === 'unreadable') return { is: 'failed', ...whyOf(key, 'CorruptItem', found.message) };
  if (!isSent || child.rejection) return apply;
  if (found?.state === 'expired' && found.uid === child.uid && (found.hasRun || child.sentIn === look.round))
    return { is: 'failed', ...whyOf(key, found.phase, `it was ${found.phase} when its time to live ran out`) };
  if (found?.state !== 'live') return apply;
  const { resource } = found;
  if (resource.metadata.deletionTimestamp && resource.metadata.uid !== child.uid)
    return { is: 'waiting', ...whyOf(key, 'Deleting', 'it is created again once its deletion is through') };
  return isAsSent(child, resource) ? judgeHealth(child, resource, site, look) : apply;
}

function judgeHealth(child: Child, resource: ObservedResource, site: Site, look: Look): Verdict {
  const { key, generation = 0, retried } = child;
  const { metadata, status } = resource;
  const waiting = (reason: string, message: string): Verdict => ({ is: 'waiting', ...whyOf(key, reason, message) });
  // It may have recovered by now, but a release that stalls a resource for a moment has not passed.
  const passing = look.stalls.find(
    (stall) =>
      keyOf(stall.resource) === key &&
      stall.generation >= generation &&
      Date.parse(stall.time) >= Math.max(site.since, (look.retriedAt ?? 0) + 1) &&
      !OUTAGES.has(stall.reason),
  );
  if (passing && look.failuresStand) return { is: 'failed', ...whyOf(key, passing.reason, passing.message) };
  if (status.observedGeneration !== metadata.generation) return waiting('Pending', 'waiting for its step');
  if (metadata.stale) return waiting('Stale', 'its step is overdue, so its status may no longer be true');
  const { reason = '', message = '' } = conditionOf(status, 'Ready') ?? {};
  if (isTrue(status, 'Ready')) return { is: 'ready' };
  const stall = conditionOf(status, 'Stalled');
  if (stall?.status !== 'True' || OUTAGES.has(reason)) return waiting(reason, message);
  if (retried?.round !== look.round && Date.parse(stall.lastTransitionTime) <= (look.retriedAt ?? -1))
    return { is: 'due', move: { action: 'retry', key } };
  if (retried?.round === look.round && look.now - retried.at < RETRY_GRACE_MS) return waiting(reason, message);
  return { is: 'failed', ...whyOf(key, reason, message) };
}

/** A resource that the release no longer has is deleted, unless it was adopted or has begun work that must stay done. */
function judgeSurplus(child: Child, { release }: Site, look: Look): Verdict {
  const [{ key }, { facts, kinds }] = [child, look];
  const found = facts.get(key);
  if (found?.state !== 'live')
    return { is: 'failed', ...whyOf(key, 'CorruptItem', 'it cannot be read; delete it with orphan') };
  const { metadata, status } = found.resource;
  const { reason = '', message = '' } = conditionOf(status, 'Ready') ?? {};
  if (metadata.deletionTimestamp) return { is: 'waiting', ...whyOf(key, reason, `being deleted: ${message}`) };
  if (release !== NOTHING && (child.isAdopted === true || kindOf(key, kinds)?.hasRun?.(found.resource)))
    return { is: 'ready' };
  return standingRejection(child, look) ?? { is: 'due', move: { action: 'delete', key } };
}
