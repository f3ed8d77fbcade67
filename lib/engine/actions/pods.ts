import type { V1Pod } from '@kubernetes/client-node';
import type { KillPodAnswer, LogsAnswer } from '../../api/answers.ts';
import type { Command } from '../../api/command.ts';
import { limits, retentionDays } from '../../api/limits.ts';
import { displayName, type Resource } from '../../api/resource.ts';
import { jsonBytes } from '../../api/values.ts';
import type { Actions } from '../../kit/actions.ts';
import type { KindDefinition } from '../../kit/kind.ts';
import type { Surroundings } from '../../kit/step.ts';
import { Pods } from '../../kube/builtin.ts';
import { type LogLine, readLogLines, readPodLog } from '../../kube/pod-log.ts';
import type { Live, ObjectName } from '../../kube/types.ts';
import { expiryAfter, FORMAT, itemKeys, type ValueItem } from '../../store/items.ts';
import { table } from '../backend.ts';
import { ownObjects, podsOfWorkloads } from './workloads.ts';

type Here = Surroundings<KindDefinition>;

const LOG_BYTES = limits.resultBytes - 1000;

export async function readLogs(
  actions: Actions,
  here: Here,
  command: Extract<Command, { action: 'logs' }>,
  leaving: Here,
): Promise<LogsAnswer> {
  const pods = await (actions.pods?.(here, command.pod) ??
    podsOfWorkloads(here.kube, await ownObjects(actions, leaving)));
  const kept = pods.length === 0 ? await actions.storedLog?.(here) : undefined;
  const isThere = pods.some(({ metadata }) => metadata.name === command.pod);
  if (command.cursor && command.pod && !isThere) return { pod: command.pod, log: '' };
  if (kept && (command.pod ?? kept.pod) === kept.pod) return kept;

  const ofPart = command.pod && !isThere ? actions.podOfPart?.(command.pod, pods, here) : undefined;
  const pod = ofPart ?? choose(pods, command.pod, here.resource);
  const container = command.container ?? actions.container?.(pod, here) ?? pod.spec?.containers[0]?.name;
  const options = { ...command, container };
  const shown = async (raw: string) => {
    let log = (await actions.redact?.(raw, here)) ?? raw;
    while (jsonBytes(log) > LOG_BYTES) log = log.slice(Math.ceil(log.length / 4));
    return { pod: pod.metadata.name, log };
  };
  if (command.cursor === undefined) return shown(await readPodLog(here.kube, pod.metadata, options));

  const lines = await readLogLines(here.kube, pod.metadata, options, command.cursor);
  const taken = firstThatFit(lines);
  const { state } = pod.status?.containerStatuses?.find(({ name }) => name === container) ?? {};
  const hasEnded = (command.previous === true || state?.terminated !== undefined) && taken.length === lines.length;
  const cursor = hasEnded ? undefined : (taken.at(-1)?.time ?? command.cursor);
  return { ...(await shown(taken.map(({ text }) => text).join(''))), cursor };
}

/** Half of the limit is left for redaction, which may lengthen them. */
function firstThatFit(lines: LogLine[]): LogLine[] {
  let bytes = 0;
  return lines.filter(({ text }, index) => (bytes += jsonBytes(text)) <= LOG_BYTES / 2 || index === 0);
}

/** The pod's UID is stored first, so that a repeated delivery cannot kill its successor of the same name. */
export async function killPod(
  actions: Actions,
  here: Here,
  command: Extract<Command, { action: 'kill-pod' }>,
): Promise<KillPodAnswer> {
  const key = itemKeys.pin(command.id);
  let pin = await table().get<ValueItem>(key);
  if (!pin) {
    const { namespace, name, uid } = choose(
      (await actions.pods?.(here, command.pod)) ?? [],
      command.pod,
      here.resource,
    ).metadata;
    const mine = {
      ...key,
      format: FORMAT,
      value: JSON.stringify({ namespace, name, uid }),
      ttl: expiryAfter(retentionDays.outcome),
    };
    pin = (await table().put(mine, { when: 'attribute_not_exists(#pk)' })) ? mine : await table().get<ValueItem>(key);
  }
  const target = JSON.parse(pin?.value ?? '') as ObjectName & { uid: string };
  await here.kube.delete(Pods, target);
  return { pod: target.name, uid: target.uid };
}

function choose(pods: Live<V1Pod>[], name: string | undefined, { kind, metadata }: Resource): Live<V1Pod> {
  const [only, ...others] = pods.filter((pod) => name === undefined || pod.metadata.name === name);
  if (only && others.length === 0) return only;
  const owner = displayName({ kind, ...metadata });
  if (pods.length === 0) throw new Error(`${owner} has no pods`);
  const names = pods
    .slice(0, 20)
    .map((pod) => pod.metadata.name)
    .join(', ');
  throw new Error(
    name === undefined
      ? `${owner} has several pods; name one of ${names}`
      : `${owner} has no pod "${name}"; it has ${names}`,
  );
}
