// A resource's objects, and the pods that they made.
import type { V1Pod } from '@kubernetes/client-node';
import type { Actions } from '../../kit/actions.ts';
import type { KindDefinition } from '../../kit/kind.ts';
import type { Surroundings } from '../../kit/step.ts';
import { Pods } from '../../kube/builtin.ts';
import type { Kube } from '../../kube/kube.ts';
import type { Live } from '../../kube/types.ts';

const WORKLOADS = new Set(['Deployment', 'StatefulSet', 'DaemonSet', 'Job', 'CronJob']);

/** `leaving` is the resource as if deleted, for which a kind observes all that it owns and plans nothing new. */
export async function ownObjects(actions: Actions, leaving: Surroundings<KindDefinition>): Promise<Live[]> {
  if (!actions.kind.spansClusters) await actions.desiredObjects?.(leaving);
  return leaving.objects.live;
}

/** For a kind that declares no `pods`. */
export async function podsOfWorkloads(kube: Kube, lives: Live[]): Promise<Live<V1Pod>[]> {
  const workloads = lives.filter(({ kind }) => WORKLOADS.has(kind));
  const parentOf = parentFinder(workloads);
  const lists = [...new Set(workloads.map(({ metadata }) => metadata.namespace))].map((namespace) =>
    kube.listAs(Pods, { namespace }, (pod) => (parentOf(pod) ? [pod] : [])),
  );
  return [...lives.filter(({ kind }) => kind === Pods.kind), ...(await Promise.all(lists)).flat(2)];
}

/** A Deployment's ReplicaSets and a CronJob's Jobs may not be listed. They are named after it, with a known suffix. */
export function parentFinder(lives: Live[]): (live: Live) => string | undefined {
  const uids = new Set(lives.map(({ metadata }) => metadata.uid));
  const byName = new Map(lives.map(({ kind, metadata: it }) => [`${kind}/${it.namespace}/${it.name}`, it.uid]));
  return ({ metadata: { namespace, labels, ownerReferences } }) => {
    const owner = ownerReferences?.find(({ controller }) => controller);
    if (!owner || uids.has(owner.uid)) return owner?.uid;
    const cut = owner.name.lastIndexOf('-');
    const [maker, suffix] = [`${namespace}/${owner.name.slice(0, cut)}`, owner.name.slice(cut + 1)];
    if (owner.kind === 'ReplicaSet' && suffix === labels?.['pod-template-hash'])
      return byName.get(`Deployment/${maker}`);
    // The minute for which it was scheduled.
    return owner.kind === 'Job' && /^\d{8}$/.test(suffix) ? byName.get(`CronJob/${maker}`) : undefined;
  };
}
