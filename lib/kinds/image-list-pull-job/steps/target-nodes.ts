import type { V1Node } from '@kubernetes/client-node';
import {
  type Kube,
  type LabelSelector,
  type Live,
  matchesSelector,
  Nodes,
  Pods,
  type Resource,
} from '../../../kit/index.ts';
import { PULL_POD_LABEL, type TargetNode } from '../pull-pod.ts';
import type { Spec } from '../schema.ts';

/** The server does the coarse part of a selector, so that less is sent. */
const labelSelectorOf = ({ matchLabels = {} }: LabelSelector) =>
  Object.entries(matchLabels)
    .map(([key, value]) => `${key}=${value}`)
    .join() || undefined;

/** The nodes that a job pulls onto now, in name order; and the UIDs of those that it may come back to. */
export async function targetNodes(
  kube: Kube,
  { metadata, spec: { selector = {}, podSelector } }: Resource<Spec>,
): Promise<{ nodes: TargetNode[]; existing: Set<string> }> {
  const hosts =
    podSelector &&
    (await kube.listAs(
      Pods,
      { namespace: metadata.namespace, labelSelector: labelSelectorOf(podSelector) },
      ({ metadata: { labels, deletionTimestamp }, spec, status }) => {
        const isOver = deletionTimestamp !== undefined || status?.phase === 'Succeeded' || status?.phase === 'Failed';
        return !isOver &&
          matchesSelector(podSelector, labels) &&
          !matchesSelector({ matchLabels: PULL_POD_LABEL }, labels)
          ? spec?.nodeName
          : undefined;
      },
    ));
  const names = hosts ?? (selector.names?.length ? selector.names : undefined);
  const wanted = names && new Set(names);

  const all = await kube.listAs(Nodes, { labelSelector: labelSelectorOf(selector) }, (node) => ({
    name: node.metadata.name,
    uid: node.metadata.uid,
    isTarget:
      canPull(node) && matchesSelector(selector, node.metadata.labels) && (wanted?.has(node.metadata.name) ?? true),
  }));
  const nodes = all.filter(({ isTarget }) => isTarget).map(({ name, uid }) => ({ name, uid }));
  return { nodes: nodes.toSorted((a, b) => (a.name < b.name ? -1 : 1)), existing: new Set(all.map(({ uid }) => uid)) };
}

/** Fargate and virtual nodes keep no images. */
function canPull({ metadata: { labels = {}, deletionTimestamp }, status }: Live<V1Node>): boolean {
  const isVirtual = labels['eks.amazonaws.com/compute-type'] === 'fargate' || labels.type === 'virtual-kubelet';
  return (
    !isVirtual &&
    !deletionTimestamp &&
    (status?.conditions?.some(({ type, status: value }) => type === 'Ready' && value === 'True') ?? false)
  );
}
