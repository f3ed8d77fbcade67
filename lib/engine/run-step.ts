import type { Logger } from '@aws-lambda-powertools/logger';
import { ClusterPaused, ClusterUnreachable, SlowToConnect, Stall } from '../api/errors.ts';
import { canonicalJson } from '../api/hash.ts';
import { clusterRef, type CommonStatus, conditionOf, isTrue, keyOf, refOf, type Resource } from '../api/resource.ts';
import { timestamp } from '../api/values.ts';
import { toleratedUses } from '../cluster/access.ts';
import type { KindDefinition } from '../kit/kind.ts';
import type { Report, Step } from '../kit/step.ts';
import type { AppliedHashes, Objects } from '../kube/objects.ts';
import {
  authorOf,
  causeOf,
  CorruptItem,
  decodeAttribute,
  decodeResource,
  pendingStatus,
  requestsOf,
  salvageResource,
} from '../store/decode.ts';
import { isLive, itemKeys, type ResourceItem, STALE_AFTER_SECONDS, TROUBLE } from '../store/items.ts';
import { letRevisionsExpire } from '../store/revisions.ts';
import { Audit } from './audit.ts';
import { table } from './backend.ts';
import type { EngineAccess } from './context.ts';
import { commandsOf } from './delegation.ts';
import { failureOf } from './failure.ts';
import { Fleet, keepListed } from './fleet.ts';
import { StoredLocks } from './locks.ts';
import { delist, enlist } from './members.ts';
import { watchProgress } from './progress.ts';
import { acquire, type Lease, type Release, release, type StepMessage, wake } from './schedule.ts';
import { reportOf, withEngineConditions } from './status.ts';
import { StatusWriter, Superseded } from './status-writer.ts';
import { decodeCluster } from './stored-cluster.ts';
import { Parked, surroundingsOf } from './surroundings.ts';
import { count, logger, measured } from './telemetry.ts';
import { forgetNeeds } from './watch/needs.ts';
import { ORDINARY_SECONDS, paceAfter } from './watch/pace.ts';

/** The lease outlasts the invocation and any request that it left in flight, so Lambda's time-out is the fence. */
const LEASE_MARGIN_MS = 30_000;
/** Kept back from the step, to store its status and release. */
const RESERVE_MS = 8_000;
/** A batch holds its invocation, so a step gives way twice to other clusters' before it waits out a connection. */
const CONNECT_PATIENCE_MS = [400, 1200];
const DEFERRAL_SECONDS = 2;
const CRASH_LIMIT = 5;
const INTERRUPTIONS = new Set(['ClusterUnreachable', 'ClusterPaused', 'Paused', 'ApiServerFailing']);

interface Run {
  step: Step;
  kinds: readonly KindDefinition[];
  lease: Lease;
  item: ResourceItem;
  clusterItem: ResourceItem | undefined;
  remainingMs: () => number;
  audit: Audit;
  log: Logger;
}

/** Runs one step for one resource, under its lease. Throws only for the engine's own faults. */
export async function runStep(
  step: Step,
  kinds: readonly KindDefinition[],
  message: StepMessage,
  remainingMs: () => number,
): Promise<void> {
  const { key } = message;
  const lease = await acquire(message, Date.now() + remainingMs() + LEASE_MARGIN_MS);
  if (!lease) return;
  const [item, clusterItem] = await table().getAll<[ResourceItem, ResourceItem]>([
    itemKeys.resource(key),
    itemKeys.resource(keyOf(clusterRef(refOf(key).cluster))),
  ]);
  if (!isLive(item)) return release(lease, { step: step.name, gone: true });

  const log = logger.createChild({ persistentKeys: { resource: key, step: step.name, commandId: causeOf(item).id } });
  if (lease.listedUid !== item.uid) await enlist(item);
  const audit = new Audit(lease, item.statusRev);
  const next = await reconcile({ step, kinds, lease, item, clusterItem, remainingMs, audit, log }).catch(
    (error: unknown): Release => {
      // It may have been about to go, and so have left its namespace's list.
      if (error instanceof Superseded) return { step: step.name, afterSeconds: 0, listedUid: undefined };
      if (!(error instanceof CorruptItem)) throw error;
      log.error('the resource item is unreadable', { error });
      return { step: step.name, afterSeconds: ORDINARY_SECONDS, fault: error.message, trouble: TROUBLE.stalled };
    },
  );
  return release(lease, { listedUid: item.uid, ...next, announced: audit.unstored });
}

