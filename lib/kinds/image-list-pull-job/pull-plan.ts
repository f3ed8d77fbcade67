// Which pulls to record, keep and start, from the nodes, our pods and the stored results. Pure.
import type { V1Pod } from '@kubernetes/client-node';
import { hashOf, type Live, type Rendered, type Resource } from '../../kit/index.ts';
import { normaliseImage } from './image-reference.ts';
import { renderPullPod, startedAt, type TargetNode, verdictOf } from './pull-pod.ts';
import { childName, templateHash } from './revision.ts';
import type { Spec } from './schema.ts';
import type { ImageResult } from './summary.ts';

interface Failure {
  attempts: number;
  reason: string;
  message: string;
  /** Absent once the node has used up its attempts. */
  retryAt?: number;
}

/** One item for each node, not for each pull: a poll reads them all. Keyed by image, template and round. */
export type NodeRecord = Record<string, 'pulled' | Failure>;

export interface Observed {
  /** In name order. */
  nodes: TargetNode[];
  pods: Live<V1Pod>[];
  /** By node UID. */
  records: ReadonlyMap<string, NodeRecord>;
  /** Pulls start again with each round. */
  round: number;
  isPastDeadline: boolean;
  /** No time-out counts from before this. */
  resumedAt: number;
}

export interface PullPlan {
  /** Changed records, to store before any pod is deleted. */
  record: Map<string, NodeRecord>;
  /** The pods that are still pulling; every other one goes. */
  keep: Live<V1Pod>[];
  start: Rendered<V1Pod>[];
  /** In the order of `spec.images`. */
  results: ImageResult[];
}

const MAX_PAUSE_SECONDS = 30;

export function planPulls(job: Resource<Spec>, observed: Observed, now: number): PullPlan {
  const { metadata, spec } = job;
  const hash = templateHash(spec);
  const images = spec.images.map((name) => ({
    name,
    key: hashOf([normaliseImage(name), hash, observed.round], 10),
    active: 0,
  }));
  const pods = new Map(
    observed.pods.filter((pod) => !pod.metadata.deletionTimestamp).map((pod) => [pod.metadata.name, pod]),
  );
  const nodesWithPods = new Set(observed.pods.map((pod) => pod.spec?.nodeName));
  const podName = (key: string, node: TargetNode, { [key]: pull }: NodeRecord) =>
    childName(metadata.name, [metadata.uid, key, node.uid, typeof pull === 'object' ? pull.attempts : 0]);
  const plan: PullPlan = { record: new Map(), keep: [], start: [], results: [] };

  const nodes = observed.nodes.map((node) => {
    const stored = observed.records.get(node.uid) ?? {};
    const pulls: NodeRecord = Object.fromEntries(
      images.flatMap(({ key }) => (stored[key] ? [[key, stored[key]]] : [])),
    );
    let isBusy = false;
    for (const image of nodesWithPods.has(node.name) ? images : []) {
      const pod = isOpen(pulls[image.key]) ? pods.get(podName(image.key, node, pulls)) : undefined;
      if (!pod) continue;
      const verdict = verdictOf(
        pod,
        now - Math.max(startedAt(pod), observed.resumedAt) > spec.pullPolicy.timeoutSeconds * 1000,
      );
      if (verdict.is !== 'active') {
        pulls[image.key] = verdict.is === 'pulled' ? 'pulled' : afterFailure(pulls[image.key], verdict, spec, now);
        plan.record.set(node.uid, pulls);
      } else if (!observed.isPastDeadline) {
        plan.keep.push(pod);
        image.active += 1;
        isBusy = true;
      }
    }
    return { node, pulls, isBusy };
  });

  // One pod to a node: kubelets pull in turn, and queueing would eat the time-out.
  for (const { node, pulls } of observed.isPastDeadline ? [] : nodes.filter(({ isBusy }) => !isBusy)) {
    const image = images.find(({ key, active }) => active < spec.parallelism && isDue(pulls[key], now));
    if (!image) continue;
    image.active += 1;
    plan.start.push(renderPullPod(job, podName(image.key, node, pulls), image.name, node, now));
  }

  plan.results = images.map(({ name, key, active }) => ({
    active: active > 0,
    ...resultOf(
      name,
      nodes.map(({ node, pulls }) => [node.name, pulls[key]]),
      observed.isPastDeadline,
    ),
  }));
  return plan;
}

type Pull = NodeRecord[string] | undefined;

const isOpen = (pull: Pull) => pull === undefined || (pull !== 'pulled' && pull.retryAt !== undefined);
const isDue = (pull: Pull, now: number) =>
  pull === undefined || (pull !== 'pulled' && (pull.retryAt ?? Infinity) <= now);

/** The records in which a pull has used up its attempts, without those pulls. */
export function reopened(records: Observed['records']): [string, NodeRecord][] {
  return [...records].flatMap(([uid, record]): [string, NodeRecord][] => {
    const left = Object.entries(record).filter(([, pull]) => pull === 'pulled' || isOpen(pull));
    return left.length < Object.keys(record).length ? [[uid, Object.fromEntries(left)]] : [];
  });
}

function afterFailure(
  earlier: Pull,
  { reason, message, final }: { reason: string; message: string; final?: boolean },
  spec: Spec,
  now: number,
): Failure {
  const attempts = (typeof earlier === 'object' ? earlier.attempts : 0) + 1;
  const isLast = final === true || attempts > spec.pullPolicy.backoffLimit;
  return {
    attempts,
    reason,
    message,
    ...(!isLast && { retryAt: now + Math.min(MAX_PAUSE_SECONDS, 2 ** (attempts - 1)) * 1000 }),
  };
}

function resultOf(
  name: string,
  pulls: [node: string, pull: Pull][],
  isPastDeadline: boolean,
): Omit<ImageResult, 'active'> {
  if (pulls.length === 0)
    return {
      completed: true,
      failure: { name, reason: 'NoMatchingNodes', message: 'no ready node matches the selector' },
    };
  const failed = pulls.flatMap(([node, pull]) =>
    pull === 'pulled' || (isOpen(pull) && !isPastDeadline) ? [] : [{ node, pull }],
  );
  const completed = isPastDeadline || !pulls.some(([, pull]) => isOpen(pull));
  const first = failed.find(({ pull }) => pull) ?? failed[0];
  if (!first) return { completed };
  const { reason, message } = first.pull ?? { reason: 'DeadlineExceeded', message: 'not pulled before the deadline' };
  const failedNodes = failed.slice(0, 10).map(({ node }) => node);
  return {
    completed,
    failure: {
      name,
      reason,
      message: `${failed.length} of ${pulls.length} nodes failed; ${first.node}: ${message}`,
      failedNodes,
    },
  };
}
