// Lightning's HTTP API.
import { parse as parseLosslessly } from 'lossless-json';
import pMap from 'p-map';
import * as z from 'zod';
import { type PodEndpoint, type PodHttp, type PodRequest, PodUnreachable, type Reply } from '../../../kit/index.ts';
import { type Checkpoints, TaskReply } from '../progress.ts';

export type Submitted =
  | { id: string }
  /** `isFinal` unless the same task may be accepted later. */
  | { id?: undefined; error: string; isFinal: boolean };

export interface Queue {
  current?: string;
  /** The running task first. */
  all: string[];
}

const Id = z.string().regex(/^\d+$/);
const Tasks = z.object({ current: Id.nullish(), queue: z.array(Id).nullish() });
const PARALLEL_CHECKPOINTS = 4;
const SLOW_REQUEST_MS = 15_000;

/** Task ids are beyond 2^53, so every number stays the text that it was sent as. */
const withExactNumbers = (body: string) => parseLosslessly(body, undefined, (digits) => digits);

export class Lightning {
  readonly #pods: Pick<PodHttp, 'request'>;
  readonly #endpoint: PodEndpoint;

  constructor(pods: Pick<PodHttp, 'request'>, endpoint: PodEndpoint) {
    this.#pods = pods;
    this.#endpoint = endpoint;
  }

  async tasks(): Promise<Queue> {
    const { current, queue } = await this.#read({ path: '/tasks' }, Tasks, withExactNumbers);
    return { current: current ?? undefined, all: [...(current ? [current] : []), ...(queue ?? [])] };
  }

  progress(): Promise<TaskReply> {
    return this.#read({ path: '/progress/task', timeoutMs: SLOW_REQUEST_MS }, TaskReply);
  }

  /** Queues another task every time. After an error that is not final, it may have been queued all the same. */
  async submit(toml: string): Promise<Submitted> {
    const request = {
      method: 'POST',
      path: '/tasks',
      body: toml,
      contentType: 'application/toml',
      timeoutMs: SLOW_REQUEST_MS,
    } as const;
    try {
      const reply = await this.#pods.request(this.#endpoint, request);
      if (reply.status === 200) return decode(request, reply, z.object({ id: Id }), withExactNumbers);
      const { error } = decode(request, reply, z.object({ error: z.string() }));
      return {
        error: `Lightning refuses the task: ${error}`,
        isFinal: reply.status === 400 && !error.includes('cannot fetch settings'),
      };
    } catch (error) {
      if (error instanceof PodUnreachable) return { error: error.message, isFinal: false };
      throw error;
    }
  }

  /** That the task is over already is success. */
  async cancel(id: string): Promise<void> {
    const request = { method: 'DELETE', path: `/tasks/${id}` } as const;
    const reply = await this.#pods.request(this.#endpoint, request);
    if (reply.status !== 200 && reply.status !== 404) throw unexpected(request, reply);
  }

  /** As many as can be had within `budgetMs`. They only add detail, so a table that gives none is left out. */
  async checkpoints(tables: string[], budgetMs: number): Promise<{ found: Checkpoints; isCutShort: boolean }> {
    const end = performance.now() + budgetMs;
    const found = new Map<string, number>();
    let isCutShort = false;
    const fetchOne = async (key: string) => {
      isCutShort ||= performance.now() > end;
      if (isCutShort) return;
      try {
        const path = `/progress/table?t=${encodeURIComponent(key)}`;
        found.set(key, (await this.#read({ path }, z.object({ Status: z.number() }))).Status);
      } catch (error) {
        if (!(error instanceof PodUnreachable)) throw error;
      }
    };
    await pMap(tables, fetchOne, { concurrency: PARALLEL_CHECKPOINTS });
    return { found, isCutShort };
  }

  async #read<T>(request: PodRequest, schema: z.ZodType<T>, parse?: (body: string) => unknown): Promise<T> {
    const reply = await this.#pods.request(this.#endpoint, request);
    if (reply.status !== 200) throw unexpected(request, reply);
    return decode(request, reply, schema, parse);
  }
}

function decode<T>(
  request: PodRequest,
  reply: Reply,
  schema: z.ZodType<T>,
  parse: (body: string) => unknown = JSON.parse,
): T {
  try {
    return schema.parse(parse(reply.body));
  } catch (error) {
    throw error instanceof SyntaxError || error instanceof z.ZodError ? unexpected(request, reply) : error;
  }
}

/** Counts as silence, which is bounded. The body is left out, as it has not been redacted. */
const unexpected = ({ method = 'GET', path }: PodRequest, { status }: Reply) =>
  new PodUnreachable(`${method} ${path} got a reply that cannot be used, with status ${status}`);
