import { randomUUID } from 'node:crypto';
import { Stall } from '../api/errors.ts';
import type { Transition } from '../api/events.ts';
import { canonicalJson } from '../api/hash.ts';
import { limits, retentionDays } from '../api/limits.ts';
import { type CommonStatus, isTrue, refOfResource, type Resource } from '../api/resource.ts';
import { chunks, jsonBytes, timestamp } from '../api/values.ts';
import { displayOf } from '../kit/display.ts';
import type { KindDefinition } from '../kit/kind.ts';
import type { Report } from '../kit/step.ts';
import { causeOf, nextIncarnationOf, splitStatus } from '../store/decode.ts';
import { expiryAfter, FORMAT, type ResourceItem } from '../store/items.ts';
import { shownLabels } from '../store/owners.ts';
import type { Audit } from './audit.ts';
import { table } from './backend.ts';
import { changeDraft, unannouncedChanges } from './changes.ts';
import { actionDrafts, fitDrafts, statusFrom, type TransitionDraft, transitionsBetween } from './status.ts';
import { logger } from './telemetry.ts';

/** The resource item changed under a step. The step ends, and runs again at once. */
export class Superseded extends Error {
  override name = 'Superseded';
}

const CHANGES_PER_WRITE = 4;

/** What a new incarnation does not inherit. */
export const BLANK_INCARNATION = {
  status: undefined,
  bookkeeping: undefined,
  display: undefined,
  announcedChange: undefined,
  paused: undefined,
  requests: undefined,
  handled: undefined,
  revision: undefined,
  readyRevision: undefined,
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
  readonly #kind: KindDefinition;

  constructor(kind: KindDefinition, item: ResourceItem, resource: Resource, audit: Audit) {
    this.#kind = kind;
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
    const whole = canonicalJson({
      ...statusFrom(report, this.#status, generation, timestamp(Date.now())),
      phaseGeneration: phaseAsOf === generation ? undefined : phaseAsOf,
    });
    if (Buffer.byteLength(whole) > limits.statusBytes)
      throw new Stall('StatusTooLarge', `the status is over ${limits.statusBytes} bytes`);
    const after = JSON.parse(whole) as CommonStatus;
    const [shown, hidden] = splitStatus(after, this.#kind.bookkeeping);
    const changes = {
      status: canonicalJson(shown),
      bookkeeping: Object.keys(hidden).length > 0 ? canonicalJson(hidden) : undefined,
      display: this.#displayOf(after),
      readyRevision: (isTrue(after, 'Ready') && this.#resource.metadata.revision) || this.#item.readyRevision,
      handled: report.handled ?? this.#item.handled,
      ...extras,
    } satisfies Partial<ResourceItem>;
    const isSame =
      Object.entries(changes).every(([name, value]) => value === this.#item[name as keyof ResourceItem]) &&
      this.#audit.actions.length === 0;
    if (isSame && !intent) return;

    const drafts = transitionsBetween(this.#status, after, this.#audit.actions, report.result);
    const announcements = await this.#announceChanges(drafts.length > 0);
    // An earlier release would act without the bookkeeping, so the format must stop it.
    const format = changes.bookkeeping !== undefined && { format: FORMAT };
    await this.#commit({ ...changes, ...format, announcedChange: generation }, [...announcements, ...drafts], intent);
    this.#audit.stored(this.#item.statusRev);
    this.#status = after;
  }

  /**
   * Leaves a tombstone, or starts the incarnation that was applied during deletion. Returns whether one started.
   * With `remember`, the tombstone keeps the resource and does not expire.
   */
  async forget(reason: string, message: string, { remember = false } = {}): Promise<boolean> {
    // An orphaned Cluster's resources live on, and so must what it knows for them.
    const lasts = remember || (this.#item.orphan && this.#kind.registry);
    const remains = {
      ...(remember && { expired: JSON.stringify({ ...this.#resource, status: this.#status }) }),
      ...(!lasts && { ttl: expiryAfter(retentionDays.tombstone) }),
    };
    const next = nextIncarnationOf(this.#item, this.#kind);
    const successor = next
      ? {
          uid: next.uid,
          manifest: JSON.stringify(next.manifest),
          author: next.author,
          owner: next.owner,
          revision: next.revision,
          generation: 1,
          createdAt: timestamp(Date.now()),
        }
      : { manifest: undefined, listKey: undefined, ...remains };
    const from = this.#status.phase;
    const drafts = [
      ...(await this.#announceChanges(true)),
      ...actionDrafts(this.#audit.actions, from),
      { type: 'Phase' as const, from, to: 'Deleted', reason, message },
    ];
    await this.#commit({ ...BLANK_INCARNATION, ...successor, specRev: randomUUID() }, drafts, true);
    this.#audit.stored(this.#item.statusRev);
    return next !== undefined;
  }

  /**
   * A transition for each change since the last status. Those that might not fit beside it are stored first.
   * Other transitions name the last command, so if there are some, only a changed manifest or a request needs one of its own.
   */
  async #announceChanges(hasOthers: boolean): Promise<TransitionDraft[]> {
    const { phase, observedGeneration } = this.#status;
    const outcomes = (await unannouncedChanges(this.#item, observedGeneration)).filter(
      ({ id, fields, request }) => !hasOthers || (fields ?? request) !== undefined || id !== causeOf(this.#item).id,
    );
    const batches = chunks(
      outcomes.map((outcome) => changeDraft(outcome, phase)),
      CHANGES_PER_WRITE,
    );
    for (const batch of batches.slice(0, -1)) {
      await this.#commit({ announcedChange: batch.at(-1)?.generation }, batch, false);
      await this.#audit.carryOver(this.#item.statusRev);
    }
    return batches.at(-1) ?? [];
  }

  /** A column that throws must not keep the status from being stored. */
  #displayOf(status: CommonStatus): string | undefined {
    try {
      const display = JSON.stringify(displayOf(this.#kind, { ...this.#resource, status }));
      return Buffer.byteLength(display) <= limits.displayBytes ? display : undefined;
    } catch (error) {
      logger.warn('cannot work out the columns', { error });
      return undefined;
    }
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
  }

  #numbered(drafts: TransitionDraft[]): Transition[] {
    const { uid, generation, sequence = 0 } = this.#item;
    const common = {
      resource: refOfResource(this.#resource),
      labels: shownLabels(this.#item, this.#resource.metadata.labels),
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
