// What the step learns after applying: pods, their records, and the scheduling precheck.
import {
  chunks,
  type Condition,
  conditionOf,
  Deployments,
  Events,
  hashOf,
  type Kube,
  type ObjectType,
  Pods,
  Services,
  StatefulSets,
  unlessForbidden,
} from '../../../kit/index.ts';
import { customOperator, type Group, isBatch } from '../group.ts';
import {
  DEAD_DETAIL,
  DEAD_RETENTION_MS,
  deadInstances,
  endOf,
  type Instance,
  instanceEvents,
  type PodRecord,
  podRecord,
  PODS_DETAIL,
  type Trouble,
} from '../pod-records.ts';
import { precheck, PRECHECK_DETAIL, refusalOf } from '../precheck.ts';
import { podClassifier, serviceStatuses } from '../readiness.ts';
import type { ServiceStatus, Status } from '../schema.ts';
import { type Context, listNodeLabels, type Observation, podQuery } from './observe.ts';

export type OwnCondition = Omit<Condition, 'lastTransitionTime'>;

/** Lets a step that sees nothing new get by with one read. */
const DIGEST_DETAIL = 'pods-digest';
const PODS_PER_ITEM = 50;

const EVENT_REASONS: Record<string, string> = {
  FailedScheduling: 'Unschedulable',
  FailedMount: 'MountFailed',
  FailedAttachVolume: 'MountFailed',
  FailedCreatePodSandBox: 'NetworkFailed',
  NetworkNotReady: 'NetworkFailed',
  NodeNotReady: 'NodeNotReady',
};

export async function inspect(
  context: Context,
  { group, seen, ownNamespace, holds }: Observation,
): Promise<{ services: ServiceStatus[]; pods: PodRecord[] }> {
  const { kube, now } = context;
  const operator = customOperator(group.spec);
  if (operator && ownNamespace) {
    const made: ObjectType[] = operator === 'redis' ? [Services, StatefulSets, Deployments] : [Services];
    seen.add(...(await Promise.all(made.map((type) => kube.list(type, { namespace: group.namespace })))).flat());
  }
  const classify = podClassifier(group);
  const pods = await kube.listAs(Pods, podQuery(group, ownNamespace !== undefined), (pod) => {
    const { service, container } = classify(pod.metadata);
    return podRecord(pod, service, container, now);
  });
  await keepRecords(context, group, pods);
  return { services: serviceStatuses(group, pods, holds, await hintsFromEvents(kube, group, pods)), pods };
}

/** A volume that will not mount, or a network that is not there, shows only in Events. The newest one counts. */
async function hintsFromEvents(kube: Kube, { namespace }: Group, pods: PodRecord[]): Promise<Map<string, Trouble>> {
  const silent = new Map(pods.filter(({ ready, trouble }) => !ready && !trouble).map((pod) => [pod.uid, pod]));
  if (silent.size === 0) return new Map();
  const query = { namespace, fieldSelector: 'type=Warning,involvedObject.kind=Pod' };
  const events = await unlessForbidden(
    kube.listAs(
      Events,
      query,
      ({ involvedObject: { uid = '' }, reason: seen = '', message = '', lastTimestamp, eventTime }) => {
        const pod = silent.get(uid);
        const reason = EVENT_REASONS[seen];
        const isPast =
          reason === 'Unschedulable' ? pod?.node : pod?.phase !== (reason === 'NodeNotReady' ? 'Running' : 'Pending');
        return pod && reason && !isPast
          ? [{ uid, reason, message, time: Date.parse(lastTimestamp ?? eventTime ?? '') || 0 }]
          : [];
      },
    ),
  );
  return new Map(
    (events ?? [])
      .flat()
      .toSorted((a, b) => a.time - b.time)
      .map(({ uid, reason, message }) => [uid, { reason, message }]),
  );
}

/** The dead are stored before the records that they were derived from are replaced, so a crash loses none. */
async function keepRecords(context: Context, { spec }: Group, pods: PodRecord[]): Promise<void> {
  const { details, now } = context;
  const pages = chunks(pods, PODS_PER_ITEM);
  const digest = hashOf(pages.map((page) => hashOf(page)));
  const stored = await details.get<{ digest: string; validUntil: number }>(DIGEST_DETAIL);
  if (stored?.digest === digest && now < stored.validUntil) return;

  const [storedPages, known = []] = await Promise.all([
    details.list<PodRecord[]>(PODS_DETAIL),
    details.get<Instance[]>(DEAD_DETAIL),
  ]);
  const before = [...storedPages.values()].flat();
  const dead = deadInstances(known, before, pods, now);
  const instancesOf = (records: PodRecord[]) => records.flatMap(({ instances }) => instances);
  const living = instancesOf(pods).filter(({ state }) => state !== 'Dead');
  // The runs of a Job are meant to come and go.
  const batch = new Set(spec.services.filter(isBatch).map(({ name }) => name));
  const lasting = [...living, ...dead].filter(({ service }) => !batch.has(service));
  const events = instanceEvents([...instancesOf(before), ...known], lasting);
  for (const { reason, message } of events) await context.announce(reason, message);

  if (hashOf(dead) !== hashOf(known)) await details.put([[DEAD_DETAIL, dead]]);
  await details.replace(
    PODS_DETAIL,
    new Map(pages.map((page, index) => [PODS_DETAIL + String(index).padStart(4, '0'), page])),
  );
  await details.put([[DIGEST_DETAIL, { digest, validUntil: Math.min(now, ...dead.map(endOf)) + DEAD_RETENTION_MS }]]);
  for (const { reason, message } of events) context.record(reason, message);
}

/** Nodes are listed for a new spec, and again only while something has nowhere to run. */
export async function checkScheduling(
  { kube, details, resource: { metadata, status } }: Context,
  group: Group,
  services: ServiceStatus[],
): Promise<{ condition: OwnCondition; precheck?: Status['precheck'] }> {
  const { generation } = metadata;
  const last = conditionOf(status, 'Schedulable');
  const isStuck = services.some(({ reason }) => reason === 'Unschedulable');
  if (last?.status === 'True' && status.precheck?.generation === generation && !isStuck)
    return { condition: last, precheck: status.precheck };

  const nodes = await listNodeLabels(kube);
  const type = 'Schedulable';
  if (!nodes)
    return { condition: { type, status: 'Unknown', reason: 'Forbidden', message: 'nodes may not be listed' } };
  const verdicts = group.spec.services.map((service) => precheck(service, nodes));
  const digest = hashOf(verdicts);
  if (digest !== status.precheck?.digest || generation !== status.precheck.generation)
    await details.put([[PRECHECK_DETAIL, verdicts]]);
  const refusals = verdicts.flatMap((verdict) => refusalOf(verdict) ?? []);
  return {
    condition:
      refusals.length > 0
        ? { type, status: 'False', reason: 'NoMatchingNode', message: refusals.join('; ') }
        : { type, status: 'True', reason: 'NodesMatch', message: 'every service has a node that it may run on' },
    precheck: { generation, digest },
  };
}
