// Why objects get nowhere, where their own status does not tell.
import type { V1Pod } from '@kubernetes/client-node';
import { displayName } from '../api/resource.ts';
import { secondsSince, truncate } from '../api/values.ts';
import { Events, Pods } from './builtin.ts';
import { unlessForbidden } from './errors.ts';
import type { Kube } from './kube.ts';
import { OWNER_LABEL } from './marks.ts';
import type { Live, Wire } from './types.ts';

type Workload = Live<{
  spec?: { replicas?: number; suspend?: boolean };
  status?: Partial<Record<Count, number>> & {
    conditions?: { type: string; status: string; reason?: string; message?: string }[];
  };
}>;
type Count = 'replicas' | 'desiredNumberScheduled' | 'currentNumberScheduled' | 'active' | 'succeeded' | 'failed';

const WAITS_FOR_PODS = new Set(['Deployment', 'StatefulSet', 'DaemonSet', 'Job', 'PersistentVolumeClaim']);
const MAX_NAMED = 3;
const MAX_MESSAGE = 300;
const SLOW_DELETION_SECONDS = 120;
/** A cloud may take this long to remove one. */
const LOAD_BALANCER_SECONDS = 600;
/** Kubernetes removes these itself, once what they wait for is gone. */
const OWN_FINALIZERS =
  /^(foregroundDeletion|orphan|kubernetes\.io\/pvc?-protection|batch\.kubernetes\.io\/job-tracking)$/;

const nameOf = ({ kind, metadata }: Live) => displayName({ kind, ...metadata });
const namespacesOf = (objects: Live[]) => [...new Set(objects.flatMap(({ metadata }) => metadata.namespace ?? []))];

/** `owner` is the uid of the resource whose `objects` these are. */
export async function hindrancesOf(kube: Kube, objects: Live[], owner: string, now: number): Promise<string[]> {
  const found = await Promise.all([refusedPods(kube, objects), heldDeletions(kube, objects, owner, now)]);
  return found.flat().slice(0, MAX_NAMED);
}

function lacksPods({ kind, metadata, spec = {}, status = {} }: Workload): boolean {
  if (metadata.deletionTimestamp) return false;
  if (kind === 'DaemonSet')
    // Its controller writes no status in a round that fails.
    return (
      status.desiredNumberScheduled === 0 ||
      Number(status.currentNumberScheduled) < Number(status.desiredNumberScheduled)
    );
  if (kind === 'Job') return !spec.suspend && !status.active && !status.succeeded && !status.failed;
  return kind === 'StatefulSet' && (status.replicas ?? 0) < (spec.replicas ?? 1);
}

/** A Deployment has the refusal as a condition; the other workloads only as an Event. */
async function refusedPods(kube: Kube, objects: Workload[]): Promise<string[]> {
  const short = objects.filter(lacksPods);
  // An Event outlasts its cause by an hour, so a refusal counts only until a pod has been created.
  const lists = namespacesOf(short).flatMap((namespace) =>
    ['SuccessfulCreate', 'FailedCreate'].map((reason) =>
      unlessForbidden(kube.list(Events, { namespace, fieldSelector: `reason=${reason}` })),
    ),
  );
  const events = (await Promise.all(lists))
    .flatMap((list) => list ?? [])
    .toSorted((a, b) => (a.lastTimestamp ?? '').localeCompare(b.lastTimestamp ?? ''));
  return objects.flatMap((object) => {
    const { reason, message } =
      (short.includes(object)
        ? events.findLast(({ involvedObject }) => involvedObject.uid === object.metadata.uid)
        : trueConditions(object).find(({ type }) => type === 'ReplicaFailure')) ?? {};
    if (reason === 'SuccessfulCreate') return [];
    return message ? [`the pods of ${nameOf(object)} are refused: ${truncate(message, MAX_MESSAGE)}`] : [];
  });
}

const trueConditions = ({ status }: Workload) => status?.conditions?.filter((each) => each.status === 'True') ?? [];

async function heldDeletions(kube: Kube, objects: Workload[], owner: string, now: number): Promise<string[]> {
  const isSlow = ({ kind, metadata: { deletionTimestamp } }: Live) =>
    deletionTimestamp !== undefined &&
    secondsSince(deletionTimestamp, now) >= (kind === 'Service' ? LOAD_BALANCER_SECONDS : SLOW_DELETION_SECONDS);
  const slow = objects.filter(isSlow);
  const isOurs = ({ metadata }: Live) =>
    metadata.labels?.[OWNER_LABEL] === owner ||
    metadata.ownerReferences?.some(({ uid }) => objects.some((object) => object.metadata.uid === uid));
  const lists = namespacesOf(slow.filter(({ kind }) => WAITS_FOR_PODS.has(kind))).map((namespace) =>
    unlessForbidden(
      kube.listAs(Pods, { namespace }, (pod) => [
        ...(isSlow(pod) && isOurs(pod) ? heldByFinalizers(pod) : []),
        ...claimsHeldBy(pod, slow),
      ]),
    ),
  );
  const ofNamespaces = slow
    .filter(({ kind }) => kind === 'Namespace')
    .flatMap((namespace) =>
      trueConditions(namespace).map(
        ({ message = '' }) => `${nameOf(namespace)} stays Terminating: ${truncate(message, MAX_MESSAGE)}`,
      ),
    );
  const ofPods = (await Promise.all(lists)).flatMap((list) => list?.flat() ?? []);
  return [...new Set([...slow.flatMap(heldByFinalizers), ...ofNamespaces, ...ofPods])];
}

function heldByFinalizers(object: Live): string[] {
  const foreign = object.metadata.finalizers?.filter((name) => !OWN_FINALIZERS.test(name)) ?? [];
  return foreign.length > 0 ? [`the deletion of ${nameOf(object)} waits for the finalizer ${foreign.join(', ')}`] : [];
}

function claimsHeldBy({ metadata, spec }: Wire<V1Pod> & Live, deleted: Live[]): string[] {
  const isMounted = ({ kind, metadata: claim }: Live) =>
    kind === 'PersistentVolumeClaim' &&
    claim.namespace === metadata.namespace &&
    spec?.volumes?.some(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName === claim.name);
  return deleted.filter(isMounted).map((claim) => `the deletion of ${nameOf(claim)} waits for pod ${metadata.name}`);
}
