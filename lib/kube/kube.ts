import { setTimeout as sleep } from 'node:timers/promises';
import pRetry from 'p-retry';
import { ClusterUnreachable } from '../api/errors.ts';
import { type Connection, TransportError } from './connection.ts';
import { hasStatus, KubeError, orAbsent } from './errors.ts';
import { FIELD_MANAGER } from './marks.ts';
import { apiPath, type Live, type Metadata, type ObjectName, type ObjectType, pathOf } from './types.ts';

const REQUEST_TIMEOUT_MS = 10_000;
const RETRIES = 4;
const MAX_RETRY_AFTER_SECONDS = 10;
const PAGE_SIZE = 250;

export interface KubeRequest {
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  contentType?: string;
}

export interface ListOptions {
  /** All namespaces when absent. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface KubeOptions {
  /** Ends every request, at the invocation's deadline or when the step is over. */
  signal?: AbortSignal;
  /** Runs before every request, and refuses it by throwing. */
  guard?: (request: { writes: boolean }) => void;
  /** Like `guard`, but also runs again after a new sign-in. */
  verify?: () => Promise<void>;
  /** Gives up a first connection after so long, with `SlowToConnect`. */
  connectMs?: number;
  /** Hears of every `get`. */
  onRead?: (type: ObjectType<unknown>, name: ObjectName, live: Live<unknown> | undefined) => void;
}

/** The Kubernetes API of one cluster, in plain JSON, with retries and deadlines. */
export class Kube {
  readonly connection: Connection;
  readonly #options: KubeOptions;

  constructor(connection: Connection, options: KubeOptions = {}) {
    this.connection = connection;
    this.#options = options;
  }

  async get<T>(type: ObjectType<T>, name: ObjectName): Promise<Live<T> | undefined> {
    const live = await orAbsent(this.json<Live<T>>({ path: pathOf(type, name) }));
    this.#options.onRead?.(type, name, live);
    return live;
  }

  async list<T>(type: ObjectType<T>, options: ListOptions = {}): Promise<Live<T>[]> {
    return this.listAs(type, options, (item) => item);
  }

  /** Keeps only what `pick` takes from each object, so a long list never sits in memory whole. */
  async listAs<T, Kept>(
    type: ObjectType<T>,
    { namespace, ...selectors }: ListOptions,
    pick: (item: Live<T>, managedFields: Metadata['managedFields']) => Kept,
  ): Promise<Kept[]> {
    const listOnce = async () => {
      const kept: Kept[] = [];
      let token: string | undefined;
      do {
        const query = { ...selectors, limit: PAGE_SIZE, continue: token };
        const page = await this.json<{ items: Live<T>[]; metadata: { continue?: string } }>({
          path: pathOf(type, { namespace }),
          query,
        });
        for (const item of page.items) {
          const { managedFields } = item.metadata;
          delete item.metadata.managedFields;
          kept.push(pick({ ...item, apiVersion: type.apiVersion, kind: type.kind }, managedFields));
        }
        token = page.metadata.continue;
      } while (token);
      return kept;
    };
    // 410: the page token expired, and only a fresh start gives a whole list.
    return pRetry(listOnce, { retries: 2, minTimeout: 0, shouldRetry: ({ error }) => hasStatus(error, 410) });
  }

  async create<T>(
    type: ObjectType<T>,
    object: { metadata: Partial<ObjectName> },
    { dryRun = false } = {},
  ): Promise<Live<T>> {
    const query = { fieldManager: FIELD_MANAGER, dryRun: dryRun ? 'All' : undefined };
    const body = { apiVersion: type.apiVersion, kind: type.kind, ...object };
    return this.json({ method: 'POST', path: pathOf(type, { namespace: object.metadata.namespace }), query, body });
  }

  /** Server-side apply, without any check of ownership: steps use `Objects`. */
  async apply<T>(
    type: ObjectType<T>,
    object: { metadata: ObjectName },
    { dryRun = false, force = true } = {},
  ): Promise<Live<T>> {
    return this.json({
      method: 'PATCH',
      path: pathOf(type, object.metadata),
      query: { fieldManager: FIELD_MANAGER, force, dryRun: dryRun ? 'All' : undefined },
      contentType: 'application/apply-patch+yaml',
      body: { apiVersion: type.apiVersion, kind: type.kind, ...object },
    });
  }

