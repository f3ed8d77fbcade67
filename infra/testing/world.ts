// One scenario's stack and cluster: the real handlers and the real API server, on a clock that the test moves.
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { emulatorSettings } from '../sandbox/aws/moto.ts';
import { kubeconfigFor } from '../sandbox/cluster/control-plane.ts';
import type { Crd } from '../sandbox/cluster/crds.ts';
import { addNode } from '../sandbox/cluster/nodes.ts';
import { SimulatedCluster } from '../sandbox/cluster/simulated-cluster.ts';
import { grant, NODES } from '../sandbox/clusters.ts';
import { STACK } from '../sandbox/sandbox.ts';
import { createStandIns, type StandIns } from '../sandbox/stand-ins/index.ts';
import { conditionOf, keyOf, type Resource } from '../../lib/api/resource.ts';
import { ACTION_FUNCTION, clusterSecretName, WATCH_FUNCTION } from '../../lib/api/stack.ts';
import {
  type CommandDraft,
  Lullplane,
  type ObservedResource,
  type Outcome,
  parseStreamRecord,
  type StackOutputs,
  type Target,
  type Transition,
} from '../../lib/client/index.ts';
import { summaryOf } from '../../lib/cluster/catalog.ts';
import { rbacObjects, rulesBySettings } from '../../lib/cluster/rbac.ts';
import { findKind, type KindDefinition } from '../../lib/kit/kind.ts';
import { Namespaces } from '../../lib/kube/builtin.ts';
import type { Kube } from '../../lib/kube/kube.ts';
import { decodeResource } from '../../lib/store/decode.ts';
import { isLive, itemKeys, type ResourceItem } from '../../lib/store/items.ts';
import { seedCatalog } from './catalog.ts';
import { Clock } from './clock.ts';
import { Lambdas } from './lambdas.ts';
import { IS_WATCHING } from './mode.ts';
import { type Plane, sharedPlane } from './plane.ts';
import { Settler } from './settle.ts';
import type { Subject } from './subject.ts';
import type { ManifestOf, Observed, Ref, WithCluster } from './types.ts';

const CLUSTER = 'test';

export interface UntilOptions {
  /** Of the harness's clock, not of real time; an hour by default. */
  seconds?: number;
  /** For the message if it does not happen. */
  what?: string;
}

export interface WorldOptions {
  /** Merged into the spec of the Cluster "test". */
  cluster?: object;
  /** Three, worker-a to worker-c, by default. */
  nodes?: string[];
  /** Besides "default". */
  namespaces?: string[];
  /** Changes the list of CRDs, which starts as the stand-ins' own. Of two with one name, the later counts. */
  crds?: (standard: Crd[]) => Crd[];
  /** Another checkout, whose functions run until the test sets `lambdas.source`. */
  source?: string;
}

const MAX_ROUNDS_PER_INSTANT = 20_000;

/** What `lullplane cluster rbac` adds for this Cluster, to each function that needs it. */
async function grantBySettings(
  { kube }: Plane,
  { options }: Subject,
  cluster: { settings?: Record<string, unknown> } = {},
) {
  for (const kind of options.kinds) {
    const rules = rulesBySettings(kind, cluster.settings);
    for (const name of [...Object.keys(kind.steps), ACTION_FUNCTION, WATCH_FUNCTION])
      await grant(
        kube,
        rbacObjects(rules, { name: `${kind.kind.toLowerCase()}-${name}`, subject: { kind: 'User', name } }),
      );
  }
}

