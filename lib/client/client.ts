import { randomUUID } from 'node:crypto';
import {
  DiagnoseAnswer,
  type Finding,
  KillPodAnswer,
  LogsAnswer,
  ObjectsAnswer,
  PreviewAnswer,
} from '../api/answers.ts';
import type { KindSchemas, KindSummary } from '../api/catalog.ts';
import type { CommandInput } from '../api/command.ts';
import type { Outcome, Revision, Transition } from '../api/events.ts';
import { type LabelSelector, matchesSelector } from '../api/kubernetes.ts';
import {
  CLUSTER_KIND,
  FLEET,
  isCluster,
  keyOf,
  refOfResource,
  type Resource,
  type ResourceRef,
} from '../api/resource.ts';
import type { StackOutputs } from '../api/stack.ts';
import type { KindDefinition } from '../kit/kind.ts';
import { printedCluster } from '../kit/manifest.ts';
import { Feed } from '../store/feed.ts';
import { CommandRejected, LullplaneError, WaitFailed } from './errors.ts';
import { type EventBatch, eventBatches, type EventOptions } from './feed.ts';
import { KnownKinds } from './known-kinds.ts';
import { type PollOptions, polls } from './poll.ts';
import { readCatalog, Reader } from './reader.ts';
import { Sender, type Sent } from './sender.ts';
import { type AwsSettings, findStack, tableOf } from './stack.ts';
import type { CommandDraft, KindName, ManifestInput, ResourceOfKind, Target } from './types.ts';
import { waitForDeletion, waitForGoal, type WaitOptions } from './wait.ts';

export interface ClientOptions<Own extends KindDefinition = never> {
  /** The CloudFormation stack's name; `LULLPLANE_STACK` by default. */
  stack?: string;
  /** For calls that name none; `LULLPLANE_CLUSTER` by default. */
  cluster?: string;
  aws?: AwsSettings;
  /** Your own kinds, for their types. The stack's catalog names them without this. */
  kinds?: readonly Own[];
}

export interface CommandOptions extends PollOptions {
  /** Random by default. Derive it from your own request to make your retries harmless. */
  id?: string;
  ifGeneration?: number;
}

export interface ListOptions<Name extends string> {
  kind?: Name;
  /** The client's by default; `'*'` for every cluster. */
  cluster?: string;
  /** Every namespace when absent. */
  namespace?: string;
  selector?: LabelSelector;
}

/** A resource that the listing index does not show yet is in the feed of this last while. */
const INDEX_LAG_MS = 60_000;

/**
 * @example
 * const lullplane = await Lullplane.connect({ stack: 'lullplane-prod', cluster: 'eu-1' });
 * const { resource } = await lullplane.apply({ kind: 'ImageListPullJob', metadata: { name: 'web' }, spec: { images: ['nginx'] } });
 * await lullplane.wait(resource);
 */
export class Lullplane<Own extends KindDefinition = never> {
  readonly stack: string;
  readonly outputs: StackOutputs;
  readonly cluster: string | undefined;
  readonly aws: AwsSettings;
  readonly kinds: KnownKinds;
  readonly #sender: Sender;
  readonly #reader: Reader;
  readonly #feed: Feed;

  /** Finds the stack's queues and table, and reads which kinds it has. */
  static async connect<Own extends KindDefinition = never>({
    stack = process.env.LULLPLANE_STACK,
    cluster = process.env.LULLPLANE_CLUSTER,
    aws = {},
    kinds,
  }: ClientOptions<Own> = {}): Promise<Lullplane<Own>> {
    if (!stack)
      throw new LullplaneError(
        'no stack is named: pass --stack or set LULLPLANE_STACK. For a sandbox, run: eval "$(lullplane sandbox env)"',
      );
    const outputs = await findStack(stack, aws);
    return new Lullplane(outputs, { stack, cluster, aws, kinds, catalog: await readCatalog(tableOf(outputs, aws)) });
  }

  /** For callers that know the stack's outputs, and need not ask CloudFormation. It knows only the kinds that it is given. */
  constructor(
    outputs: StackOutputs,
    { stack = '', cluster, aws = {}, kinds, catalog }: ClientOptions<Own> & { catalog?: KindSummary[] } = {},
  ) {
    this.stack = stack;
    this.outputs = outputs;
    this.cluster = cluster;
    this.aws = aws;
    this.kinds = new KnownKinds(kinds, catalog);
    this.#sender = new Sender(outputs, this.kinds, aws);
    const table = tableOf(outputs, aws);
    this.#reader = new Reader(table, this.kinds);
    this.#feed = new Feed(table);
  }

