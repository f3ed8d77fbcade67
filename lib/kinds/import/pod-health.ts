// What the Job and its pod say, read before Lightning is asked, so that a dead pod is never waited for.
import type { V1Job, V1Pod } from '@kubernetes/client-node';
import type { Live } from '../../kit/index.ts';
import { CONTAINER } from './pod.ts';
import type { Refusal } from './survey.ts';

export type PodHealth =
  | { state: 'running'; pod: Live<V1Pod> }
  | ({ state: 'starting' | 'dead'; pod?: Live<V1Pod> } & Refusal);

const PULL_FAILURES = new Set(['ErrImagePull', 'ImagePullBackOff', 'ErrImageNeverPull', 'InvalidImageName']);

const detail = (text?: string) => (text ? `: ${text}` : '');

/** `podUid` is the pod that was given the task. No other has it, as Lightning keeps tasks in memory. */
export function podHealth(job: Live<V1Job> | undefined, pods: Live<V1Pod>[], podUid?: string): PodHealth {
  const isCurrent = ({ metadata }: Live<V1Pod>) =>
    podUid ? metadata.uid === podUid : metadata.ownerReferences?.some(({ uid }) => uid === job?.metadata.uid);
  const pod = pods.find(isCurrent);
  const dead = (reason: string, cause: string) => ({ state: 'dead' as const, pod, reason, cause });
  const starting = (reason: string, cause: string) => ({ state: 'starting' as const, pod, reason, cause });

  if (!job || job.metadata.deletionTimestamp) return dead('JobMissing', "Lightning's Job was deleted");
  if (!pod) {
    const end = job.status?.conditions?.find(({ type, status }) => status === 'True' && /^(Fail|Complete)/.test(type));
    if (podUid) return dead('PodReplaced', "Lightning's pod was deleted or replaced, and its task with it");
    return end
      ? dead('PodLost', `Lightning's pod is gone${detail(end.message)}`)
      : starting('PodNotCreated', "the Job has not created Lightning's pod");
  }

  const {
    conditions = [],
    initContainerStatuses = [],
    containerStatuses = [],
    phase,
    reason,
    message,
  } = pod.status ?? {};
  const main = containerStatuses.find(({ name }) => name === CONTAINER);
  const ended = main?.state?.terminated ?? main?.lastState?.terminated;
  const disruption = conditions.find(({ type, status }) => type === 'DisruptionTarget' && status === 'True');
  if (ended?.reason === 'OOMKilled')
    return dead('OOMKilled', 'Lightning ran out of memory (OOMKilled); raise spec.resources');
  if (reason === 'Evicted' || (disruption && (ended || pod.metadata.deletionTimestamp)))
    return dead('PodEvicted', `Lightning's pod was evicted${detail(message ?? disruption?.message)}`);
  if (pod.metadata.deletionTimestamp)
    return dead('PodReplaced', "Lightning's pod was deleted or replaced, and its task with it");
  // In server mode Lightning never exits by choice, whatever its exit code says.
  if (ended)
    return dead(
      'LightningExited',
      `Lightning exited with code ${ended.exitCode} before the import was over${detail(ended.message)}`,
    );
  if (phase === 'Failed' || phase === 'Succeeded') {
    const init = initContainerStatuses.find(({ state }) => state?.terminated?.exitCode);
    const why = init ? `${init.name} exited with code ${init.state?.terminated?.exitCode}` : (message ?? reason);
    return dead('PodFailed', `Lightning's pod has ended${detail(why)}`);
  }
  if (main?.state?.running) return { state: 'running', pod };

  const waits = [...initContainerStatuses, ...containerStatuses].flatMap(({ image, state }) =>
    state?.waiting ? { image, ...state.waiting } : [],
  );
  const pull = waits.find((wait) => PULL_FAILURES.has(wait.reason ?? ''));
  if (pull) return starting('ImagePullFailed', `the image ${pull.image} cannot be pulled${detail(pull.message)}`);
  const unscheduled = conditions.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  if (!pod.spec?.nodeName)
    return starting('PodUnschedulable', `Lightning's pod is not scheduled${detail(unscheduled?.message)}`);
  return starting(
    'PodNotStarted',
    `Lightning's pod has not started${detail(waits.find((wait) => wait.message)?.message)}`,
  );
}