export class World<K extends KindDefinition = KindDefinition> {
  readonly plane: Plane;
  readonly lambdas: Lambdas;
  /** As cluster admin. */
  readonly kube: Kube;
  readonly cluster: SimulatedCluster;
  readonly standIns: StandIns;
  /** For a test's own AWS clients. */
  readonly aws: ReturnType<typeof emulatorSettings>;
  /** Use it to read; its waiting calls would wait for ever, as nothing runs unless the world is driven. */
  readonly client: Lullplane<K>;
  /** Run before every move of the clock: for invariants, and for events that must happen meanwhile. */
  readonly watchers: (() => unknown)[] = [];
  crds: Crd[] = [];
  /** While false, connections to the API server break. */
  clusterIsUp = true;
  readonly #subject: Subject;
  readonly #settler: Settler;
  readonly #clock: Clock;
  #commands = 0;

  static async start<K extends KindDefinition>(
    subject: Subject,
    { cluster, nodes = NODES, namespaces = [], crds = (standard) => standard, source }: WorldOptions,
  ): Promise<World<K>> {
    const plane = await sharedPlane();
    await plane.reset(subject);
    vi.setSystemTime(vi.getRealSystemTime());
    const world = new World<K>(plane, subject);
    if (source) world.lambdas.source = source;
    const standard = world.cluster.standIns.flatMap((standIn) => standIn.crds ?? []);
    await Promise.all([
      world.lambdas.database.start().then(() => seedCatalog(world.lambdas.database, subject)),
      world.setCrds(crds(standard)),
      ...namespaces.map((name) => world.kube.create(Namespaces, { metadata: { name } })),
      grantBySettings(plane, subject, cluster),
      ...nodes.map((name) => addNode(world.kube, name)),
    ]);
    world.lambdas.secrets.set(
      clusterSecretName(STACK, CLUSTER),
      kubeconfigFor(plane.gateway.kubeUrl, plane.tls.cert, 'the-cluster-token'),
    );
    await world.untilReady(
      await world.apply({
        kind: 'Cluster',
        metadata: { name: CLUSTER },
        spec: { connection: { kubeconfigSecret: CLUSTER }, ...(IS_WATCHING && { watch: true }), ...cluster },
      }),
    );
    await world.drain();
    world.lambdas.calls.length = 0;
    return world;
  }

  constructor(plane: Plane, subject: Subject) {
    this.#subject = subject;
    this.plane = plane;
    this.kube = plane.kube;
    this.lambdas = new Lambdas(plane, subject, () => this.cluster.standIns);
    this.lambdas.interceptors.push(({ service }) => (service === 'kube' && !this.clusterIsUp ? 'drop' : undefined));
    plane.gateway.routeWatch = ({ method }) => {
      if (method !== 'GET') this.lambdas.violations.push(`a watcher sent ${method}`);
      return this.clusterIsUp ? { user: this.lambdas.kubeUser ?? WATCH_FUNCTION } : 'drop';
    };
    this.aws = emulatorSettings(plane.gateway.awsUrl, 'TESTER');
    this.client = this.clientAs('TESTER');
    this.cluster = new SimulatedCluster(plane, this.aws, join(plane.directory, 'nodes'));
    this.standIns = createStandIns(this.cluster);
    this.cluster.standIns.push(...(subject.standIns?.(this.cluster) ?? []), ...Object.values(this.standIns));
    plane.network.cluster = this.cluster;
    this.#settler = new Settler(plane, this.cluster);
    this.#clock = new Clock(this.lambdas, this.cluster, this.#settler);
  }

  /** Its commands carry `sender` as their SQS sender id. */
  clientAs(sender: string): Lullplane<K> {
    const url = (queue: string) => `${this.plane.gateway.awsUrl}/queue/${STACK}-${queue}`;
    const outputs = {
      TableName: STACK,
      CommandQueueUrl: url('commands.fifo'),
      AdminQueueUrl: url('admin.fifo'),
      Kinds: this.#subject.options.kinds.map(({ kind }) => kind).join(),
    };
    return new Lullplane(outputs as StackOutputs, {
      stack: STACK,
      kinds: this.#subject.options.kinds as K[],
      catalog: this.#subject.options.kinds.map(summaryOf),
      cluster: CLUSTER,
      aws: emulatorSettings(this.plane.gateway.awsUrl, sender),
    });
  }

