import { canonicalJson } from '../../../../lib/api/hash.ts';
import { type LabelSelector, matchesSelector } from '../../../../lib/api/kubernetes.ts';
import { timestamp } from '../../../../lib/api/values.ts';
import { NO_SUCH_COMMAND } from '../../../../lib/kinds/image-list-pull-job/pull-pod.ts';
import { Nodes, Pods } from '../../../../lib/kube/builtin.ts';
import { type Live, objectType } from '../../../../lib/kube/types.ts';
import { schemalessCrd } from '../../cluster/crds.ts';
import { isReady } from '../../cluster/nodes.ts';
import type { ClusterAccess, Pod, PodStatus, StandIn } from '../../cluster/stand-in.ts';

interface PullJob {
  spec: {
    image: string;
    parallelism?: number;
    selector?: LabelSelector & { names?: string[] };
    podSelector?: LabelSelector;
    completionPolicy: { type?: string; activeDeadlineSeconds?: number };
  };
  status?: { completionTime?: string };
}

const PullJobs = objectType<PullJob>('apps.kruise.io/v1alpha1', 'ImagePullJob');

/** Plays Kruise for ImagePullJobs, and the kubelet for pull pods. An image tagged `:missing` fails on every node. */
export class PullStandIn implements StandIn {
  readonly crds = [schemalessCrd('apps.kruise.io', ['v1beta1', 'v1alpha1'], 'ImagePullJob')];
  /** Set to play a Kruise that is down. */
  stopped = false;
  secondsPerPull = 0.5;
  readonly #cluster: ClusterAccess;
  /** For each job: when it started, and when each node's pull did. */
  readonly #progress = new Map<string, { startedAt: number; pulls: Map<string, number> }>();

  readonly #podsSeenAt = new Map<string, number>();

  constructor(cluster: ClusterAccess) {
    this.#cluster = cluster;
  }

  async tick(): Promise<void> {
    if (this.stopped) return;
    for (const job of await this.#cluster.list(PullJobs)) {
      if (job.status?.completionTime || job.metadata.deletionTimestamp) continue;
      const status = this.#advance(job, await this.#targets(job));
      const withoutNulls = Object.fromEntries(Object.entries(status).filter(([, value]) => value !== null));
      if (canonicalJson(withoutNulls) !== canonicalJson(job.status))
        await this.#cluster.kube.patch(PullJobs, job.metadata, { status }, 'status');
    }
  }

  /** A pull pod ends as on a real kubelet: its image is there, and its command is not. */
  podStatus({ metadata, spec }: Pod): PodStatus | undefined {
    const { name = '', image = '', command } = spec?.containers[0] ?? {};
    if (command?.[0] !== NO_SUCH_COMMAND) return undefined;
    const since = this.#podsSeenAt.get(metadata.uid) ?? Date.now();
    this.#podsSeenAt.set(metadata.uid, since);
    const report = (phase: string, state: object, imageID = '') => ({
      phase,
      containerStatuses: [{ name, image, imageID, ready: false, restartCount: 0, state }],
    });

    if (Date.now() - since < this.secondsPerPull * 1000)
      return report('Pending', { waiting: { reason: 'ContainerCreating' } });
    if (image.endsWith(':missing'))
      return report('Pending', { waiting: { reason: 'ErrImagePull', message: `${image}: not found` } });
    return report('Failed', { waiting: null, terminated: { reason: 'StartError', exitCode: 128 } }, `sandbox/${image}`);
  }

  #advance({ metadata, spec }: Live<PullJob>, targets: string[]) {
    const now = Date.now();
    const progress = this.#progress.get(metadata.uid) ?? { startedAt: now, pulls: new Map<string, number>() };
    this.#progress.set(metadata.uid, progress);
    const { startedAt, pulls } = progress;
    const isDone = (node: string) => now - (pulls.get(node) ?? now) >= this.secondsPerPull * 1000;
    const pulling = () => targets.filter((node) => pulls.has(node) && !isDone(node));
    for (const node of targets
      .filter((name) => !pulls.has(name))
      .slice(0, Math.max(0, (spec.parallelism ?? 1) - pulling().length)))
      pulls.set(node, now);

    const isLate = now - startedAt > (spec.completionPolicy.activeDeadlineSeconds ?? Infinity) * 1000;
    const failedNodes = targets.filter((node) => (isDone(node) ? spec.image.endsWith(':missing') : isLate));
    const succeeded = targets.filter((node) => isDone(node) && !failedNodes.includes(node)).length;
    const finished = succeeded + failedNodes.length;
    const isOver = finished === targets.length && spec.completionPolicy.type !== 'Never';
    const running =
      targets.length === 0 ? 'no progress' : `progress ${((100 * finished) / targets.length).toFixed(1)}%`;
    const seconds = (time: number) => timestamp(time).replace(/\.\d+Z$/, 'Z');
    return {
      startTime: seconds(startedAt),
      completionTime: isOver ? seconds(now) : null,
      desired: targets.length,
      active: isOver ? 0 : pulling().length,
      succeeded,
      failed: failedNodes.length,
      failedNodes: failedNodes.length > 0 ? failedNodes : null,
      message: isOver
        ? targets.every(isDone)
          ? 'job has completed'
          : 'job exceeds activeDeadlineSeconds'
        : `job is running, ${running}`,
    };
  }

  async #targets({ metadata, spec: { selector = {}, podSelector } }: Live<PullJob>): Promise<string[]> {
    const hosts =
      podSelector &&
      (await this.#cluster.list(Pods))
        .filter(
          (pod) =>
            pod.metadata.namespace === metadata.namespace &&
            !pod.metadata.deletionTimestamp &&
            matchesSelector(podSelector, pod.metadata.labels),
        )
        .map((pod) => pod.spec?.nodeName);
    return (await this.#cluster.list(Nodes))
      .filter((node) => isReady(node) && matchesSelector(selector, node.metadata.labels))
      .map((node) => node.metadata.name)
      .filter((name) => (hosts ?? selector.names)?.includes(name) ?? true);
  }
}
