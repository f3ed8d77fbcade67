import {
  ClusterPaused,
  ClusterUnreachable,
  defineStep,
  formatProblem,
  messageOf,
  OWNER_LABEL,
  PersistentVolumeClaims,
  rethrowBug,
  Stall,
  timestamp,
} from '../../../kit/index.ts';
import { dataImport } from '../definition.ts';
import { NodeGroupRefused, NodeQuotaReached } from '../nodes/node-group.ts';
import { type Inputs, renderObjects } from '../objects.ts';
import { planOf } from '../plan.ts';
import { NODE_LABEL, NODE_TAINT } from '../pod.ts';
import { underWay } from '../reports.ts';
import type { NodePlace, Plan, Status } from '../status.ts';
import { clusterProblems } from '../validate.ts';
import { Claims } from './claims.ts';
import { type Context, fail, hasVolume, type Result, wait } from './context.ts';
import { awaitDatabase, detectTls } from './database.ts';
import { awaitOthers, hearNews } from './neighbours.ts';
import { nodeGroupAt } from './node-group.ts';
import { readLedger, readSelection } from './rows.ts';
import { checkTlsSecrets, readCredentials, readPassword, waitForSecret } from './secrets.ts';
import { awaitQueue, claimRoom } from './turn.ts';

const QUOTA_SECONDS = 60;

export const createLightningResources = defineStep(dataImport, 'create-lightning-resources', async (context) => {
  const { resource, cluster, details } = context;
  const [problem] = clusterProblems(resource, cluster);
  if (problem) return fail(context, resource.status, { reason: 'InvalidForCluster', cause: formatProblem(problem) });

  const unqueued: Status = { ...resource.status, queuePosition: undefined, needsNode: undefined };
  const queued = await awaitQueue(context, unqueued);
  if (queued) return queued;
  const [selection, ledger] = await Promise.all([readSelection(details), readLedger(details)]);
  if (!selection || ledger.length < (resource.status.precheck?.tables ?? 0)) {
    const message = 'listing the source again, as its last listing has expired';
    return { ...underWay({ ...unqueued, precheck: undefined }, 'Prechecking', message), next: 0 };
  }

  const before: Status = { ...unqueued, held: undefined, retries: resource.metadata.retries };
  const unready = before.plan ? undefined : await awaitTurn(context, before);
  if (unready) return unready;

  const plan = before.plan ?? planOf(resource, cluster, await detectTls(context));
  let inputs: Inputs;
  try {
    await checkTlsSecrets(context, plan);
    inputs = { credentials: await readCredentials(context), password: await readPassword(context), selection };
  } catch (error) {
    return waitForSecret(context, before, error);
  }

  // On a new volume Lightning would start again, into tables that the user was told to leave as they are.
  if (before.checkpoint && !(await hasVolume(context))) {
    const cause = 'the checkpoint volume was deleted, so nothing was retried';
    return fail(context, { ...before, checkpoint: undefined }, { reason: 'CheckpointLost', cause });
  }

  const status: Status = { ...before, plan };
  // The release goes by the stored plan.
  const crowded = before.plan ? undefined : await claimRoom(context, before, status);
  if (crowded) return crowded;
  try {
    return (
      (plan.nodeGroup && (await awaitNode(context, status, plan.nodeGroup))) ??
      (await createObjects(context, status, plan, inputs))
    );
  } catch (error) {
    rethrowBug(error);
    if (error instanceof ClusterUnreachable || error instanceof ClusterPaused) throw error;
    // A node may be running by now, so no other error is left to repeat for ever.
    if (error instanceof Stall) return fail(context, status, { reason: error.reason, cause: error.message });
    context.log.error("cannot create Lightning's resources", { error });
    return waitToCreate(context, status, 'Creating', 'CreationFailed', messageOf(error));
  }
});

/** No node is rented for tables that cannot be written. Once one is, the database is checked before the task goes. */
async function awaitTurn(context: Context, status: Status): Promise<Result | undefined> {
  const claims = await Claims.read(context);
  const news = await hearNews(context, status, claims);
  if (news) return fail(context, news.status, news.refusal);
  return (await awaitOthers(context, status, claims)) ?? awaitDatabase(context, status);
}

const waitToCreate = (context: Context, status: Status, meanwhile: string, reason: string, cause: string) =>
  wait(context, status, {
    for: 'resources',
    meanwhile,
    reason,
    cause,
    limitSeconds: context.cluster.settings.startupTimeoutSeconds,
  });

/** Nothing once the node is there. */
async function awaitNode(context: Context, status: Status, place: NodePlace): Promise<Result | undefined> {
  const { labels, uid } = context.resource.metadata;
  const group = await nodeGroupAt(context.cloud, place);
  const failed = (problem = '') =>
    fail(context, status, {
      reason: 'NodeGroupFailed',
      cause: `node group ${place.name} cannot be created: ${problem}`,
    });
  const tags = { ...labels, servicetype: 'dedicated', [OWNER_LABEL]: uid };
  const { state, problem } = await group.look();
  if (state === 'ready') {
    const refusal = await group.tagNodes?.(tags);
    if (refusal) context.record('NodeNotTagged', `the node of ${place.name} is billed without tags: ${refusal}`);
    return undefined;
  }
  if (state === 'failed') return failed(problem);
  if (state === 'absent') {
    const request = `asked for node group ${place.name}, with one ${place.machineType}`;
    await context.announce('NodeGroupCreated', request);
    try {
      await group.create({ ...place, labels: { [NODE_LABEL]: place.name }, taint: NODE_TAINT, tags });
    } catch (error) {
      if (error instanceof NodeGroupRefused) return failed(error.message);
      if (!(error instanceof NodeQuotaReached)) throw error;
      // Nothing is rented meanwhile, and other imports give their nodes back, so this wait has no end.
      const message = `waiting for room for node group ${place.name}: ${error.message}`;
      return { ...underWay({ ...status, waiting: undefined }, 'WaitingForQuota', message), next: QUOTA_SECONDS };
    }
    context.record('NodeGroupCreated', request);
  }
  return waitToCreate(context, status, 'WaitingForNode', 'NodeGroupFailed', `node group ${place.name} is not ready`);
}

async function createObjects(context: Context, status: Status, plan: Plan, inputs: Inputs): Promise<Result> {
  const { resource, cluster, objects, now } = context;
  for (const { type, object } of renderObjects(resource, cluster.settings, plan, inputs)) {
    const [existing] = await objects.observe(type, resource.metadata.namespace);
    const mustGrow = type === PersistentVolumeClaims && status.checkpoint && status.checkpoint.storage !== plan.storage;
    const { live } = existing && !mustGrow ? { live: existing } : await objects.apply(type, object);
    if (live.metadata.deletionTimestamp)
      return waitToCreate(
        context,
        status,
        'Creating',
        'CreationFailed',
        `an earlier ${type.kind} ${object.metadata.name} is still being deleted`,
      );
  }
  const created = { ...status, waiting: undefined, resourcesCreatedAt: timestamp(now) };
  return { ...underWay(created, 'WaitingForPod', "waiting for Lightning's pod"), next: 1 };
}