async function reconcile(run: Run): Promise<Release> {
  const { step, item, audit } = run;
  if (item.orphan) {
    if (step.kind.registry) await keepListed(refOf(item.pk).cluster);
    return forget(
      run,
      new StatusWriter(step.kind, item, decodeLeniently(item), audit),
      'Orphaned',
      'forgotten; its objects were left in place',
    );
  }
  const resource = decodeResource(item, step.kind, { strict: true });
  const due = dueStepOr(step, resource);
  if (due !== step.name) return { step: due, afterSeconds: 0, failed: true };

  const writer = new StatusWriter(step.kind, item, resource, audit);
  const next = await attempt(run, resource, writer);
  return { trouble: troubleOf(writer.status, next), ...next };
}

/** A resource that is stalled and has nothing left to do has ended as someone wished, such as by a cancellation. */
function troubleOf(status: CommonStatus, { afterSeconds }: Release): Release['trouble'] {
  if (status.phase === 'Failed') return TROUBLE.failed;
  return isTrue(status, 'Stalled') && afterSeconds !== undefined ? TROUBLE.stalled : 'none';
}

/** A `dueStep` that throws does so again in `attempt`, where that is reported. */
function dueStepOr({ kind, name }: Step, resource: Resource): string {
  try {
    return kind.dueStep(resource);
  } catch {
    return name;
  }
}

