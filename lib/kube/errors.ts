import { isRecord, truncate } from '../api/values.ts';
import type { Reply } from './http.ts';

/** The API server's refusal. Tell refusals apart by `status`, never by their text. */
export class KubeError extends Error {
  override name = 'KubeError';
  readonly status: number;
  readonly retryAfterSeconds: number;
  readonly #body: string;

  constructor(request: { method?: string; path: string }, reply: Reply) {
    super(
      `${request.method ?? 'GET'} ${request.path}: ${reply.status} ${statusMessage(reply) ?? truncate(reply.body, 200)}`,
    );
    this.status = reply.status;
    this.retryAfterSeconds = Number(reply.headers['retry-after']) || 0;
    this.#body = reply.body;
  }

  /** Of an apply without force: the fields that others have set otherwise. */
  get conflicts(): { field: string; manager: string }[] {
    const { details } = statusIn(this.#body) ?? {};
    const causes = isRecord(details) && Array.isArray(details.causes) ? details.causes.filter(isRecord) : [];
    return causes.flatMap(({ reason, field, message }) =>
      reason === 'FieldManagerConflict'
        ? { field: String(field), manager: /"(.*)"/.exec(String(message))?.[1] ?? '' }
        : [],
    );
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]): error is KubeError =>
  error instanceof KubeError && statuses.includes(error.status);

/** The message of a Kubernetes `Status` reply; nothing if the reply is anything else. */
export function statusMessage({ body }: Reply): string | undefined {
  const status = statusIn(body);
  return status && String(status.message);
}

function statusIn(body: string): Record<string, unknown> | undefined {
  try {
    const parsed: unknown = JSON.parse(body);
    return isRecord(parsed) && parsed.kind === 'Status' ? parsed : undefined;
  } catch {
    return undefined;
  }
}

const undefinedOn =
  (status: number) =>
  <T>(request: Promise<T>): Promise<T | undefined> =>
    request.catch((error: unknown) => {
      if (hasStatus(error, status)) return undefined;
      throw error;
    });

export const orAbsent = undefinedOn(404);
/** For what needs a permission that a kind can do without. */
export const unlessForbidden = undefinedOn(403);

/** The API server answers, but the pod did not. After a write, it may have acted all the same. */
export class PodUnreachable extends Error {
  override name = 'PodUnreachable';
}
