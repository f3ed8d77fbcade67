// Follows, removes and starts the runs of one Schedule, during one step.
import {
  conditionOf,
  endsByItself,
  formatProblem,
  type Health,
  MINUTE_MS,
  plural,
  type Problem,
  refOfResource,
  renamed,
  type Resource,
  SCHEDULE_LABEL,
  stalled,
  type StepContext,
} from '../../../kit/index.ts';
import type { schedule } from '../definition.ts';
import { atMost, inOrder, MAX_WAITING, turnsText } from '../queue.ts';
import { isStanding, type Rendered, renderRun, statedTimeOf, stateOf, surplusRuns, timeOf } from '../runs.ts';
import type { Run, RunState, Status, Turn } from '../schema.ts';

type Context = StepContext<typeof schedule>;

const MAX_REMEMBERED = 400;
/** Their transitions must fit one write. */
const MAX_REMOVALS_PER_STEP = 10;
const RESERVE_MS = 20_000;

const runOf = (run: Resource): Run => ({ time: timeOf(run), kind: run.kind, name: run.metadata.name });
const isUnseen = ({ metadata, status }: Resource) => status.observedGeneration !== metadata.generation;
const isSame = (a: Run, b: Run) => a.kind === b.kind && a.name === b.name;
const runText = ({ kind, name, time }: Run) => `${kind} ${name}, the run for ${time},`;

export class Runner {
  readonly status: Status & Required<Pick<Status, 'active' | 'queue' | 'completed'>>;
  readonly #context: Context;
  #listed: Promise<Resource[]> | undefined;

  constructor(context: Context) {
    this.#context = context;
    this.status = { active: [], queue: [], completed: [], ...context.resource.status };
  }

