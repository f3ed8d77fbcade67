import { ClusterUnreachable, Stall } from '../../api/errors.ts';
import { plural } from '../../api/values.ts';
import { defineStep, ready, reconciling, type StepContext, type StepResult } from '../../engine/step.ts';
import { cluster } from '../definition.ts';
import { takeInventory } from './take-inventory.ts';

type Context = StepContext<typeof cluster>;

const UNREACHABLE_POLL_SECONDS = 30;
/** Long enough for a resource created just before the deletion to reach the listing index. */
const INDEX_LAG_SECONDS = 2;

export const syncCluster = defineStep(cluster, 'sync-cluster', async (context) => {
  const { metadata, spec, status } = context.resource;
  if (metadata.deletionTimestamp) return forgetWhenEmpty(context);

  const lastSeen = { capacity: status.capacity, operators: status.operators };
  let version: string;
  try {
    ({ gitVersion: version } = await context.kube.json<{ gitVersion: string }>({ path: '/version' }));
  } catch (error) {
    if (!(error instanceof ClusterUnreachable)) throw error;
    context.count('UnreachableClusters');
    return {
      phase: 'Unreachable',
      health: reconciling('ClusterUnreachable', error.message),
      // Without announcedGeneration, recovery wakes the resources.
      status: { ...lastSeen, reachable: false, version: status.version },
      next: UNREACHABLE_POLL_SECONDS,
    };
  }

  const phase = spec.paused ? 'Paused' : 'Ready';
  const health = ready('Reachable', `Kubernetes ${version}`);
  if (status.announcedGeneration !== metadata.generation) {
    // The woken resources must already read that the cluster is reachable.
    if (status.reachable === false)
      await context.save({ phase, health, status: { ...lastSeen, reachable: true, version } });
    await context.fleet.wakeAll();
  }
  const inventory = await takeInventory(context);
  return {
    phase,
    health,
    conditions: inventory.conditions,
    status: { ...inventory.status, reachable: true, version, announcedGeneration: metadata.generation },
    next: 'resync',
  };
});

async function forgetWhenEmpty({ resource, fleet }: Context): Promise<StepResult<typeof cluster>> {
  if (resource.status.phase !== 'Deleting') {
    const health = reconciling('Deleting', 'checking that no resource is left');
    return { phase: 'Deleting', health, status: resource.status, next: INDEX_LAG_SECONDS };
  }
  const left = await fleet.count();
  if (left > 0)
    throw new Stall('ResourcesRemain', `${plural(left, 'resource')} still on this cluster; delete them first`);
  return { forget: true };
}