  async setCrds(crds: Crd[]) {
    this.crds = [...new Map(crds.map((crd) => [crd.metadata.name, crd])).values()];
    await this.plane.setCrds(this.crds);
  }

  /** Sends a command and runs until it has an outcome, which may be a rejection. */
  async command(draft: CommandDraft, sender?: string): Promise<Outcome> {
    const [sent] = await (sender ? this.clientAs(sender) : this.client).send([
      { id: `command-${(this.#commands += 1)}`, ...draft },
    ]);
    if (!sent) throw new Error('the command was not sent');
    const outcomeOf = async (id: string) =>
      this.client.outcome(id).then((outcome) => (outcome?.digest === sent.digest ? outcome : undefined));
    return this.until(async () => (await outcomeOf(sent.id)) ?? outcomeOf(sent.messageId), {
      what: `the outcome of ${sent.id}`,
    });
  }

  /** These three throw on a rejection, and return the resource's reference. */
  apply = <Name extends string>(manifest: ManifestOf<WithCluster<K>> & { kind: Name }) =>
    this.#accepted<Name>({ action: 'apply', manifest });
  patch = <Name extends string>(target: Target<Name>, patch: object) => this.tell('patch', target, { patch });
  /** Any other command on one resource, such as `delete`, `reconcile` or `retry`. */
  tell = <Name extends string>(action: CommandDraft['action'], target: Target<Name>, extra = {}) =>
    this.#accepted<Name>({ action, ...this.client.resolve(target), ...extra });

  get = <Name extends string>(target: Target<Name>) =>
    this.client.get(target) as Promise<Observed<WithCluster<K>, Name> | undefined>;

