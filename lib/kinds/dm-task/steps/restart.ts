// A worker keeps the connections that it has. Only a restart makes it read a task's or a source's settings in full.
import { type KindDefinition, Pods, type StepContext } from '../../../kit/index.ts';
import type { Restarts } from '../status.ts';
import { type Look, waiting } from './look.ts';

/** Call it once DM has the new settings: a pod that starts later needs no restart. */
export async function podsOfWorkers(
  { kube, resource }: Pick<StepContext<KindDefinition>, 'kube' | 'resource'>,
  dmClusterName: string,
  workers: (string | undefined)[],
): Promise<Restarts> {
  const { namespace } = resource.metadata;
  const names = workers.filter((name): name is string => name?.startsWith(`${dmClusterName}-dm-worker-`) === true);
  const pods = await Promise.all(names.map((name) => kube.get(Pods, { namespace, name })));
  return pods.flatMap((pod) =>
    pod?.metadata.labels?.['app.kubernetes.io/component'] === 'dm-worker'
      ? { name: pod.metadata.name, uid: pod.metadata.uid }
      : [],
  );
}

/** Returns once none of them runs any more. */
export async function restartWorkers<K extends KindDefinition>(look: Look<K>, restarts: Restarts = []): Promise<void> {
  const { kube, resource, now } = look.context;
  const left: string[] = [];
  for (const { name, uid } of restarts) {
    const pod = await kube.get(Pods, { namespace: resource.metadata.namespace, name });
    if (pod?.metadata.uid !== uid) continue;
    const { deletionTimestamp } = pod.metadata;
    if (!deletionTimestamp)
      await look.act('WorkerRestarted', `restarted ${name}, so that it reads the new settings`, () =>
        kube.delete(Pods, pod.metadata),
      );
    // That is the end of its grace period. On a dead node it stays beyond.
    if (!deletionTimestamp || Date.parse(deletionTimestamp) > now) left.push(name);
  }
  if (left.length > 0) throw waiting('Updating', `waiting for ${left.join(', ')} to restart`, 2);
}