  /** A JSON merge patch. Put `metadata.uid` or `resourceVersion` in it to make it conditional. */
  async patch<T>(type: ObjectType<T>, name: ObjectName, patch: object, subresource?: 'status'): Promise<Live<T>> {
    return this.json({
      method: 'PATCH',
      path: pathOf(type, name) + (subresource ? `/${subresource}` : ''),
      query: { fieldManager: FIELD_MANAGER },
      contentType: 'application/merge-patch+json',
      body: patch,
    });
  }

  /** Deletes exactly the object with this UID. That it is gone or replaced already is success. */
  async delete(
    type: ObjectType<unknown>,
    target: ObjectName & { uid: string },
    options: DeleteOptions = {},
  ): Promise<void> {
    const body = { propagationPolicy: 'Background', ...options, preconditions: { uid: target.uid } };
    try {
      await this.text({ method: 'DELETE', path: pathOf(type, target), body });
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
    }
  }

  /** Whether the server has this type, in this version. */
  async serves({ apiVersion, plural }: ObjectType<unknown>): Promise<boolean> {
    const group = await orAbsent(this.json<{ resources: { name: string }[] }>({ path: apiPath(apiVersion) }));
    return group?.resources.some(({ name }) => name === plural) ?? false;
  }

  async json<T>(request: KubeRequest): Promise<T> {
    return JSON.parse(await this.text(request)) as T;
  }

  async text(request: KubeRequest): Promise<string> {
    const { method = 'GET', path, query = {}, body, contentType = 'application/json' } = request;
    this.permit({ writes: method !== 'GET' && !query.dryRun });
    const search = new URLSearchParams();
    for (const [name, value] of Object.entries(query)) if (value !== undefined) search.set(name, String(value));
    const text = body === undefined ? undefined : jsonForYaml(body);
    const raw = {
      method,
      path: search.size > 0 ? `${path}?${search.toString()}` : path,
      body: text,
      connectMs: this.#options.connectMs,
      headers: {
        'accept-encoding': 'gzip',
        // Node frames a DELETE's body only when told its length.
        ...(text !== undefined && { 'content-type': contentType, 'content-length': String(Buffer.byteLength(text)) }),
      },
    };

    let signedInAgain = false;
    const attempt = async (): Promise<string> => {
      await this.#options.verify?.();
      const reply = await this.connection.send({ ...raw, signal: this.deadline(REQUEST_TIMEOUT_MS) });
      if (reply.status < 300) return reply.body;
      if (reply.status !== 401 || signedInAgain) throw new KubeError(request, reply);
      signedInAgain = true;
      this.connection.forgetCredential();
      return attempt();
    };
    try {
      return await pRetry(attempt, {
        retries: RETRIES,
        minTimeout: 25,
        randomize: true,
        shouldRetry: ({ error }) => this.#waitIfPassing(error),
      });
    } catch (error) {
      throw this.#classify(error, `${method} ${path}`);
    }
  }

  /** For callers that use the connection directly. */
  permit(request: { writes: boolean }): void {
    this.#options.guard?.(request);
  }

  deadline(milliseconds: number): AbortSignal {
    const { signal } = this.#options;
    return AbortSignal.any([AbortSignal.timeout(milliseconds), ...(signal ? [signal] : [])]);
  }

  async #waitIfPassing(error: Error): Promise<boolean> {
    if (this.#options.signal?.aborted) return false;
    if (error instanceof TransportError) return error.onReusedSocket;
    if (!hasStatus(error, 429, 500, 502, 503, 504) || error.retryAfterSeconds > MAX_RETRY_AFTER_SECONDS) return false;
    await sleep(error.retryAfterSeconds * 1000, undefined, { signal: this.#options.signal });
    return true;
  }

  #classify(error: unknown, request: string): unknown {
    if (this.#options.signal?.aborted) return new Error('the step ran out of time, and will go on', { cause: error });
    if (error instanceof TransportError)
      return new ClusterUnreachable(`the API server cannot be reached: ${request}: ${error.message}`);
    if (hasStatus(error, 401)) return new ClusterUnreachable('the API server refuses the credential (401)');
    if (hasStatus(error, 502, 503, 504))
      return new ClusterUnreachable(`the API server is unavailable: ${error.message}`);
    return error;
  }
}

/** The server reads an apply as YAML, which folds or refuses these characters unless they are escaped. */
const jsonForYaml = (body: unknown) =>
  JSON.stringify(body).replaceAll(
    /[\u007F-\u009F\u2028\u2029\uFEFF\uFFFE\uFFFF]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

export interface DeleteOptions {
  propagationPolicy?: 'Background' | 'Foreground' | 'Orphan';
  gracePeriodSeconds?: number;
}
