// Runs the real handlers, and stands between them and everything that they call.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Handler, lambdaContext, matchesFilter, sqsRecord } from '../sandbox/aws/lambda-runtime.ts';
import { emulatorSettings } from '../sandbox/aws/moto.ts';
import { STACK } from '../sandbox/sandbox.ts';
import type { Answer, Call, StandIn } from '../sandbox/cluster/stand-in.ts';
import { serverlessFunctions } from '../stack/functions.ts';
import { queueArn } from '../stack/names.ts';
import { WATCH_FUNCTION } from '../../lib/api/stack.ts';
import { itemKeys } from '../../lib/store/items.ts';
import { resolve } from './aws-calls.ts';
import { Database } from './database.ts';
import { awsError, json } from './gateway.ts';
import type { Killer } from './kills.ts';
import { FUNCTION_KEY, type Plane } from './plane.ts';
import { isStepQueue, type Message, Queues } from './queues.ts';
import { Scheduler } from './scheduler.ts';
import { statusMismatches } from './status-check.ts';
import type { Subject } from './subject.ts';
import { Watchers } from './watchers.ts';

export type LogLine = Record<string, unknown> & { level?: string; message?: string };

/** Returns an answer of its own, or nothing to let the call through. `forward` makes the call really happen. */
export type Interceptor = (
  call: Call,
  forward: () => Promise<Answer>,
) => Answer | undefined | Promise<Answer | undefined>;

const streamFiltersOf = ({ options }: Subject) =>
  (serverlessFunctions(options)['publish-transitions'] as { events: [{ stream: { filterPatterns: object[] } }] })
    .events[0].stream.filterPatterns;

/** Neither SDK retries this status. */
const KILLED = awsError('InvocationKilled', 418);

/** It carries the assertion's claims, so that a test can tell whose it is. */
const exchangedToken = (form: string) => `exchanged.${new URLSearchParams(form).get('assertion')?.split('.')[1]}`;

export class Lambdas {
  readonly database = new Database();
  readonly queues: Queues;
  readonly scheduler: Scheduler;
  readonly watchers = new Watchers(async (work) => {
    const { failed } = await this.invoke(WATCH_FUNCTION, {}, () => work().then(() => undefined));
    return failed === 'all';
  });
  /** Every call that a function has made. */
  readonly calls: Call[] = [];
  /** Parsed log and metric lines. */
  readonly logs: LogLine[] = [];
  /** Each invocation so far, with the lines that were logged while it ran. */
  readonly invocations: { name: string; logs: LogLine[] }[] = [];
  /** What was published on the bus. */
  readonly events: { source: string; 'detail-type': string; detail: unknown }[] = [];
  /** What was published on the alarm topic. */
  readonly notices: Record<'subject' | 'message' | 'structure', string | undefined>[] = [];
  /** Secrets Manager, by name. */
  readonly secrets = new Map<string, string>();
  readonly interceptors: Interceptor[] = [];
  /** Calls beyond a function's role or RBAC, and statuses that their schema does not describe. Any entry fails the scenario. */
  readonly violations: string[] = [];
  /** Calls that a function made after it had returned. */
  readonly strays: Call[] = [];
  killer: Killer | undefined;
  kills = 0;
  /** With more than one, a queue's messages run in separate invocations, side by side with intake. */
  workers = 1;
  streamIsStopped = false;
  /** Replaces each function's own Kubernetes user; its refusals are then expected. */
  kubeUser: string | undefined;
  /** The checkout whose functions run. */
  source: string | undefined;
  readonly #subject: Subject;
  readonly #standIns: () => StandIn[];
  readonly #streamFilters: object[];
  readonly #plane: Plane;
  readonly #running: { name: string; phase: string; isKilled: boolean }[] = [];
  #callsInFlight = 0;
  #streamPosition = 0;
  #streamRetryAt = 0;

