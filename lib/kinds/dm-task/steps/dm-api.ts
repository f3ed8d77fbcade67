// dm-master's OpenAPI. Any master serves it, as followers pass requests on to the leader.
import semver from 'semver';
import * as z from 'zod';
import {
  type KindDefinition,
  type PodEndpoint,
  type PodRequest,
  PodUnreachable,
  reconciling,
  type Reply,
  stalled,
  type Surroundings,
  truncate,
} from '../../../kit/index.ts';
import {
  CODES,
  ErrorReply,
  findingsIn,
  GatewayReply,
  jsonIn,
  parseReply,
  SourceReply,
  type Subtask,
  TaskReply,
  TaskStatusReply,
  tidied,
} from '../replies.ts';
import { Held, stuck, waiting } from './look.ts';
import type { SecretReader } from './secrets.ts';

type Here = Pick<Surroundings<KindDefinition>, 'resource' | 'pods' | 'neighbours'>;

const PORT = 8261;
const READ_MS = 10_000;
const WRITE_MS = 60_000;
const MAX_MASTERS_TRIED = 3;
const MAX_FINDINGS = 10;
const REFUSED_SECONDS = 120;
/** They pass by themselves. */
const TRANSIENT: number[] = [CODES.schedulerStopped, CODES.busy, CODES.sourceUnbound, CODES.sourceAbsent];
const REASONS: Record<number, string> = { [CODES.connection]: 'ConnectionFailed', [CODES.precheck]: 'PrecheckFailed' };

const Versioned = z.object({ version: z.string().optional() });
const Member = z.object({ name: z.string(), health: z.boolean() });
/** What is needed of a DMCluster. */
const DmCluster = z.object({
  spec: Versioned.extend({
    master: Versioned,
    worker: Versioned.optional(),
    openAPI: z.boolean().optional(),
    tlsCluster: z.object({ enabled: z.boolean().optional() }).optional(),
  }),
  status: z.object({
    master: z.object({ members: z.record(z.string(), Member), leader: Member.optional() }).optional(),
  }),
});
type DmCluster = z.output<typeof DmCluster>;

/** DM answered, and said no. */
export class DmRefusal extends Held {
  readonly code: number;

  constructor(code: number, message: string, isTransient = TRANSIENT.includes(code)) {
    const health = isTransient ? reconciling('DMBusy', message) : stalled(REASONS[code] ?? 'DMRefused', message);
    super(health, isTransient ? undefined : REFUSED_SECONDS);
    this.code = code;
  }
}

export const hasCode = (error: unknown, code: number): boolean => error instanceof DmRefusal && error.code === code;

const unless = (code: number) => (error: unknown) => {
  if (hasCode(error, code)) return undefined;
  throw error;
};

/** Nothing if there is no such DMCluster. */
export async function findDm(here: Here, secrets: SecretReader, name: string): Promise<DmApi | undefined> {
  const found = await here.neighbours.get('DMCluster', { name });
  return found && new DmApi(here, secrets, name, DmCluster.parse(found));
}

export async function awaitDm(here: Here, secrets: SecretReader, name: string): Promise<DmApi> {
  const dm = await findDm(here, secrets, name);
  if (!dm) throw waiting('WaitingForDMCluster', `there is no DMCluster ${name} in this namespace`);
  dm.refuseOldVersion();
  return dm;
}

export class DmApi {
  readonly name: string;
  readonly #here: Here;
  readonly #secrets: SecretReader;
  readonly #cluster: DmCluster;
  /** The first is the one that answered last. Writes go there, and only once. */
  #masters: string[];
  #tls: PodEndpoint['tls'];

  constructor(here: Here, secrets: SecretReader, name: string, cluster: DmCluster) {
    this.name = name;
    this.#here = here;
    this.#secrets = secrets;
    this.#cluster = cluster;
    const { members = {}, leader } = cluster.status.master ?? {};
    const rank = (member: z.output<typeof Member>) => Number(member.health) + Number(member.name === leader?.name);
    this.#masters = Object.values(members)
      .toSorted((a, b) => rank(b) - rank(a))
      .slice(0, MAX_MASTERS_TRIED)
      .map((member) => member.name);
  }

  /** A tag that is no version, such as `latest`, passes. */
  refuseOldVersion(): void {
    const { master, worker, version: shared } = this.#cluster.spec;
    const old = [master.version || shared, worker?.version || shared].find(
      (tag = '') => /^v?\d+\.\d/.test(tag) && semver.lt(semver.coerce(tag) ?? '6.5.0', '6.5.0'),
    );
    if (old) throw stuck('UnsupportedVersion', `DMCluster ${this.name} runs DM ${old}, and v6.5 or later is needed`);
  }

  async source(name: string): Promise<SourceReply | undefined> {
    const reply = await this.#read(`/sources/${name}?with_status=true`);
    if (reply.status === 404) return undefined;
    const source = parseReply(SourceReply, reply.body);
    for (const entry of source.status_list) entry.error_msg = tidied(await this.#secrets.redact(entry.error_msg));
    return source;
  }

  async createSource(request: object): Promise<void> {
    await this.#write('POST', '/sources', request).catch(unless(CODES.sourceExists));
  }

  async updateSource(name: string, request: object): Promise<void> {
    await this.#write('PUT', `/sources/${name}`, request);
  }

  async deleteSource(name: string): Promise<void> {
    await this.#write('DELETE', `/sources/${name}`).catch(unless(CODES.sourceAbsent));
  }

  /** Nothing if DM has no such task. `GET /tasks/T` is never used: it returns the target's password. */
  async subtasks(name: string): Promise<Subtask[] | undefined> {
    const subtasks = await this.#read(`/tasks/${name}/status`).then(
      ({ body }) => parseReply(TaskStatusReply, body).data,
      // A worker that has yet to load any task fails the whole request.
      (error: unknown) => (hasCode(error, CODES.general) ? [] : unless(CODES.taskAbsent)(error)),
    );
    for (const subtask of subtasks ?? []) {
      subtask.error_msg = await this.#secrets.redact(subtask.error_msg);
      const { blocking_ddls: statements = [] } = subtask.sync_status ?? {};
      for (const [index, statement] of statements.entries()) statements[index] = await this.#secrets.redact(statement);
    }
    return subtasks;
  }