  /** As its steps see it: with the kind's bookkeeping in its status. */
  async stored(target: Target): Promise<Resource | undefined> {
    const ref = this.client.resolve(target);
    const item = await this.lambdas.database.table.get<ResourceItem>(itemKeys.resource(keyOf(ref)));
    return isLive(item) ? decodeResource(item, findKind(this.#subject.options.kinds, ref.kind)) : undefined;
  }

  /** The resource's transitions so far, straight from the stream. */
  transitions(target: Target): Transition[] {
    const key = keyOf(this.client.resolve(target));
    return this.lambdas.database.stream.filter(({ dynamodb }) => dynamodb.Keys.pk.S === key).flatMap(parseStreamRecord);
  }

  /** Writes to the Kubernetes API since the scenario began, or since `calls` was emptied. */
  kubeWrites = () =>
    this.lambdas.calls
      .filter(({ service, writes }) => service === 'kube' && writes)
      .map(({ method, path }) => `${method} ${path.split('?')[0]}`);

  /** The sum of a metric. */
  metric = (name: string): number =>
    this.lambdas.logs
      .flatMap((line) => (line._aws ? ((line[name] ?? []) as number[]) : []))
      .reduce((sum, value) => sum + value, 0);

  /** Runs until the resource, at its current generation, satisfies `holds`. */
  untilResource<Name extends string>(
    target: Target<Name>,
    holds: (resource: Observed<WithCluster<K>, Name> & ObservedResource) => unknown,
    options: UntilOptions = {},
  ) {
    const check = async () => {
      const resource = (await this.get(target)) as Parameters<typeof holds>[0] | undefined;
      const isCurrent = resource && resource.status.observedGeneration === resource.metadata.generation;
      return isCurrent && holds(resource) ? resource : undefined;
    };
    return this.until(check, { what: String(holds), ...options, target });
  }

  untilReady = <Name extends string>(target: Target<Name>, options: UntilOptions = {}) =>
    this.untilResource(target, ({ status }) => conditionOf(status, 'Ready')?.status === 'True', {
      what: 'Ready',
      ...options,
    });
  untilPhase = <Name extends string>(target: Target<Name>, phase: string, options: UntilOptions = {}) =>
    this.untilResource(target, ({ status }) => status.phase === phase, { what: `phase ${phase}`, ...options });
  /** The reason of the Ready condition. */
  untilReason = <Name extends string>(target: Target<Name>, reason: string, options: UntilOptions = {}) =>
    this.untilResource(target, ({ status }) => conditionOf(status, 'Ready')?.reason === reason, {
      what: `reason ${reason}`,
      ...options,
    });
  untilGone = (target: Target, options: UntilOptions = {}) =>
    this.until(async () => !(await this.get(target)), { what: 'deletion', ...options, target });

  /** Runs until `check` returns something, and returns that. */
  async until<T>(
    check: () => T | Promise<T>,
    { seconds = 3600, what = String(check), target }: UntilOptions & { target?: Target } = {},
  ): Promise<NonNullable<T>> {
    const deadline = Date.now() + Math.round(seconds * 1000);
    for (let rounds = 0; rounds < MAX_ROUNDS_PER_INSTANT; rounds += 1) {
      const found = await check();
      if (found) return found;
      this.#throwOnViolation();
      if (await this.lambdas.pump()) continue;
      if (Date.now() >= deadline) break;
      await this.#moveClock(deadline);
      rounds = 0;
    }
    const status = target && JSON.stringify((await this.client.get(target))?.status, undefined, 1);
    const warnings = this.lambdas.logs
      .filter(({ level }) => level === 'WARN' || level === 'ERROR')
      .slice(-3)
      .map(({ message, error }) => `${message}: ${JSON.stringify(error)}`);
    throw new Error([`still waiting after ${seconds} s for ${what}`, status, ...warnings].filter(Boolean).join('\n'));
  }

  /** Lets so much time pass, running everything that falls due. */
  async advance(seconds: number) {
    const end = Date.now() + Math.round(seconds * 1000);
    await this.until(() => Date.now() >= end, { seconds });
    await this.drain();
  }

  /** Moves the clock without running anything on the way, as if the whole stack had been stopped. */
  jump = (seconds: number) => vi.setSystemTime(Date.now() + seconds * 1000);

  /** Runs everything that is due now. */
  async drain() {
    while (await this.lambdas.pump()) this.#throwOnViolation();
  }

  /** Lets the real controllers and the stand-ins catch up, without moving the clock. */
  settle = () => this.#settler.settle();

  /** What every scenario must leave true. */
  async verify() {
    await this.drain();
    this.#throwOnViolation();
    expect(this.lambdas.queues.deadLetters).toEqual([]);
    for (const [uid, transitions] of Map.groupBy(
      this.lambdas.database.stream.flatMap(parseStreamRecord),
      (transition) => transition.uid,
    )) {
      const first = transitions[0]?.sequence ?? 0;
      expect(
        transitions.map(({ sequence }) => sequence),
        `the sequence of ${uid}`,
      ).toEqual(transitions.map((_, index) => first + index));
    }
  }

  stop() {
    this.lambdas.watchers.kill();
    this.cluster.stop();
    this.lambdas.database.stop();
    vi.useRealTimers();
  }

  async #accepted<Name extends string>(draft: object): Promise<Ref<Name>> {
    const outcome = await this.command(draft as CommandDraft);
    if (outcome.result === 'Rejected') throw new Error(`rejected: ${JSON.stringify(outcome.problems)}`);
    return outcome.resource as Ref<Name>;
  }

  async #moveClock(limit: number) {
    await this.settle();
    for (const watcher of this.watchers) await watcher();
    if (!this.clusterIsUp) this.plane.gateway.breakWatches();
    // What the controllers have just done may have woken something.
    if (await this.lambdas.watchers.tick()) return;
    await this.#clock.moveOn(limit);
  }

  #throwOnViolation() {
    const found = [...this.lambdas.violations, ...this.cluster.standIns.flatMap(({ violations = [] }) => violations)];
    if (found.length > 0) throw new Error([...new Set(found)].join('\n'));
  }
}
