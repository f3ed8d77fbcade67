import {
  canonicalJson,
  type ClusterView,
  clusterView,
  DnsLabel,
  type KindDefinition,
  type Manifest,
  type Problem,
  unless,
  when,
} from '../../kit/index.ts';
import { nextTime, parseExpression } from './expression.ts';
import { MAX_WAITING } from './queue.ts';
import { inManifest, renderRun } from './runs.ts';
import type { RunRequest, Schedule, Spec } from './schema.ts';
import { requestedTime } from './times.ts';

/** Every field of it takes two digits, so no run has a longer name. */
export const SAMPLE_TIME = '2030-12-20T12:00:00Z';

interface Circumstances {
  previous?: Schedule;
  cluster?: ClusterView<unknown>;
  kinds: readonly KindDefinition[];
}

export function validate(schedule: Manifest<Spec>, circumstances: Circumstances): Problem[] {
  const { metadata, spec } = schedule;
  const isNew = (field: keyof Spec) =>
    canonicalJson(spec[field]) !== canonicalJson(circumstances.previous?.spec[field]);
  return [
    ...unless(
      DnsLabel.safeParse(metadata.name).success,
      'metadata.name',
      'labels the runs, so it must have no dot and be at most 63 characters',
    ),
    ...when(
      isNew('expression') && nextTime(parseExpression(spec.expression), Date.now(), spec) === undefined,
      'spec.expression',
      'names no time in the future',
    ),
    ...when(
      JSON.stringify(spec.manifest).includes('<aws.scheduler.'),
      'spec.manifest',
      "holds one of EventBridge's <aws.scheduler.…> attributes, which no run fills in; use {{date}} and {{time}}",
    ),
    ...(isNew('manifest') ? runProblems(schedule, circumstances) : []),
  ];
}

function runProblems(schedule: Manifest<Spec>, { cluster, kinds }: Circumstances): Problem[] {
  const { value, problems } = renderRun(schedule, SAMPLE_TIME, kinds);
  if (problems) return problems;
  const { kind, manifest } = value;
  if (kind.adminOnly || kind.scope === 'cluster' || kind.sendsCommands)
    return inManifest([{ path: 'kind', message: `a ${kind.kind} cannot be scheduled` }]);
  const { namespace } = schedule.metadata;
  return inManifest([
    ...unless(manifest.metadata.namespace === namespace, 'metadata.namespace', `must be the Schedule's, ${namespace}`),
    ...(kind.validate?.(manifest, { cluster: cluster && clusterView(kind, cluster.name, cluster.spec), kinds }) ?? []),
  ]);
}

export function refuseRun(schedule: Schedule, { time: text, again }: RunRequest): Problem[] {
  const { completed = [], active = [], queue = [] } = schedule.status;
  if (queue.filter(({ request }) => request !== undefined).length >= MAX_WAITING)
    return [{ path: '', message: `${MAX_WAITING} runs are waiting already, which is the limit` }];
  if (text === undefined) return [];
  if (!/^(19[7-9]|2[01]\d)\d-/.test(text)) return [{ path: 'time', message: 'must be in the years 1970 to 2199' }];
  const time = requestedTime(schedule, text);
  const isAmong = (runs: { time: string }[]) => runs.some((run) => run.time === time);
  const state = completed.includes(time)
    ? 'has completed'
    : isAmong(active)
      ? 'is under way'
      : isAmong(queue) && 'is waiting';
  return when(state && !again, 'time', `the run for ${time} ${state}; to run it once more, add --again`);
}