  /** Those with the Schedule's label, and so also what an EventBridge schedule of its name has sent. */
  labelled(): Promise<Resource[]> {
    const { neighbours, resource } = this.#context;
    const { name, namespace } = resource.metadata;
    const kind = this.#kindOf(resource.spec.manifest.kind);
    return (this.#listed ??= (async () =>
      (kind ? await neighbours.list(kind, { namespace }) : []).filter(
        ({ metadata }) => metadata.labels?.[SCHEDULE_LABEL] === name,
      ))());
  }

  /** Returns whether a run has ended. */
  async follow(): Promise<boolean> {
    const { active, lastRun } = this.status;
    // It may have been retried.
    const failed = lastRun?.state === 'Failed' ? [{ time: lastRun.time, kind: lastRun.kind, name: lastRun.name }] : [];
    for (const run of [...active, ...failed]) {
      const found = await this.#find(run);
      const state = found ? stateOf(this.#kindOf(run.kind), found) : await this.#stateOfAbsent(run);
      if (!failed.includes(run) || (state !== 'Failed' && state !== 'Deleted')) this.#note(run, state, found);
    }
    return active.some((run) => !this.status.active.includes(run));
  }

  /** A short time to live can run out between two looks. */
  async #stateOfAbsent({ kind, name }: Run): Promise<RunState> {
    const { cluster, namespace } = this.#context.resource.metadata;
    const [facts] = await this.#context.children.read([{ cluster, namespace, kind, name }]);
    if (facts?.state !== 'expired') return 'Deleted';
    return facts.hasFailed ? 'Failed' : 'Completed';
  }

  enqueue(turns: Turn[]): void {
    const { queue, active, completed } = this.status;
    const taken = new Set([...completed, ...[...queue, ...active].map(({ time }) => time)]);
    const fresh = turns.filter(({ time, again }) => again || (!taken.has(time) && taken.add(time)));
    this.status.queue = inOrder([...queue, ...fresh]);
    this.#drop(MAX_WAITING, 'RunsDropped', `more than ${MAX_WAITING} were waiting`);
  }

  /** Returns whether more are left to remove. */
  async removeSurplus(): Promise<boolean> {
    const { resource, commands, neighbours } = this.#context;
    const kind = this.#kindOf(resource.spec.manifest.kind);
    const surplus = kind ? surplusRuns(kind, await this.labelled(), resource.spec) : [];
    // A step that died while it deleted one may not have woken it.
    for (const run of await this.labelled())
      if (run.metadata.deletionTimestamp && isUnseen(run)) await neighbours.wake(refOfResource(run));
    let removed = 0;
    for (const run of surplus.slice(0, MAX_REMOVALS_PER_STEP)) {
      const id = `${resource.metadata.uid}/${resource.metadata.generation}/remove/${run.metadata.uid}`;
      const removal = ['RunRemoved', `${runText(runOf(run))} is deleted as one of the oldest`] as const;
      await this.#context.announce(...removal);
      const { result } = await commands.execute({ id, action: 'delete', ...refOfResource(run) });
      if (result !== 'Accepted') continue;
      removed += 1;
      this.#context.record(...removal);
    }
    return removed === MAX_REMOVALS_PER_STEP;
  }

  /** Starts what may start. `save` stores the status. Returns what is in the way, unless that is only other runs. */
  async startDue(save: () => Promise<void>): Promise<Health | undefined> {
    const { resource, kinds } = this.#context;
    const { spec } = resource;
    for (let turn; (turn = this.status.queue[0]) && this.#context.remainingMs() > RESERVE_MS;) {
      if (turn.intended && (await this.#wasApplied(turn.intended))) {
        this.#started(turn.intended);
        continue;
      }
      const { value: rendered, problems } = renderRun(resource, turn.time, kinds);
      if (problems) return rejection(turn, problems);
      const standing = isStanding(rendered, spec);
      const earlier = standing ? undefined : await this.#earlierRun(turn, rendered);
      if (earlier) {
        this.#context.record('RunFound', `${runText(earlier)} is there already`);
        this.#track(earlier);
        continue;
      }
      const room = standing ? 1 : await this.#room();
      if (spec.onOverlap === 'Skip' && this.#drop(Math.max(0, room), 'RunSkipped', 'it would overlap another'))
        continue;
      if (room <= 0) return undefined;
      const hindrance =
        (standing ? undefined : await this.#tooMany(rendered)) ?? (await this.#start(turn, rendered, standing, save));
      if (hindrance) return hindrance;
    }
    return undefined;
  }

  async #start(turn: Turn, rendered: Rendered, standing: boolean, save: () => Promise<void>) {
    const { resource, commands } = this.#context;
    const { uid, generation, cluster } = resource.metadata;
    const { time, request = 0, rejections = 0 } = turn;
    const asRun = ({ kind, metadata: { name } }: Rendered['manifest']) => ({ time, kind, name });
    // Applied under a name that is taken, it would be `Unchanged`, and do nothing.
    const isTaken = !standing && (await this.#find(asRun(rendered.manifest)));
    const manifest = isTaken ? renamed(rendered.manifest, `${uid}/${time}/${request}`) : rendered.manifest;
    const intended = asRun(manifest);
    this.status.queue[0] = { ...turn, intended };
    await save();

    const id = `${uid}/${generation}/${time}/${request}/${rejections}`;
    const { result, problems = [] } = await commands.execute({
      id,
      action: 'apply',
      cluster,
      manifest: { ...manifest },
    });
    if (result !== 'Rejected') return this.#started(intended);
    this.status.queue[0] = { ...turn, intended: undefined, rejections: rejections + 1 };
    return rejection(turn, problems);
  }

  async #wasApplied(run: Run): Promise<boolean> {
    const found = await this.#find(run);
    if (!found || statedTimeOf(found) !== run.time) return false;
    // The step that applied it died, perhaps before it had woken it.
    const id = `${found.metadata.uid}/${found.metadata.generation}/wake`;
    if (isUnseen(found)) await this.#context.commands.execute({ id, action: 'reconcile', ...refOfResource(found) });
    return true;
  }

  /** A run for this time that this Schedule does not know of: from before it was created, or one that was retried. */
  async #earlierRun({ time, request, again }: Turn, { manifest }: Rendered): Promise<Run | undefined> {
    if (again) return undefined;
    const named = await this.#find({ kind: manifest.kind, name: manifest.metadata.name });
    const isRate = this.#context.resource.spec.expression.startsWith('rate');
    const isForTime = (run: Resource) =>
      statedTimeOf(run) === undefined
        ? run === named || (isRate && Math.abs(Date.parse(timeOf(run)) - Date.parse(time)) < MINUTE_MS)
        : statedTimeOf(run) === time;
    const found = [...(named ? [named] : []), ...(await this.labelled())].find(
      (run) => isForTime(run) && (request === undefined || stateOf(this.#kindOf(run.kind), run) !== 'Failed'),
    );
    return found && { ...runOf(found), time };
  }

  async #room(): Promise<number> {
    const { maxActive } = this.#context.resource.spec;
    if (this.status.active.length >= maxActive) return 0;
    for (const run of await this.labelled()) {
      const isKnown = this.status.active.some((known) => isSame(known, runOf(run)));
      if (!isKnown && !run.metadata.deletionTimestamp && stateOf(this.#kindOf(run.kind), run) === 'Active')
        this.status.active = [...this.status.active, runOf(run)];
    }
    return maxActive - this.status.active.length;
  }

  /** Runs that never end are someone's workloads, and so are not deleted to make room. */
  async #tooMany({ kind, manifest }: Rendered): Promise<Health | undefined> {
    if (endsByItself(kind, manifest.spec)) return undefined;
    const { length } = await this.labelled();
    return length < this.#context.resource.spec.maxKept
      ? undefined
      : stalled('TooManyRuns', `${plural(length, kind.kind)} of it keep running; delete some, or raise maxKept`);
  }

  #started(run: Run): undefined {
    this.#context.record('RunStarted', `${runText(run)} is applied`);
    this.#track(run);
  }

  #track(run: Run): void {
    const { status } = this;
    status.queue = status.queue.slice(1);
    status.active = [...status.active.filter((other) => !isSame(other, run)), run];
    status.lastRun = { ...run, state: 'Active' };
  }

  #note(run: Run, state: RunState, found: Resource | undefined): void {
    const { status } = this;
    if (status.lastRun && isSame(status.lastRun, run)) status.lastRun = { ...status.lastRun, state };
    if (state === 'Active') {
      if (!status.active.includes(run)) status.active = [...status.active, run];
      return;
    }
    status.active = status.active.filter((other) => other !== run);
    const how = found ? `has ${state.toLowerCase()}: ${conditionOf(found.status, 'Ready')?.message}` : 'is gone';
    this.#context.record(`Run${state}`, `${runText(run)} ${how}`);
    if (state !== 'Completed') return;
    status.completed = [...new Set([...status.completed, run.time])].slice(-MAX_REMEMBERED);
    if (!status.lastSuccess || status.lastSuccess.time <= run.time) status.lastSuccess = run;
  }

  #drop(most: number, reason: string, why: string): boolean {
    const { kept, dropped } = atMost(most, this.status.queue);
    this.status.queue = kept;
    if (dropped.length > 0) this.#context.record(reason, `dropped ${turnsText(dropped)}: ${why}`);
    return dropped.length > 0;
  }

  async #find({ kind, name }: Omit<Run, 'time'>): Promise<Resource | undefined> {
    const definition = this.#kindOf(kind);
    return definition && this.#context.neighbours.get(definition, { name });
  }

  #kindOf(name: unknown) {
    return this.#context.kinds.find(({ kind }) => kind === name);
  }
}

const rejection = (turn: Turn, problems: Problem[]) =>
  stalled('RunRejected', `${turnsText([turn])} is rejected, and waits: ${problems.map(formatProblem).join('; ')}`);
