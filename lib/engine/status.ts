// Turns a step's report into a stored status and the transitions that lead to it. Pure.
import type { Transition } from '../api/events.ts';
import { limits } from '../api/limits.ts';
import { type CommonStatus, type Condition, conditionOf } from '../api/resource.ts';
import { jsonBytes, truncate } from '../api/values.ts';
import type { Health } from '../kit/health.ts';
import type { KindDefinition } from '../kit/kind.ts';
import type { Report } from '../kit/step.ts';

export type TransitionDraft = Pick<
  Transition,
  'type' | 'from' | 'to' | 'reason' | 'message' | 'conditions' | 'result'
> &
  Partial<Pick<Transition, 'generation' | 'command' | 'fields'>>;
export interface Action {
  reason: string;
  message: string;
}

const HEALTH_CONDITIONS = new Set(['Ready', 'Reconciling', 'Stalled']);

export function statusFrom(
  report: Report<KindDefinition>,
  previous: CommonStatus,
  generation: number,
  time: string,
): CommonStatus {
  const { conditions: own = [] } = report;
  const staysStalled = own.some(({ type }) => type === 'Stalled');
  const ofHealth = conditionsOf(report.health).filter(({ type }) => type === 'Ready' || !staysStalled);
  const conditions = [...ofHealth, ...own].map((condition) => {
    const before = conditionOf(previous, condition.type);
    const lastTransitionTime = before?.status === condition.status ? before.lastTransitionTime : time;
    return { ...condition, message: truncate(condition.message, limits.messageCharacters), lastTransitionTime };
  });
  return { ...report.status, observedGeneration: generation, phase: report.phase, conditions };
}

/** A stored status as a report, for a step that could not make one. */
export function reportOf(status: CommonStatus, keepsStall = false): Omit<Report<KindDefinition>, 'health'> {
  return {
    phase: status.phase,
    status,
    conditions: status.conditions.filter(
      ({ type }) => !HEALTH_CONDITIONS.has(type) || (keepsStall && type === 'Stalled'),
    ),
  };
}

/** Adds the engine's own conditions. `uses` are what the resource uses although the Cluster's defaults refuse it. */
export function withEngineConditions<R extends Pick<Report<KindDefinition>, 'conditions'>>(
  report: R,
  isPaused: boolean,
  uses?: string[],
  contest?: string,
): R {
  const replaced = ['Paused', ...(uses ? ['PolicyExceeded', 'Contested'] : [])];
  const holds = (type: string, reason: string, message: string) => ({ type, status: 'True', reason, message });
  const conditions = [
    ...(report.conditions ?? []).filter(({ type }) => !replaced.includes(type)),
    ...(uses?.length ? [holds('PolicyExceeded', 'AlreadyRunning', uses.join('; '))] : []),
    ...(contest
      ? [holds('Contested', 'ChangedBack', `${contest}, and does so again each time that it is put back`)]
      : []),
    ...(isPaused ? [holds('Paused', 'Paused', 'nothing is changed until "lullplane resume"')] : []),
  ];
  return { ...report, conditions };
}

export function transitionsBetween(
  before: CommonStatus,
  after: CommonStatus,
  actions: Action[],
  result?: Transition['result'],
): TransitionDraft[] {
  const drafts = actionDrafts(actions, before.phase);
  const changed = after.conditions.filter((condition) => {
    const was = conditionOf(before, condition.type);
    return was?.status !== condition.status || was.reason !== condition.reason;
  });
  const cleared = before.conditions
    .filter(({ type }) => !conditionOf(after, type))
    .map((condition): Condition => ({ ...condition, status: 'False', reason: 'Cleared', message: '' }));
  const phases = { from: before.phase, to: after.phase };
  const conditions = [...changed, ...cleared];
  const ready = conditionOf(after, 'Ready');

  if (before.phase !== after.phase || conditions.length > 0) {
    const isPhase = before.phase !== after.phase;
    const { reason = '', message = '' } = (isPhase ? ready : conditions[0]) ?? {};
    drafts.push({
      type: isPhase ? 'Phase' : 'Condition',
      ...phases,
      reason,
      message,
      conditions,
      ...(result && { result }),
    });
  }
  return drafts;
}

export function actionDrafts(actions: Action[], phase: string): TransitionDraft[] {
  return actions.map(({ reason, message }) => ({
    type: 'Action',
    from: phase,
    to: phase,
    reason,
    message: truncate(message, limits.messageCharacters),
  }));
}

/** Folds the earliest drafts into one until the rest fit a write, given what each transition adds to its draft. */
export function fitDrafts(drafts: TransitionDraft[], overheadBytes: number): TransitionDraft[] {
  const fits = (kept: TransitionDraft[]) => jsonBytes(kept) + kept.length * overheadBytes <= limits.transitionBytes;
  let kept = drafts;
  for (let folded = 2; !fits(kept) && folded < drafts.length; folded += 1) {
    const message = drafts
      .slice(0, folded)
      .map((draft) => `${draft.reason}: ${draft.message}`)
      .join('; ');
    kept = [...actionDrafts([{ reason: 'SeveralActions', message }], drafts[0]?.from ?? ''), ...drafts.slice(folded)];
  }
  return fits(kept) ? kept : kept.map(({ conditions: _conditions, result: _result, ...draft }) => draft);
}

function conditionsOf({ state, reason, message }: Health): Omit<Condition, 'lastTransitionTime'>[] {
  if (state === 'ready') return [{ type: 'Ready', status: 'True', reason, message }];
  return [
    // An unreachable cluster says nothing about the workload.
    { type: 'Ready', status: reason === 'ClusterUnreachable' ? 'Unknown' : 'False', reason, message },
    { type: state === 'stalled' ? 'Stalled' : 'Reconciling', status: 'True', reason, message },
  ];
}
