// Ends an attempt that had a pod, and keeps what is needed to act on it once the pod is gone.
import type { V1Pod } from '@kubernetes/client-node';
import { KubeError, type Live, readPodLog, timestamp, truncate } from '../../../kit/index.ts';
import { DETAILS, type Evidence, type LedgerRow, touched, unfinishedIn } from '../ledger.ts';
import { CONTAINER } from '../pod.ts';
import { firstLine, type Verdict } from '../progress.ts';
import { ending } from '../reports.ts';
import type { Status } from '../status.ts';
import { supports } from '../version.ts';
import type { Context, Result } from './context.ts';
import { readLedger, writeLedger } from './rows.ts';
import { readRedactor } from './secrets.ts';

/** Together they fit one item, and the log an answer, even if every character needs escaping. */
const MAX_ERROR_LENGTH = 24_000;
const MAX_LOG_LENGTH = 30_000;

export interface Stop extends Verdict {
  pod?: Live<V1Pod>;
  /** Present if Lightning itself said how far it got. */
  known?: { ledger: LedgerRow[]; resumable: boolean };
}

export async function stop(
  context: Context,
  status: Status,
  { phase, reason, error, pod, known }: Stop,
): Promise<Result> {
  const { resource, cluster, details, now } = context;
  const record = await keepEvidence(context, pod, error);
  const outcome = { phase, reason, cause: firstLine(record.error) };
  const { plan, submission } = status;
  // Without a task nothing was written, and what an earlier attempt left still stands.
  if (!plan || !submission) return ending(resource, status, outcome, now);

  const ledger = known?.ledger ?? touched(await readLedger(details));
  await writeLedger(details, ledger);
  const { image, version, backend, storage } = plan;
  const keptUntil = timestamp(now + cluster.settings.keepCheckpointSeconds * 1000);
  // It may have succeeded unseen and removed its checkpoint, and so old a Lightning does not refuse filled tables.
  const mayRepeat = !supports(version, 'keepCheckpointInPlace');
  const resumable = known?.resumable ?? (!mayRepeat && !status.tables?.some(({ step }) => step === 'failed'));
  const checkpoint =
    phase === 'Failed' && plan.sortVolume === 'claim'
      ? { image, version, backend, storage, keptUntil, resumable }
      : undefined;
  return ending(
    resource,
    { ...status, checkpoint, unfinished: unfinishedIn(ledger), changedBy: undefined },
    outcome,
    now,
  );
}

export async function keepEvidence(context: Context, pod?: Live<V1Pod>, error = ''): Promise<Evidence> {
  const redact = await readRedactor(context);
  const evidence = {
    error: truncate(redact(error), MAX_ERROR_LENGTH),
    pod: pod?.metadata.name,
    log:
      pod &&
      redact(await lastLines(context, pod))
        .slice(-MAX_LOG_LENGTH)
        .toWellFormed(),
  };
  await context.details.put([[DETAILS.evidence, evidence]]);
  return evidence;
}

/** A container that never started, or whose node is down, has no log to give. */
async function lastLines({ kube, log }: Context, pod: Live<V1Pod>): Promise<string> {
  try {
    return await readPodLog(kube, pod.metadata, { container: CONTAINER });
  } catch (error) {
    // A kubelet that does not answer looks like an API server that does not; this throws only for the latter.
    if (!(error instanceof KubeError)) await kube.text({ path: '/version' });
    log.warn("cannot read Lightning's log", { error });
    return '';
  }
}
