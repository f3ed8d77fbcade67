// The `objects` command: what a resource has in its cluster, by name and state.
import type { V1Pod } from '@kubernetes/client-node';
import type { ObjectsAnswer, ObjectSummary } from '../../api/answers.ts';
import { limits } from '../../api/limits.ts';
import { chunksUpTo, plural, truncate } from '../../api/values.ts';
import type { Actions } from '../../kit/actions.ts';
import type { KindDefinition } from '../../kit/kind.ts';
import type { Surroundings } from '../../kit/step.ts';
import { unlessForbidden } from '../../kube/errors.ts';
import type { Live } from '../../kube/types.ts';
import { ownObjects, parentFinder, podsOfWorkloads } from './workloads.ts';

type Here = Surroundings<KindDefinition>;
type Verdict = Pick<ObjectSummary, 'state' | 'note'>;
type Count = 'readyReplicas' | 'numberReady' | 'desiredNumberScheduled';
type Stateful = Live<{
  spec?: { replicas?: number };
  status?: Partial<Record<Count, number>> & { phase?: string; conditions?: { type: string; status: string }[] };
}>;

const MAX_NOTE = 300;
const STARTING = new Set(['ContainerCreating', 'PodInitializing']);
const URGENCY = ['failing', 'waiting', 'ready', undefined];

export async function listObjects(actions: Actions, here: Here, leaving: Here): Promise<ObjectsAnswer> {
  const own = await ownObjects(actions, leaving);
  const pods = (await (actions.pods?.(here) ?? unlessForbidden(podsOfWorkloads(here.kube, own)))) ?? [];
  const readable = new Map(pods.map((pod) => [pod.metadata.uid, pod]));
  const lives = [...own.filter(({ metadata }) => !readable.has(metadata.uid)), ...pods];
  const parentOf = parentFinder(lives);
  const all = lives.map((live): ObjectSummary => {
    const { uid, namespace, name, deletionTimestamp } = live.metadata;
    const verdict: Verdict = deletionTimestamp ? { state: 'waiting', note: 'Terminating' } : verdictOf(live);
    const { containers, initContainers = [] } = readable.get(uid)?.spec ?? {};
    const names = containers && [...containers, ...initContainers].map((container) => container.name);
    return { uid, parent: parentOf(live), kind: live.kind, namespace, name, ...verdict, containers: names };
  });
  const kept = pods.length === 0 ? await actions.storedLog?.(here) : undefined;
  if (kept) all.push({ uid: 'kept', kind: 'Pod', name: kept.pod, note: 'has ended; its log was kept', containers: [] });

  const rank = ({ state, parent }: ObjectSummary) => URGENCY.indexOf(state) + (parent && state === 'ready' ? 2 : 0);
  const [objects = []] = chunksUpTo(
    all.toSorted((a, b) => rank(a) - rank(b)),
    limits.resultBytes - 1000,
  );
  return { objects, omitted: all.length - objects.length };
}

function verdictOf(live: Stateful): Verdict {
  const { kind, spec, status = {} } = live;
  const share = (ready = 0, wanted = 0): Verdict => ({
    state: ready >= wanted ? 'ready' : 'waiting',
    note: `${ready} of ${wanted} ready`,
  });
  if (kind === 'Pod') return podVerdict(live as Live<V1Pod>);
  if (kind === 'Deployment' || kind === 'StatefulSet') return share(status.readyReplicas, spec?.replicas);
  if (kind === 'DaemonSet') return share(status.numberReady, status.desiredNumberScheduled);
  if (kind === 'PersistentVolumeClaim')
    return { state: status.phase === 'Bound' ? 'ready' : 'waiting', note: status.phase };
  const conditions = Array.isArray(status.conditions) ? status.conditions : [];
  const holds = (type: string) => conditions.some((each) => each.type === type && each.status === 'True');
  if (holds('Failed')) return { state: 'failing', note: 'Failed' };
  if (holds('Complete') || holds('Ready')) return { state: 'ready', note: holds('Ready') ? 'Ready' : 'Complete' };
  return kind === 'Job' || conditions.some(({ type }) => type === 'Ready') ? { state: 'waiting' } : {};
}

function podVerdict({ status = {} }: Live<V1Pod>): Verdict {
  const { phase = 'Pending', conditions = [], initContainerStatuses = [], containerStatuses = [] } = status;
  const containers = [...initContainerStatuses, ...containerStatuses];
  const restarts = containers.reduce((sum, { restartCount }) => sum + restartCount, 0);
  const say = (state: Verdict['state'], ...parts: (string | undefined)[]): Verdict => {
    const text = truncate(parts.filter(Boolean).join(': '), MAX_NOTE);
    return { state, note: restarts > 0 ? `${text}; ${plural(restarts, 'restart')}` : text };
  };
  if (phase === 'Succeeded') return say('ready', phase);
  const stuck = containers.map(({ state }) => state?.waiting).find((it) => it?.reason && !STARTING.has(it.reason));
  if (stuck) return say('failing', stuck.reason, stuck.message);
  const ended = containers.map(({ state }) => state?.terminated).find((it) => it?.exitCode);
  if (ended) return say('failing', ended.reason, `exit code ${ended.exitCode}`);
  if (phase === 'Failed') return say('failing', status.reason ?? phase, status.message);
  const [ready, scheduled] = ['Ready', 'PodScheduled'].map((name) => conditions.find(({ type }) => type === name));
  if (scheduled?.status === 'False') return say('waiting', scheduled.reason, scheduled.message);
  return ready?.status === 'True' ? say('ready', phase) : say('waiting', phase === 'Running' ? 'Not ready' : phase);
}