  /** These two return the precheck's warnings. A new task is stopped. */
  async createTask(request: object): Promise<string[]> {
    return this.#warningsIn(await this.#write('POST', '/tasks', request).catch(unless(CODES.taskExists)));
  }

  async updateTask(name: string, request: object): Promise<string[]> {
    return this.#warningsIn(await this.#write('PUT', `/tasks/${name}`, request));
  }

  /** Never with `remove_meta` or `start_time`: when repeated, they discard progress. */
  async start(name: string, safeModeFor?: string): Promise<void> {
    await this.#write('POST', `/tasks/${name}/start`, { safe_mode_time_duration: safeModeFor });
  }

  async stop(name: string): Promise<void> {
    await this.#write('POST', `/tasks/${name}/stop`, {});
  }

  /** It first drops the task's checkpoint tables, and so needs the target. */
  async deleteTask(name: string): Promise<void> {
    await this.#write('DELETE', `/tasks/${name}`).catch(unless(CODES.taskAbsent));
  }

  /** By dmctl's route, which leaves the target alone. */
  async abandonTask(name: string): Promise<void> {
    const request = { path: `/apis/v1alpha1/tasks/${name}`, body: JSON.stringify({ op: 'Delete' }) };
    const reply = await this.#send(this.#masters[0], { method: 'PUT', contentType: 'application/json', ...request });
    const { result, msg } = parseReply(GatewayReply, reply.body);
    if (!result) throw new DmRefusal(0, tidied(await this.#secrets.redact(msg)));
  }

  async #warningsIn(reply: Reply | undefined): Promise<string[]> {
    return this.#redacted(findingsIn(reply ? parseReply(TaskReply, reply.body).check_result : '', 'warn'));
  }

  #redacted(findings: string[]): Promise<string[]> {
    return Promise.all(findings.slice(0, MAX_FINDINGS).map(async (text) => tidied(await this.#secrets.redact(text))));
  }

  async #read(path: string): Promise<Reply> {
    const [master, ...others] = this.#masters;
    try {
      return await this.#send(master, { path: `/api/v1${path}`, timeoutMs: READ_MS });
    } catch (error) {
      if (!(error instanceof Held) || error instanceof DmRefusal || others.length === 0) throw error;
      this.#masters = others;
      return this.#read(path);
    }
  }

  #write(method: PodRequest['method'], path: string, request?: object): Promise<Reply> {
    const content = request && { body: JSON.stringify(request), contentType: 'application/json' };
    return this.#send(this.#masters[0], { method, path: `/api/v1${path}`, timeoutMs: WRITE_MS, ...content });
  }

  async #send(master: string | undefined, request: PodRequest): Promise<Reply> {
    if (!master) throw waiting('WaitingForDMCluster', `DMCluster ${this.name} has no master yet`);
    const { namespace } = this.#here.resource.metadata;
    const endpoint = { namespace, name: master, port: PORT, tls: await this.#clientCertificate() };
    const reply = await this.#here.pods.request(endpoint, request).catch((error: unknown) => {
      throw error instanceof PodUnreachable ? this.#unavailable(truncate(error.message, 400)) : error;
    });
    // An unknown source is a 404 without a body; an unknown route has one.
    const isAbsent = reply.status === 404 && !reply.body && !request.method && request.path.includes('/sources/');
    if (reply.status < 300 || isAbsent) return reply;
    if (reply.status === 404) throw this.#disabled(master);
    const refusal = ErrorReply.safeParse(jsonIn(reply.body)).data;
    if (!refusal) throw this.#unavailable(`${master} answers HTTP ${reply.status}, as it does without a leader`);

    const { error_code: code, error_msg: text } = refusal;
    const findings = await this.#redacted(code === CODES.precheck ? findingsIn(text, 'fail') : []);
    const cause = findings.join('; ') || tidied(await this.#secrets.redact(text));
    if (!request.method) throw new DmRefusal(code, cause, true);
    throw new DmRefusal(code, cause + (code === CODES.connection ? this.#secrets.hint : ''));
  }

  #unavailable(cause: string): Held {
    return waiting('DMUnavailable', `DMCluster ${this.name} does not answer: ${cause}`);
  }

  #disabled(master: string): Held {
    return this.#cluster.spec.openAPI
      ? this.#unavailable(`${master} or its leader has yet to restart with the OpenAPI`)
      : stuck('OpenApiDisabled', `DMCluster ${this.name} does not serve its OpenAPI; set its spec.openAPI to true`);
  }

  async #clientCertificate(): Promise<PodEndpoint['tls']> {
    if (this.#tls || !this.#cluster.spec.tlsCluster?.enabled) return this.#tls;
    const { values } = await this.#secrets.read(`${this.name}-dm-client-secret`, ['ca.crt', 'tls.crt', 'tls.key']);
    const [ca = '', cert = '', key = ''] = values;
    return (this.#tls = {
      ca,
      cert,
      key,
      servername: `${this.name}-dm-master.${this.#here.resource.metadata.namespace}`,
    });
  }
}
