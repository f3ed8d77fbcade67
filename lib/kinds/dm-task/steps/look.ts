// What the steps of both kinds share: one look at DM, the status that it builds up, and how it ends early.
import {
  conditionOf,
  type Health,
  isTrue,
  type KindDefinition,
  reconciling,
  type Report,
  secondsSince,
  stalled,
  type StatusOf,
  type StepContext,
  type StepResult,
} from '../../../kit/index.ts';

const MAX_POLL_SECONDS = 30;
/** A refused request may have run DM's precheck, which loads both databases. */
const STALLED_SECONDS = 120;

/** Ends a look, with the health to report. */
export class Held extends Error {
  override name = 'Held';
  readonly health: Health;
  readonly seconds: number | undefined;

  constructor(health: Health, seconds?: number) {
    super(health.message);
    this.health = health;
    this.seconds = seconds;
  }
}

export const waiting = (reason: string, message: string, seconds?: number): Held =>
  new Held(reconciling(reason, message), seconds);
export const stuck = (reason: string, message: string, seconds = MAX_POLL_SECONDS): Held =>
  new Held(stalled(reason, message), seconds);
export const refused = (reason: string, message: string): Held => stuck(reason, message, STALLED_SECONDS);

/** Soon after something has begun, and less often the longer it takes. */
export const pollAfter = (since: string, now: number): number =>
  Math.min(MAX_POLL_SECONDS, Math.max(2, secondsSince(since, now) / 3));

export class Look<K extends KindDefinition> {
  readonly context: StepContext<K>;
  /** Changed as the look goes on, so that whatever ends it, what was done is stored. */
  readonly status: Partial<StatusOf<K>>;
  phase: string;
  conditions: Report<K>['conditions'];

  constructor(context: StepContext<K>) {
    this.context = context;
    this.status = structuredClone(context.resource.status) as Partial<StatusOf<K>>;
    this.phase = context.resource.status.phase;
  }

  /** Time in which the cluster was unreachable or paused is held against nobody. */
  secondsWaited(since: string): number {
    const { now, resumedAt } = this.context;
    return Math.min(secondsSince(since, now), (now - resumedAt) / 1000);
  }

  /** Stores the status now. Throws, so that nothing more is done, if a command has changed the resource meanwhile. */
  async intend(reason: string, message: string): Promise<void> {
    const { metadata, status } = this.context.resource;
    const before = conditionOf(status, 'Ready');
    // Trying the same thing again is no news.
    const staysStalled = before && isTrue(status, 'Stalled') && status.observedGeneration === metadata.generation;
    await this.context.save(
      this.#report(staysStalled ? stalled(before.reason, before.message) : reconciling(reason, message)),
    );
  }

  /** Does something that belongs in the history. */
  async act<T>(reason: string, message: string, work: () => Promise<T>): Promise<T> {
    await this.context.announce(reason, message);
    const result = await work();
    this.context.record(reason, message);
    return result;
  }

  result(health: Health, next: number | 'resync' | 'done'): StepResult<K> {
    return { ...this.#report(health), next };
  }

  async run(work: () => Promise<StepResult<K>>): Promise<StepResult<K>> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof Held)) return { ...this.#report(reconciling('StepFailed', '')), error };
      const { resource, now } = this.context;
      const { status, lastTransitionTime = '' } = conditionOf(resource.status, 'Ready') ?? {};
      const since = resource.metadata.deletionTimestamp ?? (status === 'False' ? lastTransitionTime : undefined);
      return this.result(error.health, error.seconds ?? (since ? pollAfter(since, now) : 2));
    }
  }

  #report(health: Health): Report<K> {
    return { phase: this.phase, health, status: this.status, conditions: this.conditions };
  }
}
