import { type StepContext, type StepResult, timestamp } from '../../../kit/index.ts';
import { NOT_SEEN, WRITES_GO_ON } from '../cutover.ts';
import { dmSource, type dmTask } from '../definition.ts';
import type { TaskParts } from '../requests.ts';
import type { DmSource } from '../status.ts';
import { type Seen, seenOf } from '../subtasks.ts';
import type { DmApi } from './dm-api.ts';
import { Look } from './look.ts';
import { SecretReader } from './secrets.ts';

export type Result = StepResult<typeof dmTask>;

export class TaskLook extends Look<typeof dmTask> {
  readonly secrets: SecretReader;
  #sources: Promise<(DmSource | undefined)[]> | undefined;

  constructor(context: StepContext<typeof dmTask>) {
    super(context);
    const { mode, writesStopped, target } = context.resource.spec;
    this.secrets = new SecretReader(context, async () => [
      target,
      ...(await this.sources()).flatMap((source) => source?.spec ?? []),
    ]);
    // Only what this look sees may say that it is time to cut over.
    this.conditions = mode === 'full' ? [] : [writesStopped ? NOT_SEEN : WRITES_GO_ON];
    this.status.lagSeconds = undefined;
  }

  /** What the task was created with. */
  get parts(): TaskParts {
    const { taskName = '', bindings = [], startPositions = [] } = this.status;
    return { taskName, bindings, startPositions };
  }

  /** In the order of the spec. */
  sources(): Promise<(DmSource | undefined)[]> {
    const { neighbours, resource } = this.context;
    return (this.#sources ??= Promise.all(resource.spec.sources.map(({ name }) => neighbours.get(dmSource, { name }))));
  }

  /** Nothing if DM has no such task. */
  async observe(dm: DmApi): Promise<Seen[] | undefined> {
    const { taskName, bindings } = this.parts;
    const subtasks = await dm.subtasks(taskName);
    const subtaskOf = (sourceName: string) => subtasks?.find(({ source_name }) => source_name === sourceName);
    const seen = subtasks && bindings.map((binding) => seenOf(binding, subtaskOf(binding.sourceName)));
    this.status.sources = seen?.map(({ state }) => state);
    return seen;
  }

  /** Both orders can be repeated. What DM was told is forgotten first, so that after a crash it is told again. */
  async tell(dm: DmApi, order: 'start' | 'stop', why: string, safeModeFor?: string): Promise<void> {
    const { status, context } = this;
    const { taskName } = this.parts;
    status.told = undefined;
    if (order === 'start') {
      status.startTime ??= timestamp(context.now);
      await this.intend('Starting', why);
      await this.act('TaskStarted', why, () => dm.start(taskName, safeModeFor));
    } else {
      await this.intend('Stopping', why);
      await this.act('TaskStopped', why, () => dm.stop(taskName));
    }
    status.told = { order, at: timestamp(context.now) };
  }
}