  constructor(plane: Plane, subject: Subject, standIns: () => StandIn[]) {
    this.queues = new Queues([...subject.plans.flatMap(({ queues }) => queues), 'stream-failures']);
    this.scheduler = new Scheduler(this.queues);
    this.source = subject.source;
    this.#subject = subject;
    this.#standIns = standIns;
    this.#streamFilters = streamFiltersOf(subject);
    this.#plane = plane;
    plane.gateway.handle = (call) => this.#handle(call);
  }

  /** Runs one round of whatever is due now. False if nothing is. */
  async pump(): Promise<boolean> {
    this.scheduler.fire();
    if (await this.watchers.tick()) return true;
    const due = this.#subject.plans
      .flatMap((plan) =>
        plan.queues.flatMap((queue) =>
          this.queues
            .visible(queue)
            .slice(0, 1)
            .map((oldest) => ({ plan, queue, oldest })),
        ),
      )
      .toSorted((a, b) => a.oldest.visibleAt - b.oldest.visibleAt);
    const others = due.filter(({ plan }) => plan.name !== 'intake');
    const commands = due.filter(({ plan }) => plan.name === 'intake');
    const chosen = this.workers > 1 ? [...commands, ...others.slice(0, 1)] : [...commands, ...others].slice(0, 1);
    const deliveries = chosen.flatMap(({ plan, queue }) =>
      Array.from({ length: this.workers }, () =>
        this.queues.receive(queue, this.workers > 1 ? 1 : plan.batchSize, 6 * plan.timeoutSeconds),
      )
        .filter((batch) => batch.length > 0)
        .map((batch) => this.#deliver(plan.name, batch)),
    );
    await Promise.all(deliveries);
    return chosen.length > 0 || this.#deliverStream();
  }

  async invoke(name: string, event: object, given?: Handler): Promise<{ failed: string[] | 'all'; isKilled: boolean }> {
    const handler = given ?? (await this.#subject.handlerOf(name, this.source));
    const invocation = { name, phase: this.#phaseOf(event), isKilled: false };
    const firstLine = this.logs.length;
    if (this.#running.push(invocation) === 1) this.#captureLogs();
    const failed = await handler(
      event,
      lambdaContext(`${STACK}-${name}`, this.#subject.plans.find((plan) => plan.name === name)?.timeoutSeconds ?? 60),
    ).then(
      (response) => response?.batchItemFailures?.map(({ itemIdentifier }) => itemIdentifier) ?? [],
      (error) => (this.logs.push({ level: 'ERROR', message: `${name} threw`, error: String(error) }), 'all' as const),
    );
    // Calls that it left behind must not be taken for the next invocation's.
    if (invocation.isKilled) await sleep(3);
    while (this.#running.length === 1 && this.#callsInFlight > 0) await sleep(1);
    this.#running.splice(this.#running.indexOf(invocation), 1);
    if (this.#running.length === 0) this.#releaseLogs();
    this.invocations.push({ name, logs: this.logs.slice(firstLine) });
    return { failed: invocation.isKilled ? 'all' : failed, isKilled: invocation.isKilled };
  }

  /** The phase of the first resource in a batch of step messages, or the action of the first command. */
  #phaseOf(event: { Records?: { body?: string }[] }): string {
    const body = event.Records?.[0]?.body ?? '';
    const key = /^\{"key":"([^"]+)"/.exec(body)?.[1];
    if (!key) return /"action":"([\w-]+)"/.exec(body)?.[1] ?? '';
    const { status } =
      this.database.stream.findLast(({ dynamodb }) => dynamodb.Keys.pk.S === key)?.dynamodb.NewImage ?? {};
    try {
      return status ? (JSON.parse(status.S ?? '') as { phase: string }).phase : 'Pending';
    } catch {
      return 'Corrupt';
    }
  }

  async #deliver(name: string, batch: Message[]) {
    if (name === WATCH_FUNCTION) {
      this.queues.delete(batch);
      return this.watchers.start(batch[0]?.body ?? '');
    }
    const Records = batch.map(({ id, queue, body, group, sender, receives }) =>
      sqsRecord(resolve(queueArn(queue)), {
        MessageId: id,
        Body: body,
        Attributes: { SenderId: sender, MessageGroupId: group, ApproximateReceiveCount: String(receives) },
      }),
    );
    const { failed, isKilled } = await this.invoke(name, { Records });
    if (failed !== 'all') this.queues.delete(batch.filter(({ id }) => !failed.includes(id)));
    if (!isKilled || !this.killer?.compressesTime) return;
    for (const message of batch) {
      Object.assign(message, { visibleAt: Date.now(), receives: 0 });
      if (!isStepQueue(message.queue)) continue;
      const set = { leaseUntil: 0, unreleased: 0, attempts: 0 };
      const { key } = JSON.parse(message.body) as { key?: string };
      if (!key) continue;
      await this.database.table.update(itemKeys.schedule(key), {
        set,
        when: 'attribute_exists(#leaseUntil)',
      });
    }
  }

  async #deliverStream(): Promise<boolean> {
    const { stream } = this.database;
    if (this.streamIsStopped || this.#streamRetryAt > Date.now()) return false;
    const page = stream.slice(this.#streamPosition, this.#streamPosition + 100);
    const Records = page.filter((record) => this.#streamFilters.some((pattern) => matchesFilter(pattern, record)));
    const { failed, isKilled } =
      Records.length > 0 ? await this.invoke('publish-transitions', { Records }) : { failed: [], isKilled: false };
    if (failed !== 'all') this.#streamPosition = Math.min(this.#streamPosition + page.length, ...failed.map(Number));
    if (failed.length > 0 && !isKilled) this.#streamRetryAt = Date.now() + 1000;
    return page.length > 0;
  }

  async #handle(call: Call): Promise<Answer> {
    const isAssumedRole = call.accessKey?.startsWith('ASIA');
    const isFunction =
      call.accessKey === undefined || call.accessKey === FUNCTION_KEY || (isAssumedRole && this.#running.length > 0);
    this.#callsInFlight += 1;
    try {
      return isFunction ? await this.#handleFromFunction(call) : await this.#intercept(call);
    } catch (error) {
      this.violations.push(`the harness failed on ${call.service} ${call.operation} ${call.path}: ${String(error)}`);
      return 'drop';
    } finally {
      this.#callsInFlight -= 1;
    }
  }

  async #handleFromFunction(call: Call): Promise<Answer> {
    const running = [...this.#running];
    const hasOwnRole = call.accessKey === FUNCTION_KEY;
    const allowed = hasOwnRole ? await this.#allowedTo(call, running) : running.filter(({ name }) => name !== 'intake');
    const invocation = allowed[0] ?? running[0];
    if (!invocation) this.strays.push(call);
    if (!invocation || invocation.isKilled) return KILLED;
    Object.assign(call, { caller: invocation.name, phase: invocation.phase });
    if (hasOwnRole && allowed.length === 0) {
      this.violations.push(
        `the role of ${call.caller} does not allow ${call.service}:${call.operation} ${call.body.slice(0, 150)}`,
      );
      return awsError('AccessDeniedException', 403);
    }

    const kill = this.killer?.at(call, this.calls.length);
    this.calls.push(call);
    if (!kill) return this.#intercept(call);
    invocation.isKilled = true;
    this.kills += 1;
    if (kill === 'after') await this.#intercept(call);
    return KILLED;
  }

  async #allowedTo<T extends { name: string }>(call: Call, invocations: T[]): Promise<T[]> {
    const { roleAllows } = this.#subject;
    if (!roleAllows) return invocations;
    const emulator = async () => emulatorSettings(await this.#plane.motoUrl());
    const verdicts = await Promise.all(
      invocations.map(async ({ name }) => {
        const role = this.#subject.roleOf(name);
        return role && roleAllows(role, call, emulator);
      }),
    );
    return invocations.filter((_, index) => verdicts[index]);
  }

  async #answerFromTable(call: Call): Promise<Answer> {
    const first = this.database.stream.length;
    const reply = await this.database.answer(call, this.#plane.gateway);
    // Not what a test or an earlier release has stored.
    if (call.caller && this.source === this.#subject.source && call.body.includes('"#status"')) {
      const written = this.database.stream.slice(first);
      this.violations.push(...written.flatMap((record) => statusMismatches(this.#subject.options.kinds, record)));
    }
    return reply;
  }

  async #intercept(call: Call): Promise<Answer> {
    for (const interceptor of this.interceptors) {
      const answer = await interceptor(call, () => this.#forward(call));
      if (answer) return answer;
    }
    return this.#forward(call);
  }

  async #forward(call: Call): Promise<Answer> {
    const { gateway } = this.#plane;
    for (const standIn of this.#standIns()) {
      const answer = await standIn.answer?.(call);
      if (answer) return answer;
    }
    switch (call.service) {
      case 'dynamodb':
        return this.#answerFromTable(call);
      case 'sqs':
        return this.queues.answer(call);
      case 'scheduler':
        return this.scheduler.answer(call);
      case 'events': {
        const { Entries } = JSON.parse(call.body) as { Entries: Record<'Source' | 'DetailType' | 'Detail', string>[] };
        this.events.push(
          ...Entries.map(({ Source, DetailType, Detail }) => ({
            source: Source,
            'detail-type': DetailType,
            detail: JSON.parse(Detail) as unknown,
          })),
        );
        return json({ FailedEntryCount: 0, Entries: Entries.map(() => ({ EventId: 'published' })) });
      }
      case 'sns': {
        const { Subject, Message, MessageStructure } = Object.fromEntries(new URLSearchParams(call.body));
        const id = this.notices.push({ subject: Subject, message: Message, structure: MessageStructure });
        const body = `<PublishResponse><PublishResult><MessageId>${id}</MessageId></PublishResult></PublishResponse>`;
        return { status: 200, headers: { 'content-type': 'text/xml' }, body };
      }
      case 'secretsmanager': {
        const SecretString = this.secrets.get((JSON.parse(call.body) as { SecretId: string }).SecretId);
        return SecretString === undefined ? awsError('ResourceNotFoundException') : json({ SecretString });
      }
      case 'google':
        // Only sign-in; a scenario intercepts the APIs that it needs.
        if (call.path === '/google/sts/v1/token')
          return json({ access_token: 'federated-token', token_type: 'Bearer', expires_in: 3600 });
        if (call.path === '/google/oauth2/token')
          return json({ access_token: exchangedToken(call.body), token_type: 'Bearer', expires_in: 3600 });
        if (call.path.endsWith(':generateAccessToken'))
          return json({
            accessToken: 'impersonated-token',
            expireTime: new Date(Date.now() + 3_600_000).toISOString(),
          });
        return json({ error: { message: 'not found' } }, 404);
      case 'kube': {
        const reply = await gateway.forwardToKube(call, this.kubeUser ?? call.caller ?? '');
        if (reply.status === 403 && !this.kubeUser && /User .* cannot/.test(reply.body))
          this.violations.push(`undeclared RBAC: ${(JSON.parse(reply.body) as { message: string }).message}`);
        return reply;
      }
      default:
        return gateway.forward(call, await this.#plane.motoUrl());
    }
  }

  #releaseLogs = () => {};

  #captureLogs() {
    const originals = [process.stdout, process.stderr].map((stream) => {
      const write = Reflect.get(stream, 'write');
      stream.write = (chunk: unknown, ...rest: unknown[]) =>
        String(chunk).startsWith('{"')
          ? this.logs.push(JSON.parse(String(chunk)) as LogLine) > 0
          : (Reflect.apply(write, stream, [chunk, ...rest]) as boolean);
      return () => (stream.write = write);
    });
    this.#releaseLogs = () => originals.forEach((restore) => restore());
  }
}
