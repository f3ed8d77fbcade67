import {
  ConfigMaps,
  NetworkPolicies,
  PersistentVolumeClaims,
  Pods,
  reconciling,
  type Resource,
  secondsSince,
  Services,
  StatefulSets,
  unlessForbidden,
} from '../../../kit/index.ts';
import {
  componentLabels,
  COMPONENTS,
  FIELD,
  MADE_FOR,
  MASTER,
  ordinalIn,
  selectorOf,
  setName,
  UNFOUNDED,
} from '../names.ts';
import type { Context, Result } from './look.ts';
import { listPods } from './observe.ts';

/** The commands of one `delete -f` arrive moments apart. */
const GRACE_SECONDS = 30;
const MIGRATION_SECONDS = 600;

/** Sources and tasks live on the masters' volumes, which are kept: one that is left would run again in a successor. */
async function migrationToAwait({ resource, neighbours, now, resumedAt }: Context): Promise<Resource | undefined> {
  const { name, namespace, deletionTimestamp = '' } = resource.metadata;
  const waited = Math.min(secondsSince(deletionTimestamp, now), (now - resumedAt) / 1000);
  if (!resource.status.master?.synced || waited >= MIGRATION_SECONDS) return undefined;
  const lists = await Promise.all(['DMTask', 'DMSource'].map((kind) => neighbours.list(kind, { namespace })));
  return lists
    .flat()
    .filter(({ status }) => 'dmClusterName' in status && status.dmClusterName === name)
    .find(({ metadata }) => metadata.deletionTimestamp || waited < GRACE_SECONDS);
}

/** Removes everything but the claims. The pods go first, so that a successor never meets them. */
export async function cleanUp(context: Context): Promise<Result> {
  const { resource, objects, kube, now } = context;
  const { metadata, status } = resource;
  const { name, namespace, deletionTimestamp = '' } = metadata;
  const waitFor = (left: { kind: string; metadata: { name: string } }[]): Result => ({
    phase: 'Deleting',
    health: reconciling('Deleting', `waiting for ${left[0]?.kind} ${left[0]?.metadata.name} to go`),
    status,
    next: now - Date.parse(deletionTimestamp) < 30_000 ? 1 : 15,
  });

  const migration = await migrationToAwait(context);
  if (migration) return waitFor([migration]);

  const sets = await objects.observe(StatefulSets, namespace);
  for (const set of sets) await objects.delete(StatefulSets, set, { propagationPolicy: 'Foreground' });
  if (sets.length > 0) return waitFor(sets);

  const replaced = COMPONENTS.filter((component) => status[FIELD[component]]?.recreating);
  const ownerless = (replaced.length > 0 ? await listPods(context) : []).filter(
    (pod) =>
      !pod.metadata.ownerReferences &&
      replaced.some((c) => ordinalIn(pod.metadata.name, setName(name, c)) !== undefined),
  );
  for (const pod of ownerless) await objects.delete(Pods, pod);
  if (ownerless.length > 0) return waitFor(ownerless);

  const [services] = await Promise.all([
    objects.observe(Services, namespace),
    objects.observe(ConfigMaps, namespace),
    unlessForbidden(objects.observe(NetworkPolicies, namespace)),
  ]);
  if (status.bootstrapped === false && services.length > 0) {
    // Or the next incarnation would take them for a cluster's, and wait for it for ever.
    const labelSelector = selectorOf(componentLabels(name, MASTER));
    for (const claim of await kube.list(PersistentVolumeClaims, { namespace, labelSelector })) {
      if (claim.metadata.annotations?.[MADE_FOR] !== metadata.uid) continue;
      const patch = { metadata: { uid: claim.metadata.uid, annotations: { [UNFOUNDED]: 'true' } } };
      await kube.patch(PersistentVolumeClaims, claim.metadata, patch);
    }
  }
  const left = await objects.prune();
  return left.length > 0 ? waitFor(left) : { forget: true };
}
