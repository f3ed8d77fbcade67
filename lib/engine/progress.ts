// Turns a wait that gets nowhere into a stall, for every kind.
import { canonicalJson, hashOf } from '../api/hash.ts';
import { plural } from '../api/values.ts';
import { type Health, stalled } from '../kit/health.ts';
import type { KindDefinition } from '../kit/kind.ts';
import type { Report, Surroundings } from '../kit/step.ts';
import { hindrancesOf } from '../kube/hindrances.ts';
import type { Progress } from '../store/items.ts';
import { FLEET } from '../api/resource.ts';

const PATIENCE_SECONDS = 900;
/** Causes that only Events or finalizers show are looked for after this long. */
const SUSPICION_SECONDS = 120;
/** Going round the same few states, as with a crashing pod, is no progress. */
const REMEMBERED_STATES = 8;
const TIMES = /\d{4}-\d\d-\d\dT[\d:.]{8,18}Z/g;

/** The health to store for a report, and the progress to remember. Time before `resumedAt` does not count. */
export async function watchProgress(
  { kube, objects, resource: { metadata }, now, log }: Surroundings<KindDefinition>,
  report: Report<KindDefinition>,
  before: Progress | undefined,
  resumedAt: number,
): Promise<{ health: Health; progress?: Progress }> {
  const progress = progressAfter(report, metadata.generation, before, now);
  const idleSeconds = progress ? (now - Math.max(progress.at, resumedAt)) / 1000 : 0;
  if (idleSeconds < SUSPICION_SECONDS || metadata.cluster === FLEET)
    return { health: healthAfter(report.health, idleSeconds, []), progress };
  // The report may tell of something that the step has done, so it must be stored even if this fails.
  const hindrances = await hindrancesOf(kube, objects.live, metadata.uid, now).catch((error: unknown) => {
    log.warn('cannot look for what holds the resource up', { error });
    return [];
  });
  return { health: healthAfter(report.health, idleSeconds, hindrances), progress };
}

/** Nothing while the resource is ready. */
export function progressAfter(
  { phase, health, status, conditions }: Report<KindDefinition>,
  generation: number,
  before: Progress | undefined,
  now: number,
): Progress | undefined {
  if (health.state === 'ready') return undefined;
  // A kind may hand back the status that it was given, with the engine's own fields.
  const own = { ...status, observedGeneration: undefined, phase: undefined, conditions: undefined };
  const content = canonicalJson([generation, phase, health.reason, health.message, own, conditions?.map(essence)]);
  // Trying the same thing again at a later time is no progress.
  const state = hashOf(content.replaceAll(TIMES, ''), 6);
  if (before?.states.includes(state)) return before;
  return { at: now, states: [...(before?.states ?? []), state].slice(-REMEMBERED_STATES) };
}

const essence = ({ type, status, reason }: { type: string; status: string; reason: string }) => [type, status, reason];

/** `hindrances` are what the cluster shows to be in the way, and so are a reason to stall without more waiting. */
function healthAfter(health: Health, idleSeconds: number, hindrances: string[]): Health {
  const { state, reason, message, patienceSeconds = PATIENCE_SECONDS } = health;
  if (hindrances.length > 0)
    return stalled(reason, [message, ...hindrances.filter((cause) => !message.includes(cause))].join('; '));
  return state === 'reconciling' && idleSeconds >= patienceSeconds
    ? stalled(reason, `no progress for over ${plural(Math.floor(patienceSeconds / 60), 'minute')}: ${message}`)
    : health;
}
