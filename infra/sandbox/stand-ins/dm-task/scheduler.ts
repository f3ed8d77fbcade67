// The sources and tasks of one DM cluster, and the workers that they are bound to.
import { canonicalJson } from '../../../../lib/api/hash.ts';
import type { Witness } from '../dm-cluster/api.ts';
import type { Ensemble, Process } from '../dm-cluster/ensemble.ts';
import type { Databases } from './databases.ts';
import { precheck } from './precheck.ts';
import { editablePartOf, type Pace, Subtask, type Wanted } from './subtask.ts';
import { coded, DmError, type Source, type Task } from './wire.ts';

interface StoredSource {
  config: Source;
  worker?: Process;
  /** What that worker has loaded, by task. */
  subtasks: Map<string, Subtask>;
}

interface StoredTask {
  config: Task;
  wanted: Wanted;
  /** Workers have yet to act on `wanted`. */
  isNews: boolean;
  hasRun: boolean;
  isBeingDeleted: boolean;
}

const MAX_SOURCE_NAME = 32;

const sourcesOf = ({ source_config }: Task) => source_config.source_conf.map(({ source_name }) => source_name);
/** Without the hash that differs in every run. */
const plain = (name: string) => name.replace(/-[0-9a-f]{8}$/, '');

function fixedPartOf(task: Task): string {
  const { incr_migrate_conf: _, ...source_config } = task.source_config;
  const target_config = { ...task.target_config, password: undefined, security: Boolean(task.target_config.security) };
  const blanked = Object.fromEntries(Object.keys(editablePartOf(task)).map((key) => [key, undefined]));
  return canonicalJson({ ...task, ...blanked, source_config, target_config });
}

export class Scheduler {
  readonly sources = new Map<string, StoredSource>();
  readonly tasks = new Map<string, StoredTask>();
  readonly #ensemble: Ensemble;
  readonly #databases: Databases;
  readonly #witness: Witness;
  readonly #haveRun = new Set<string>();

  constructor(ensemble: Ensemble, databases: Databases, witness: Witness) {
    this.#ensemble = ensemble;
    this.#databases = databases;
    this.#witness = witness;
  }

