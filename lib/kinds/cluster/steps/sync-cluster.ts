import { REPLACED_PHASE } from '../../../api/cluster.ts';
import { ClusterUnreachable, Stall, UnusableCredential } from '../../../api/errors.ts';
import { hashOf } from '../../../api/hash.ts';
import { plural, timestamp } from '../../../api/values.ts';
import { isSameCluster, readIdentity, type SeenIdentity } from '../../../cluster/identity.ts';
import { credentialMark } from '../../../cluster/kubeconfig.ts';
import type { EngineAccess } from '../../../engine/context.ts';
import { followWatch } from '../../../engine/watch/membership.ts';
import { ready, reconciling, stalled } from '../../../kit/health.ts';
import { defineStep, type StepContext, type StepResult } from '../../../kit/step.ts';
import { cluster } from '../definition.ts';
import { takeInventory } from './take-inventory.ts';

type Context = StepContext<typeof cluster> & EngineAccess;
type Result = StepResult<typeof cluster>;

const UNREACHABLE_POLL_SECONDS = 30;
/** Long enough for a resource created just before the deletion to reach the listing index. */
const INDEX_LAG_SECONDS = 2;

export const syncCluster = defineStep(cluster, 'sync-cluster', async (given) => {
  const context = given as Context;
  const { resource } = context;
  if (resource.metadata.deletionTimestamp) return forgetWhenEmpty(context);

  const { coverage, condition, within } = await followWatch(resource, resource.status.watch);
  const report = await lookAtCluster(context);
  return {
    ...report,
    status: { ...report.status, watch: coverage },
    conditions: [...(report.conditions ?? []), ...(condition ? [condition] : [])],
    next: within ?? report.next,
  };
});

async function lookAtCluster(context: Context): Promise<Extract<Result, { next: unknown }>> {
  const { kube, fleet, resource } = context;
  const { metadata, spec, status } = resource;

  // Without announcedGeneration, recovery wakes the resources.
  const lastSeen = { ...status, announcedGeneration: undefined };
  let version: string;
  let seen: SeenIdentity;
  try {
    ({ gitVersion: version } = await kube.json<{ gitVersion: string }>({ path: '/version' }));
    seen = await readIdentity(kube);
  } catch (error) {
    if (!(error instanceof ClusterUnreachable)) throw error;
    context.count('UnreachableClusters');
    return {
      phase: 'Unreachable',
      health: (error instanceof UnusableCredential ? stalled : reconciling)('ClusterUnreachable', error.message),
      status: { ...lastSeen, reachable: false },
      next: UNREACHABLE_POLL_SECONDS,
    };
  }
  const refusal = await refuseAnotherCluster(context, seen);
  if (refusal) {
    const health = stalled('ClusterReplaced', refusal);
    return { phase: REPLACED_PHASE, health, status: lastSeen, next: UNREACHABLE_POLL_SECONDS };
  }

  const phase = spec.paused || fleet.awaitsResume ? 'Paused' : 'Ready';
  const health = fleet.awaitsResume
    ? stalled(
        'AwaitingResume',
        `the stack was attached to an existing table, which may not know all that was done; check the resources, then run: lullplane cluster resume ${metadata.name}`,
      )
    : ready('Reachable', `Kubernetes ${version}`);
  // A Cluster without an identity is new, or its resources have not run since an upgrade.
  if (status.announcedGeneration !== metadata.generation || !status.identity) {
    // The woken resources must already read that the cluster is reachable.
    if (status.reachable === false || status.phase === REPLACED_PHASE)
      await context.save({ phase, health, status: { ...lastSeen, reachable: true, version } });
    await fleet.wakeAll();
  }
  const inventory = await takeInventory(context);
  const { kubeconfigSecret } = spec.connection;
  const credential = kubeconfigSecret && credentialMark(kubeconfigSecret, await kube.connection.signedIn());
  return {
    phase,
    health,
    conditions: inventory.conditions,
    status: {
      ...inventory.status,
      reachable: true,
      version,
      identity: seen.uid ?? seen.authority,
      credential,
      announcedGeneration: metadata.generation,
    },
    next: 'resync',
  };
}

/** Remembers the Kubernetes cluster that answers, unless resources live on another one and no admin has confirmed. */
async function refuseAnotherCluster(
  { fleet, resource, now }: Context,
  seen: SeenIdentity,
): Promise<string | undefined> {
  const known = fleet.identity;
  if (known && isSameCluster(known, seen)) {
    const updated = { ...known, ...seen, uid: seen.uid ?? known.uid };
    if (hashOf(updated) !== hashOf(known)) await fleet.remember(updated);
    return undefined;
  }
  // It names this very change, so a confirmation cannot serve twice.
  const word = hashOf([known, seen], 8);
  const resources = known && resource.metadata.confirmed !== word ? await fleet.count() : 0;
  if (resources > 0)
    return `the connection leads to another Kubernetes cluster than the one that has its ${plural(resources, 'resource')}. Point it back; or, to run them on this one, run: lullplane retry cluster ${resource.metadata.name} --confirm ${word}`;
  await fleet.remember({ ...seen, since: timestamp(now) });
  return undefined;
}

async function forgetWhenEmpty({ resource, fleet }: Context): Promise<Result> {
  if (resource.status.phase !== 'Deleting') {
    const health = reconciling('Deleting', 'checking that no resource is left');
    return { phase: 'Deleting', health, status: resource.status, next: INDEX_LAG_SECONDS };
  }
  const left = await fleet.count();
  if (left > 0)
    throw new Stall('ResourcesRemain', `${plural(left, 'resource')} still on this cluster; delete them first`);
  await fleet.dissolve();
  return { forget: true };
}