async function attempt(run: Run, resource: Resource, writer: StatusWriter): Promise<Release> {
  const { step, kinds, lease, item, clusterItem, remainingMs, audit, log } = run;
  const { kind } = step;
  const clusterName = resource.metadata.cluster;
  // A Cluster's step is not held up by an outage: it reports it.
  const wasInterrupted = !kind.registry && INTERRUPTIONS.has(conditionOf(resource.status, 'Ready')?.reason ?? '');
  const wasStale = Date.now() - (lease.overdueSince ?? lease.dueAt ?? Infinity) > STALE_AFTER_SECONDS * 1000;
  const resumedAt = wasInterrupted || wasStale ? timestamp(Date.now()) : item.resumedAt;
  const resumedTime = resumedAt ? Date.parse(resumedAt) : 0;
  let objects: Objects | undefined;
  let observed: Report<KindDefinition> | undefined;
  const extras = () => {
    const applied = objects ? canonicalJson(objects.hashes) : item.applied;
    return { applied: applied === '{}' ? undefined : applied, resumedAt };
  };
  const nextStep = () => dueStepOr(step, { ...resource, status: writer.status });
  const isPaused = item.paused === true;
  const ended = new AbortController();

  try {
    if ((lease.unreleased ?? 0) > CRASH_LIMIT) {
      throw new Stall(
        'StepCrashing',
        `${step.name} died ${CRASH_LIMIT} times in a row, perhaps out of memory or time; see its log`,
      );
    }
    kind.dueStep(resource);
    if (!isLive(clusterItem) && (!kind.spansClusters || lease.listedUid !== item.uid)) await keepListed(clusterName);
    const cluster = decodeCluster(clusterItem, clusterName);
    const budgetMs = () => Math.max(0, remainingMs() - RESERVE_MS);
    const signal = AbortSignal.any([AbortSignal.timeout(budgetMs()), ended.signal]);
    const { beforeWrite, followed, ...surroundings } = surroundingsOf({
      kind,
      kinds,
      resource,
      sender: authorOf(item),
      cluster,
      hashes: appliedHashes(item),
      signal,
      connectMs: CONNECT_PATIENCE_MS[lease.deferrals ?? 0],
      log,
    });
    ({ objects } = surroundings);
    let uses: string[] | undefined;
    const withPolicy = <R extends Report<KindDefinition>>(report: R, contest?: string) =>
      withEngineConditions(report, isPaused, (uses ??= toleratedUses(kind, resource, surroundings.cluster)), contest);

    const result = await measured(step.name, item.pk, () =>
      step.run({
        ...surroundings,
        resumedAt: resumedTime,
        wasAsked: lease.asked === true,
        remainingMs: budgetMs,
        async save(report) {
          beforeWrite();
          await writer.write(withPolicy(report), extras(), { intent: true });
        },
        record: (reason, message) => audit.record({ reason, message }),
        async announce(reason, message) {
          beforeWrite();
          await audit.announce({ reason, message });
        },
        count,
        locks: new StoredLocks(kind, resource, lease.leaseUntil),
        requests: requestsOf(item),
        commands: commandsOf(kind, kinds, item, beforeWrite),
        ...({ fleet: new Fleet(cluster) } satisfies EngineAccess),
      }),
    );
    if ('forget' in result) {
      await objects.refuseIfAnyLeft();
      return await (item.deletedAt
        ? forget(run, writer, 'Deleted', 'cleaned up')
        : forget(run, writer, 'Expired', 'its time to live ran out', kind.hasRun?.(resource)));
    }
    if ('error' in result) {
      observed = withPolicy(result);
      throw result.error;
    }
    const { health, progress } =
      result.next === 'done' || isPaused
        ? { health: result.health }
        : await watchProgress(surroundings, result, lease.progress, resumedTime);
    const reported = { ...resource, status: { ...resource.status, ...result.status } };
    const { contest, ...pace } = await paceAfter(result, {
      kind,
      resource: reported,
      cluster,
      lease,
      objects,
      followed,
    });
    await writer.write(withPolicy({ ...result, health }, contest), extras());
    await surroundings.children.discardNews();
    log.debug('step done', { phase: result.phase, reason: result.health.reason, next: result.next });

    return { step: nextStep(), ...pace, reconciled: true, progress };
  } catch (error) {
    if (error instanceof Superseded || error instanceof CorruptItem) throw error;
    if (error instanceof SlowToConnect && !observed) {
      // The Cluster's own step waits for the answer, and parks its resources if none comes.
      await wake(keyOf(clusterRef(clusterName)));
      return { step: step.name, afterSeconds: DEFERRAL_SECONDS, deferrals: (lease.deferrals ?? 0) + 1, failed: true };
    }
    const { health, afterSeconds, interrupted } = failureOf(error, lease.attempts ?? 1);
    log[interrupted ? 'info' : 'warn']('step failed', { reason: health.reason, error });
    const stillHeldUp = INTERRUPTIONS.has(health.reason) && { resumedAt: item.resumedAt };
    // A step that has seen nothing cannot say that a stall's cause is gone.
    const keepsStall =
      health.state !== 'stalled' &&
      !(error instanceof ClusterPaused) &&
      writer.status.observedGeneration === item.generation;
    await writer.write(
      { ...(observed ?? withEngineConditions(reportOf(writer.status, keepsStall), isPaused)), health },
      { ...extras(), ...stillHeldUp },
      { keepsPhase: !observed },
    );
    // The Cluster checks for itself, and then parks its other resources.
    if (error instanceof ClusterUnreachable && !(error instanceof Parked)) await wake(keyOf(clusterRef(clusterName)));
    return { step: nextStep(), afterSeconds, failed: !(error instanceof Parked), deferrals: lease.deferrals };
  } finally {
    // When one of several parallel reads fails, the others would go on retrying into the next invocation.
    ended.abort();
  }
}

async function forget(
  { step, item, lease }: Run,
  writer: StatusWriter,
  reason: string,
  message: string,
  remember = false,
): Promise<Release> {
  await delist(item);
  if (lease.needs) await forgetNeeds(item.pk);
  await letRevisionsExpire(table(), item).catch((error: unknown) => {
    // Orphaning is the way out for a corrupt resource.
    if (!(error instanceof CorruptItem)) throw error;
  });
  const hasSuccessor = await writer.forget(reason, message, { remember });
  return { step: step.name, trouble: 'none', watched: {}, ...(hasSuccessor ? { afterSeconds: 0 } : { gone: true }) };
}

/** Orphaning is the way out for a corrupt resource, so it must not need to read one. */
function decodeLeniently(item: ResourceItem): Resource {
  try {
    return decodeResource(item, undefined);
  } catch {
    return salvageResource(item, { ...pendingStatus(item.createdAt), phase: 'Unknown' });
  }
}

/** Losing these costs only an apply that changes nothing. */
function appliedHashes(item: ResourceItem): AppliedHashes {
  try {
    return decodeAttribute(item, 'applied');
  } catch {
    return {};
  }
}
