import { randomUUID } from 'node:crypto';
import { Stall } from '../api/errors.ts';
import type { Transition } from '../api/events.ts';
import { canonicalJson } from '../api/hash.ts';
import { limits, retentionDays } from '../api/limits.ts';
import { type CommonStatus, refOfResource, type Resource } from '../api/resource.ts';
import { jsonBytes, timestamp } from '../api/values.ts';
import type { KindDefinition } from '../kit/kind.ts';
import type { Report } from '../kit/step.ts';
import { causeOf, decodeAttribute } from '../store/decode.ts';
import { expiryAfter, type NextIncarnation, type ResourceItem } from '../store/items.ts';
import type { Audit } from './audit.ts';
import { table } from './backend.ts';
import { actionDrafts, fitDrafts, statusFrom, type TransitionDraft, transitionsBetween } from './status.ts';
import { count } from './telemetry.ts';

/** The resource item changed under a step. The step ends, and runs again at once. */
export class Superseded extends Error {
  override name = 'Superseded';
}

/** What a new incarnation does not inherit. */
export const BLANK_INCARNATION = {
  status: undefined,
  statusRev: undefined,
  sequence: undefined,
  applied: undefined,
  resumedAt: undefined,
  deletedAt: undefined,
  orphan: undefined,
  retries: undefined,
  confirmed: undefined,
  next: undefined,
  expired: undefined,
} satisfies Partial<ResourceItem>;

/** Writes one step's statuses, each together with its transitions. */
export class StatusWriter {
  #item: ResourceItem;
  #status: CommonStatus;
  readonly #audit: Audit;
  readonly #resource: Resource;

  constructor(item: ResourceItem, resource: Resource, audit: Audit) {
    this.#item = item;
    this.#audit = audit;
    this.#resource = resource;
    // A copy, as a step may build its report by changing the status that it was given.
    this.#status = structuredClone(resource.status);
  }

  get status(): CommonStatus {
    return this.#status;
  }

  /** An intent is also refused if a command has changed the resource; any other write is skipped if it says nothing new. */
  async write(
    report: Report<KindDefinition>,
    extras: Pick<ResourceItem, 'applied' | 'resumedAt'>,
    { intent = false, keepsPhase = false } = {},
  ): Promise<void> {
    const { generation } = this.#item;
    const phaseAsOf = keepsPhase ? (this.#status.phaseGeneration ?? this.#status.observedGeneration) : generation;
    const status = canonicalJson({
      ...statusFrom(report, this.#status, generation, timestamp(Date.now())),
      phaseGeneration: phaseAsOf === generation ? undefined : phaseAsOf,
    });
    if (Buffer.byteLength(status) > limits.statusBytes)
      throw new Stall('StatusTooLarge', `the status is over ${limits.statusBytes} bytes`);
    const { applied, resumedAt } = this.#item;
    const isSame =
      status === this.#item.status &&
      extras.applied === applied &&
      extras.resumedAt === resumedAt &&
      this.#audit.actions.length === 0;
    if (isSame && !intent) return;

    const after = JSON.parse(status) as CommonStatus;
    await this.#commit(
      { status, ...extras },
      transitionsBetween(this.#status, after, this.#audit.actions, report.result),
      intent,
    );
    if (after.phase === 'Failed' && this.#status.phase !== 'Failed') count('FailedResources');
    this.#status = after;
  }

  /**
   * Leaves a tombstone, or starts the incarnation that was applied during deletion. Returns whether one started.
   * With `remember`, the tombstone keeps the resource and does not expire.
   */
  async forget(reason: string, message: string, { remember = false } = {}): Promise<boolean> {
    // An orphaned Cluster's resources live on, and so must what it knows for them.
    const lasts = remember || (this.#item.orphan && this.#resource.kind === 'Cluster');
    const remains = {
      ...(remember && { expired: JSON.stringify({ ...this.#resource, status: this.#status }) }),
      ...(!lasts && { ttl: expiryAfter(retentionDays.tombstone) }),
    };
    const next = this.#item.next === undefined ? undefined : decodeAttribute<NextIncarnation>(this.#item, 'next');
    const successor = next
      ? { uid: next.uid, manifest: JSON.stringify(next.manifest), generation: 1, createdAt: timestamp(Date.now()) }
      : { manifest: undefined, listKey: undefined, ...remains };
    const from = this.#status.phase;
    const drafts = [
      ...actionDrafts(this.#audit.actions, from),
      { type: 'Phase' as const, from, to: 'Deleted', reason, message },
    ];
    await this.#commit({ ...BLANK_INCARNATION, ...successor, specRev: randomUUID() }, drafts, true);
    return next !== undefined;
  }

  async #commit(changes: Partial<ResourceItem>, drafts: TransitionDraft[], sameSpec: boolean): Promise<void> {
    const item = this.#item;
    const transitions = this.#numbered(drafts);
    const set = {
      sequence: (item.sequence ?? 0) + transitions.length,
      ...changes,
      statusRev: randomUUID(),
      transitions: transitions.length > 0 ? JSON.stringify(transitions) : undefined,
    };
    const sameStatus = item.statusRev === undefined ? 'attribute_not_exists(#statusRev)' : '#statusRev = :statusRev';
    const written = await table().update<ResourceItem>(item, {
      set,
      when: `#uid = :uid AND ${sameStatus}${sameSpec ? ' AND #specRev = :specRev' : ''}`,
      values: { uid: item.uid, statusRev: item.statusRev, specRev: item.specRev },
      quiet: true,
    });
    // When the SDK repeats a write whose reply was lost, the repeat is refused although the write succeeded.
    if (!written && (await table().get<ResourceItem>(item))?.statusRev !== set.statusRev) throw new Superseded();
    this.#item = { ...item, ...set };
    this.#audit.stored(set.statusRev);
  }

  #numbered(drafts: TransitionDraft[]): Transition[] {
    const { uid, generation, sequence = 0 } = this.#item;
    const common = {
      resource: refOfResource(this.#resource),
      labels: this.#resource.metadata.labels ?? {},
      uid,
      generation,
      time: timestamp(Date.now()),
      command: causeOf(this.#item),
    };
    return fitDrafts(drafts, jsonBytes(common) + 30).map((draft, index) => ({
      ...common,
      sequence: sequence + index + 1,
      ...draft,
    }));
  }
}