  tick(pace: Pace): void {
    this.#bind();
    for (const [name, task] of this.tasks) {
      const sources = sourcesOf(task.config).map((source) => this.#source(source));
      for (const { config, subtasks } of sources.filter(({ worker }) => worker?.up)) {
        const subtask = subtasks.get(name) ?? new Subtask(task.config, config, task.wanted, this.#databases);
        subtasks.set(name, subtask);
        if (task.isNews) subtask.obey(task.wanted, task.config);
        subtask.tick(pace);
      }
      task.isNews &&= sources.some(({ worker }) => worker && !worker.up);
    }
  }

  createSource(config: Source): void {
    const { source_name: name } = config;
    if (name.length > MAX_SOURCE_NAME) throw new DmError(20_035, `the length of source id ${name} is more than 32`);
    this.#databases.connect(config);
    if (this.sources.has(name)) throw new DmError(46_007, `source config with ID ${name} already exists`);
    this.sources.set(name, { config, subtasks: new Map() });
    this.#witness.did(`created the source ${plain(name)}`);
    this.#bind();
  }

  describeSource(name: string): object | undefined {
    const source = this.sources.get(name);
    return (
      source && {
        security: null,
        ...source.config,
        password: '******',
        flavor: 'mysql',
        purge: { expires: 0, interval: 3600, remain_space: 15 },
        relay_config: { enable_relay: false, relay_binlog_gtid: '', relay_binlog_name: '', relay_dir: 'relay-dir' },
        status_list: [this.#workerStatus(name)],
        task_name_list: this.#tasksOn(name),
      }
    );
  }

  updateSource(name: string, config: Source): void {
    const source = this.#source(name);
    this.#databases.connect(config);
    if (this.#tasksOn(name).some((task) => this.#task(task).wanted === 'Running'))
      throw new DmError(46_025, `source ${name} can only be updated when no tasks are running for now`);
    source.config = config;
  }

  deleteSource(name: string): void {
    this.#source(name);
    const tasks = this.#tasksOn(name);
    if (tasks.length > 0) throw new DmError(46_010, `source with name ${name} has existing tasks [${tasks.join(' ')}]`);
    this.sources.delete(name);
    this.#witness.did(`deleted the source ${plain(name)}`);
  }

  /** Returns the precheck's result. */
  createTask(config: Task): string {
    const { name } = config;
    const result = this.#check(config);
    if (this.tasks.has(name)) throw new DmError(46_014, `subtasks with name ${name} already exist`);
    const unbound = sourcesOf(config).filter((source) => !this.#source(source).worker);
    if (unbound.length > 0) throw new DmError(46_009, `sources [${unbound.join(' ')}] have not bound`);
    if (this.#haveRun.has(name)) this.#witness.harmed(`the task ${plain(name)} was created again after it had run`);
    this.tasks.set(name, { config, wanted: 'Stopped', isNews: false, hasRun: false, isBeingDeleted: false });
    this.#witness.did(`created the task ${plain(name)}`);
    return result;
  }

  taskStatus(name: string): object[] {
    const statuses = sourcesOf(this.#task(name).config).map((source) => {
      const { worker, subtasks } = this.#source(source);
      if (worker?.up && subtasks.size === 0) throw new DmError(49_001, "worker's query-status response is nil");
      const own = worker?.up
        ? (subtasks.get(name)?.status() ?? { stage: 'InvalidStage', unit: 'InvalidUnit', unresolved_ddl_lock_id: '' })
        : { stage: '', unit: '' };
      return { name, ...this.#workerStatus(source), ...own };
    });
    // DM gives them in no order.
    return statuses.toReversed();
  }

  /** An unknown task is no error. */
  want(name: string, wanted: Wanted): void {
    const task = this.tasks.get(name);
    if (!task) return;
    if (wanted === 'Running') {
      const { task_mode, source_config } = task.config;
      const lost = source_config.source_conf.find(({ binlog_name, binlog_gtid }) => !binlog_name && !binlog_gtid);
      if (task_mode === 'incremental' && lost)
        throw new DmError(20_022, `mysql-instance(${lost.source_name}) must set meta for task-mode incremental`);
      const disabled = sourcesOf(task.config).find((source) => !this.#source(source).config.enable);
      if (disabled) throw new DmError(38_058, `can not start task: ${name} reason: source: ${disabled} is not enabled`);
      if (task.isBeingDeleted) this.#witness.harmed(`the task ${plain(name)} was started while it was being deleted`);
      task.hasRun = true;
      this.#haveRun.add(name);
    }
    Object.assign(task, { wanted, isNews: true });
  }

  updateTask(config: Task): string {
    const result = this.#check(config);
    const task = this.#task(config.name);
    const refuse = (why: string) => new DmError(46_035, `can not update because ${why}`);
    if (task.wanted === 'Running') throw refuse('the task is running');
    for (const source of sourcesOf(config).map((name) => this.#source(name))) {
      const subtask = source.worker?.up ? source.subtasks.get(config.name) : undefined;
      if (subtask?.unit !== 'Sync' || subtask.isBlocked)
        throw refuse(`its unit is ${subtask?.unit}, or it is sharding`);
    }
    if (fixedPartOf(task.config) !== fixedPartOf(config)) throw refuse('some fields should not be changed');
    task.config = config;
    return result;
  }

  deleteTask(name: string): void {
    const task = this.#task(name);
    if (task.wanted === 'Running') throw new DmError(49_001, `task ${name} have running subtasks, please stop them`);
    task.isBeingDeleted = task.hasRun;
    const { checkpoints } = this.#databases.connect(task.config.target_config);
    for (const source of sourcesOf(task.config)) checkpoints.delete(`${name}/${source}`);
    if (task.hasRun) this.#witness.did(`dropped the checkpoint of ${plain(name)}`);
    this.abandonTask(name);
  }

  /** As dmctl's stop-task does it. */
  abandonTask(name: string): void {
    for (const { subtasks } of this.sources.values()) subtasks.delete(name);
    if (this.tasks.delete(name)) this.#witness.did(`deleted the task ${plain(name)}`);
  }

  #check(task: Task): string {
    this.#databases.connect(task.target_config);
    const sources = sourcesOf(task).map((name) => this.#databases.connect(this.#source(name).config));
    const unknown = task.table_migrate_rule
      .flatMap((rule) => rule.binlog_filter_rule ?? [])
      .find((name) => !task.binlog_filter_rule?.[name]);
    if (unknown) throw new DmError(49_001, `filter rule name ${unknown} not found.`);
    for (const name of sourcesOf(task))
      if (!task.table_migrate_rule.some(({ source }) => source.source_name === name))
        this.#witness.harmed(`the task ${plain(task.name)} would replicate every database of ${plain(name)}`);
    return precheck(sources, task.ignore_checking_items);
  }

  /** A worker that has restarted, or that takes a source over, loads its tasks afresh. */
  #bind(): void {
    const ensemble = this.#ensemble;
    const online = [...ensemble.workers.values()].filter((worker) => ensemble.stageOf(worker) !== 'offline');
    const sources = [...this.sources.values()];
    for (const source of sources.filter(({ worker }) => !worker || !online.includes(worker))) {
      source.subtasks.clear();
      source.worker = online.find((worker) => worker.up && !sources.some((other) => other.worker === worker));
    }
  }

  #workerStatus(source_name: string): object {
    const { worker } = this.#source(source_name);
    const failure = worker
      ? coded(38_008, 'grpc request error')
      : coded(38_029, `${source_name} relevant worker-client not found`);
    return { source_name, worker_name: worker?.launch.name ?? '', ...(!worker?.up && { error_msg: failure }) };
  }

  #tasksOn(source: string): string[] {
    return [...this.tasks].flatMap(([name, { config }]) => (sourcesOf(config).includes(source) ? name : []));
  }

  #source(name: string): StoredSource {
    const source = this.sources.get(name);
    if (!source) throw new DmError(46_008, `source config with ID ${name} not exists`);
    return source;
  }

  #task(name: string): StoredTask {
    const task = this.tasks.get(name);
    if (!task) throw new DmError(46_018, `task with name ${name} not exist`);
    return task;
  }
}
