import { messageOf } from '../../api/values.ts';
import { hasStatus } from '../../kube/errors.ts';
import { OWNER_LABEL } from '../../kube/marks.ts';
import { pathOf } from '../../kube/types.ts';
import type { WatchClient, WatchEvent } from '../../kube/watch.ts';
import { EVERY_OBJECT, type Scope } from '../../store/watch.ts';

/** Load balancers drop a connection after 350 idle seconds, and etcd forgets a version after 300. */
const CYCLE_SECONDS = 225;
const SILENCE_MS = (CYCLE_SECONDS + 30) * 1000;
/** A watch that resumes this soon has lost nothing but time, which is not worth waking every resource for. */
const GRACE_MS = 30_000;
const MAX_BACKOFF_MS = 30_000;
const REFUSAL_STANDS_MS = 300_000;

export interface Listener {
  onChange(watch: ScopeWatch, event: Exclude<WatchEvent, { type: 'ERROR' }>): void;
  /** It goes on from the present. `wasLost` if it had an earlier version, which the server has forgotten. */
  onFreshStart(watch: ScopeWatch, wasLost: boolean): void;
  onEnd(): void;
}

/** One watch, across its reconnections. It keeps a version, and nothing about objects. */
export class ScopeWatch {
  readonly scope: Scope;
  /** Every event up to this one has reached the listener. */
  version: string | undefined;
  refusal: 'Forbidden' | 'Absent' | undefined;
  failure: { since: number; count: number; message: string } | undefined;
  readonly #listener: Listener;
  #stop: (() => void) | undefined;
  #isTried: boolean;
  #isLost = false;
  #hasBookmarks = false;
  #isClosed = false;
  #dueAt = 0;

  /** With a `version`, it goes on from a predecessor's, and is sound until it fails. */
  constructor(scope: Scope, version: string | undefined, listener: Listener) {
    this.scope = scope;
    this.version = version;
    this.#isTried = version !== undefined;
    this.#listener = listener;
  }

  get isSound(): boolean {
    return this.#isTried && !this.refusal && Date.now() - (this.failure?.since ?? Infinity) < GRACE_MS;
  }

  /** When it must be opened, or taken for dead. */
  get dueAt(): number {
    return this.#dueAt;
  }

  async open(client: WatchClient): Promise<void> {
    this.#stop?.();
    const { apiVersion, plural, namespace, name } = this.scope;
    const path = pathOf({ apiVersion, plural, kind: '' }, { namespace });
    const fieldSelector = name && name !== EVERY_OBJECT ? `metadata.name=${name}` : undefined;
    try {
      // Without bookmarks, a quiet watch would keep its version until that is too old.
      const head = this.version && this.#hasBookmarks ? undefined : await client.head(path, { fieldSelector });
      const from = this.version ?? head;
      const query = {
        fieldSelector,
        labelSelector: name ? undefined : OWNER_LABEL,
        resourceVersion: from,
        timeoutSeconds: String(CYCLE_SECONDS),
      };
      const started = Date.now();
      const onEnd = (error: unknown) => {
        const hasRunLong = Date.now() - started > GRACE_MS;
        if (!error && hasRunLong && this.version === from) this.version = head ?? from;
        // What is accepted and then ends at once has not recovered.
        if (hasRunLong) this.failure = undefined;
        if (error || !hasRunLong) this.#fail(error ?? new Error('the server ended the watch at once'));
        else this.#dueAt = 0;
        this.#listener.onEnd();
      };
      const [isFresh, earlier] = [this.version === undefined, this.failure];
      this.#hasBookmarks = false;
      this.#stop = await client.watch(
        path,
        query,
        (event) => this.#receive(event),
        (error) => ((this.failure ??= earlier), onEnd(error)),
      );
      if (this.#isClosed) return this.#stop();
      if (isFresh) this.#listener.onFreshStart(this, this.#isLost);
      this.version ??= from;
      [this.refusal, this.failure, this.#isTried, this.#isLost] = [undefined, undefined, true, false];
      this.#dueAt = Date.now() + SILENCE_MS;
    } catch (error) {
      this.#fail(error);
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#stop?.();
  }

  #receive(event: WatchEvent): void {
    if (event.type === 'ERROR')
      throw Object.assign(new Error(event.object.message), { isGone: event.object.code === 410 });
    if (event.type === 'BOOKMARK') this.#hasBookmarks = true;
    this.#listener.onChange(this, event);
    this.version = event.object.metadata.resourceVersion;
  }

  #fail(error: unknown): void {
    const now = Date.now();
    const { since = now, count = 0 } = this.failure ?? {};
    this.failure = { since, count: count + 1, message: messageOf(error) };
    this.refusal = hasStatus(error, 403) ? 'Forbidden' : hasStatus(error, 404, 405) ? 'Absent' : undefined;
    if (this.refusal) this.#isTried = false;
    if (hasStatus(error, 410) || (error as { isGone?: boolean }).isGone)
      [this.version, this.#isLost] = [undefined, true];
    this.#dueAt = now + (this.refusal ? REFUSAL_STANDS_MS : Math.min(MAX_BACKOFF_MS, 1000 * (2 ** count - 1)));
  }
}