  /** Queues commands, in batches, without waiting for their outcomes. */
  async send(commands: readonly CommandDraft[]): Promise<Sent[]> {
    return this.#sender.send(
      commands.map((draft) => {
        const home = draft.action === 'apply' ? printedCluster(draft.manifest) : undefined;
        const spans = this.kinds.find(String('manifest' in draft ? draft.manifest.kind : draft.kind))?.spansClusters;
        return {
          ...draft,
          id: draft.id ?? randomUUID(),
          cluster: draft.cluster ?? home ?? (spans ? undefined : this.cluster),
        } as CommandInput;
      }),
    );
  }

  /** Sends commands and returns their outcomes, in order, rejections included. */
  async execute(commands: readonly CommandDraft[], options: PollOptions = {}): Promise<Outcome[]> {
    const sent = await this.send(commands);
    const outcomes = new Map<Sent, Outcome>();
    for await (const _ of polls(options)) {
      const open = sent.filter((command) => !outcomes.has(command));
      const found = await this.#reader.outcomes(open.flatMap(({ id, messageId }) => [id, messageId]));
      for (const [index, command] of open.entries()) {
        // A command with an unusable or reused id has its outcome under its message id.
        const outcome = found.slice(2 * index, 2 * index + 2).find((candidate) => candidate?.digest === command.digest);
        if (outcome) outcomes.set(command, await this.#reader.withAnswer(outcome));
      }
      if (outcomes.size === sent.length) return sent.flatMap((command) => outcomes.get(command) ?? []);
    }
    const { id } = sent.find((command) => !outcomes.has(command)) ?? {};
    throw new WaitFailed(
      `command ${id} has no outcome yet. It is queued and may still take effect: check with "lullplane outcome ${id}"`,
    );
  }

  /** Creates or replaces a resource. Like every single command, it throws `CommandRejected`. */
  async apply<Name extends KindName<Own>>(
    manifest: ManifestInput<Name, Own> & { kind: Name },
    options: CommandOptions & { cluster?: string; set?: string | null } = {},
  ): Promise<Outcome & { resource: ResourceRef & { kind: Name } }> {
    const outcome = await this.#run({ action: 'apply', cluster: options.cluster, manifest, set: options.set }, options);
    return outcome as Outcome & { resource: ResourceRef & { kind: Name } };
  }

  /** Applies a JSON merge patch to the manifest. With `strategic`, named items of lists merge one by one. */
  async patch(
    target: Target,
    patch: Record<string, unknown>,
    options: CommandOptions & { strategic?: boolean } = {},
  ): Promise<Outcome> {
    return this.#run({ action: 'patch', ...this.resolve(target), patch, strategic: options.strategic }, options);
  }

  /** Cleans up, and then forgets the resource. With `orphan` it leaves the objects. */
  async delete(target: Target, options: CommandOptions & { orphan?: boolean } = {}): Promise<Outcome> {
    return this.#run({ action: 'delete', ...this.resolve(target), orphan: options.orphan }, options);
  }

  /** Applies an earlier manifest again; by default the last other one that was ever Ready. */
  async rollback(target: Target, options: CommandOptions & { toGeneration?: number } = {}): Promise<Outcome> {
    return this.#run({ action: 'rollback', ...this.resolve(target), toGeneration: options.toGeneration }, options);
  }

  /** Lets a Rollout's present release into a stage; by default the one that waits. */
  async approve(target: Target, { stage, ...options }: CommandOptions & { stage?: string } = {}): Promise<Outcome> {
    return this.request(target, 'approve', { stage }, options);
  }

  /** Lets a Rollout's present release go on without a cluster; `undo` takes that back. */
  async skip(
    target: Target,
    cluster: string,
    { undo, ...options }: CommandOptions & { undo?: boolean } = {},
  ): Promise<Outcome> {
    return this.request(target, 'skip', { cluster, undo }, options);
  }

  /** Runs a step now. To wait for it, pass the outcome's `time` to `wait` as `after`. */
  async reconcile(target: Target, options: CommandOptions = {}): Promise<Outcome> {
    return this.#run({ action: 'reconcile', ...this.resolve(target) }, options);
  }

  /** Its steps go on reporting, and change nothing until `resume`. */
  async pause(target: Target, options: CommandOptions = {}): Promise<Outcome> {
    return this.#run({ action: 'pause', ...this.resolve(target) }, options);
  }

  /** Ends a `pause`. */
  async resume(target: Target, options: CommandOptions = {}): Promise<Outcome> {
    return this.#run({ action: 'resume', ...this.resolve(target) }, options);
  }

  /** Sends one of a kind's own commands, such as a Schedule's `run`. */
  async request(
    target: Target,
    request: string,
    input: Record<string, unknown> = {},
    options: CommandOptions = {},
  ): Promise<Outcome> {
    return this.#run({ action: 'request', ...this.resolve(target), request, input }, options);
  }

  /** Tries again what has failed. `confirm` is the word that a refusal asks for. */
  async retry(target: Target, options: CommandOptions & { confirm?: string } = {}): Promise<Outcome> {
    return this.#run({ action: 'retry', ...this.resolve(target), confirm: options.confirm }, options);
  }

  /** The end of a pod's log. To follow it, pass the cursor `''`, and then each answer's `pod` and `cursor`. */
  async logs(
    target: Target,
    options: CommandOptions & {
      pod?: string;
      container?: string;
      tailLines?: number;
      previous?: boolean;
      cursor?: string;
    } = {},
  ): Promise<LogsAnswer> {
    const { pod, container, tailLines, previous, cursor } = options;
    return LogsAnswer.parse(
      (
        await this.#run(
          { action: 'logs', ...this.resolve(target), pod, container, tailLines, previous, cursor },
          options,
        )
      ).answer,
    );
  }

  /** The names and states of a resource's Kubernetes objects and pods, without their content. */
  async objects(target: Target, options: CommandOptions = {}): Promise<ObjectsAnswer> {
    return ObjectsAnswer.parse((await this.#run({ action: 'objects', ...this.resolve(target) }, options)).answer);
  }

  /** Deletes one of the resource's own pods. */
  async killPod(target: Target, pod: string, options: CommandOptions = {}): Promise<KillPodAnswer> {
    return KillPodAnswer.parse((await this.#run({ action: 'kill-pod', ...this.resolve(target), pod }, options)).answer);
  }

  /** What an apply, patch or delete would change. Changes nothing. */
  async preview(
    command: Extract<CommandDraft, { action: 'apply' | 'patch' | 'delete' | 'rollback' }>,
    options: PollOptions = {},
  ): Promise<PreviewAnswer> {
    return PreviewAnswer.parse((await this.#run({ ...command, preview: true }, options)).answer);
  }

  /** Checks a cluster's reachability, permissions and way to pods, from where the functions run. */
  async diagnose(cluster: string, options: PollOptions = {}): Promise<Finding[]> {
    return DiagnoseAnswer.parse(
      (await this.#run({ action: 'diagnose', kind: CLUSTER_KIND, name: cluster }, options)).answer,
    ).findings;
  }

  /** Nothing while the command is queued, or after 30 days. */
  async outcome(id: string): Promise<Outcome | undefined> {
    const [outcome] = await this.#reader.outcomes([id]);
    return outcome && this.#reader.withAnswer(outcome);
  }

  /** Nothing if the resource does not exist. */
  async get<Name extends string>(target: Target<Name>): Promise<ResourceOfKind<Name, Own> | undefined> {
    return (await this.#reader.resources([keyOf(this.resolve(target))]))[0] as ResourceOfKind<Name, Own> | undefined;
  }

  /** A resource created a moment ago may be missing; those listed are current. */
  async list<Name extends string = string>({
    kind: kindName,
    cluster,
    namespace,
    selector = {},
  }: ListOptions<Name> = {}): Promise<ResourceOfKind<Name, Own>[]> {
    const { kind, spansClusters } = kindName === undefined ? ({} as Partial<KindSummary>) : this.kinds.named(kindName);
    const scope = spansClusters ? FLEET : (cluster ?? (isCluster({ kind }) ? '*' : this.cluster));
    const found = await this.#reader.list({ cluster: scope === '*' ? undefined : scope, kind, namespace });
    return found.filter(({ metadata }) => matchesSelector(selector, metadata.labels)) as ResourceOfKind<Name, Own>[];
  }

  /** Resources as they are, on every cluster unless one is named, and the cursor from which `events` misses no change. */
  async snapshot<Name extends string = string>(
    options: ListOptions<Name> = {},
  ): Promise<{ resources: ResourceOfKind<Name, Own>[]; cursor: string }> {
    const cursor = String(await this.#feed.lastBefore(Date.now() - INDEX_LAG_MS));
    return { cursor, resources: await this.list({ ...options, cluster: options.cluster ?? '*' }) };
  }

  /** The transitions of all resources, on every cluster unless one is named. Throws `CursorRefused` rather than skip any. */
  events(options: EventOptions = {}): AsyncGenerator<EventBatch> {
    const cluster = options.cluster === '*' ? undefined : options.cluster;
    return eventBatches(this.#feed, { ...options, cluster, kind: options.kind && this.kinds.named(options.kind).kind });
  }

  /** Transitions, oldest first. They outlive the resource, and follow its status by a moment. */
  async history(target: Target): Promise<Transition[]> {
    return this.#reader.history(this.resolve(target));
  }

  /** Its last 20 manifests, oldest first. They outlive it by 90 days. */
  async revisions(target: Target): Promise<Revision[]> {
    return this.#reader.revisions(this.resolve(target));
  }

  /** The last few transitions of the resource with this uid, oldest first, at the cost of those alone. */
  async latestHistory(resource: Resource, count: number): Promise<Transition[]> {
    return this.#reader.latestHistory(refOfResource(resource), resource.metadata.uid, count);
  }

  /** A kind's JSON Schemas, as the stack has them. */
  async schemas(kindName: string): Promise<KindSchemas> {
    const { kind } = this.kinds.named(kindName);
    const schemas = await this.#reader.schemas(kind);
    if (!schemas)
      throw new LullplaneError(`the stack's catalog has no ${kind}; deploy with that kind, or upgrade the stack first`);
    return schemas;
  }

  /** The bulky facts that a resource keeps outside its status, by name. */
  async details(resource: Resource): Promise<Map<string, unknown>> {
    return this.#reader.details(refOfResource(resource), resource.metadata.uid);
  }

  /** The outcome of the last command that set a resource's state, and its generation now (0 if it is gone). */
  async lastChange(target: Target): Promise<{ outcome?: Outcome; generation: number }> {
    return this.#reader.lastChange(this.resolve(target));
  }

  /** Throws `WaitFailed`. Returns nothing if the resource reached the goal and expired between two reads. */
  async wait<Name extends string>(
    target: Target<Name>,
    options: WaitOptions = {},
  ): Promise<ResourceOfKind<Name, Own> | undefined> {
    return (await waitForGoal(this.#reader, this.kinds.named(target.kind), this.resolve(target), options)) as
      | ResourceOfKind<Name, Own>
      | undefined;
  }

  /** Throws `WaitFailed` when time runs out. */
  async waitForDeletion(target: Target, options: Omit<WaitOptions, 'for'> = {}): Promise<void> {
    return waitForDeletion(this.#reader, this.resolve(target), options);
  }

  /** Fills in a target's defaults. */
  resolve({ kind: kindName, name, namespace = 'default', cluster = this.cluster }: Target): ResourceRef {
    const { kind, scope, spansClusters } = this.kinds.named(kindName);
    if (spansClusters) return { cluster: FLEET, kind, namespace, name };
    if (isCluster({ kind })) return { cluster: name, kind, name };
    if (!cluster) throw new LullplaneError('no cluster is named: pass --cluster or set LULLPLANE_CLUSTER');
    return { cluster, kind, ...(scope !== 'cluster' && { namespace }), name };
  }

  async #run(command: CommandDraft, options: CommandOptions): Promise<Outcome> {
    const [outcome] = await this.execute([{ id: options.id, ifGeneration: options.ifGeneration, ...command }], options);
    if (!outcome) throw new LullplaneError('the command has no outcome');
    if (outcome.result === 'Rejected') throw new CommandRejected(outcome);
    return outcome;
  }
}
