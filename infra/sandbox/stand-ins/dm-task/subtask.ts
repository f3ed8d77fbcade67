// A task's work on one source, inside the worker that has loaded it.
import { type Databases, placeAfter, transactionsBefore } from './databases.ts';
import { coded, DmError, type Source, type Task } from './wire.ts';

export interface Pace {
  /** For each of Dump and Load. */
  copySeconds: number;
  transactionsPerSecond: number;
  /** DM's is 30. */
  checkpointSeconds: number;
}

export type Wanted = 'Running' | 'Stopped';

const [TABLES, ROWS, BYTES] = [4, 210_000, 33_554_432];
const RESUME_MS = 5_000;

/** What a worker reads again when it resumes. */
export const editablePartOf = ({ table_migrate_rule, binlog_filter_rule, source_config }: Task) => ({
  table_migrate_rule,
  binlog_filter_rule,
  source_config,
});

export class Subtask {
  /** As the worker read them; a resume refreshes only the editable part. */
  task: Task;
  readonly source: Source;
  stage: 'Running' | 'Paused' | 'Stopped' | 'Finished';
  unit: 'Dump' | 'Load' | 'Sync';
  error: string | undefined;
  readonly #databases: Databases;
  readonly #key: string;
  #copied = 0;
  #applied: number | undefined;
  #movedAt = Date.now();
  #savedAt = Date.now();
  #resumeAt = Infinity;

  constructor(task: Task, source: Source, wanted: Wanted, databases: Databases) {
    this.task = task;
    this.source = source;
    this.stage = wanted;
    this.#databases = databases;
    this.#key = `${task.name}/${source.source_name}`;
    this.unit = task.task_mode === 'incremental' || this.#checkpoints.has(this.#key) ? 'Sync' : 'Dump';
  }

  get #checkpoints() {
    return this.#databases.at(this.task.target_config.host).checkpoints;
  }

  get isBlocked(): boolean {
    return this.#applied !== undefined && this.#applied === this.#databases.at(this.source.host).blocksAt;
  }

  /** `stored` is the task as the masters have it now. */
  obey(wanted: Wanted, stored: Task): void {
    this.#resumeAt = Infinity;
    if (wanted === 'Stopped' && this.stage === 'Running') this.#pause();
    if (wanted === 'Stopped' || this.stage === 'Running' || this.stage === 'Finished') return;
    if (this.stage === 'Paused' && this.unit === 'Sync') this.task = { ...this.task, ...editablePartOf(stored) };
    this.#resume();
  }

  tick(pace: Pace): void {
    if (Date.now() >= this.#resumeAt) this.#resume();
    const seconds = (Date.now() - this.#movedAt) / 1000;
    this.#movedAt = Date.now();
    if (this.stage !== 'Running') return;
    try {
      const { transactions, blocksAt = Infinity } = this.#databases.connect(this.source, 'dsn');
      const { rejects = Infinity } = this.#databases.connect(this.task.target_config, 'dsn');
      if (this.unit !== 'Sync') return this.#copy(seconds / pace.copySeconds, transactions);
      this.#applied ??= this.#checkpoints.get(this.#key) ?? this.#start();
      const reach = Math.min(transactions, blocksAt, this.#applied + Math.ceil(seconds * pace.transactionsPerSecond));
      this.#applied = Math.max(this.#applied, Math.min(reach, rejects - 1));
      if (Date.now() - this.#savedAt >= pace.checkpointSeconds * 1000) this.#save();
      if (reach < rejects) return;
      this.#pause();
      this.error = `${coded(10_006, 'execute statement failed')}, RawCause: Error 1062 (23000): Duplicate entry '${rejects}' for key 'orders.PRIMARY'.\n`;
    } catch (error) {
      if (!(error instanceof DmError)) throw error;
      Object.assign(this, { stage: 'Paused', error: `${error.message}.\n` });
      this.#resumeAt = Date.now() + RESUME_MS;
    }
  }

  status(): object {
    const { stage, unit, error } = this;
    return { stage, unit, unresolved_ddl_lock_id: '', ...this.#progress(), ...(error && { error_msg: error }) };
  }

  #progress(): object {
    const source = this.#databases.at(this.source.host);
    const [end, part] = [placeAfter(source.transactions), (total: number) => Math.floor(total * this.#copied)];
    const text = ({ file, offset }: typeof end) => `(${file}, ${offset})`;
    if (this.unit === 'Dump') {
      const rows = { finished_rows: part(ROWS), estimate_total_rows: ROWS, finished_bytes: part(BYTES) };
      return { dump_status: { completed_tables: part(TABLES), total_tables: TABLES, ...rows } };
    }
    if (this.unit === 'Load') {
      const meta = { progress: `${part(100)}.00 %`, meta_binlog: text(end), meta_binlog_gtid: end.gtid };
      return { load_status: { finished_bytes: part(BYTES), total_bytes: BYTES, ...meta } };
    }
    const saved = this.#checkpoints.get(this.#key);
    const checkpoint = saved === undefined ? undefined : placeAfter(saved);
    const sync_status = {
      binlog_type: 'remote',
      blocking_ddls: this.isBlocked ? ['ALTER TABLE `orders` ADD COLUMN `note` TEXT'] : null,
      unresolved_groups: null,
      master_binlog: source.isUp ? text(end) : '',
      master_binlog_gtid: source.isUp ? end.gtid : '',
      syncer_binlog: checkpoint ? text(checkpoint) : '(, 4)',
      syncer_binlog_gtid: (this.source.enable_gtid && checkpoint?.gtid) || '',
      recent_tps: 0,
      total_tps: 0,
      total_events: this.#applied ?? 0,
      seconds_behind_master: Math.ceil((source.transactions - (this.#applied ?? source.transactions)) / 2),
      synced: saved === source.transactions,
    };
    return { sync_status };
  }

  #start(): number {
    const conf = this.task.source_config.source_conf.find(({ source_name }) => source_name === this.source.source_name);
    return conf ? transactionsBefore(conf, this.source.enable_gtid) : 0;
  }

  #copy(share: number, transactions: number): void {
    this.#copied = Math.min(1, this.#copied + share);
    if (this.#copied < 1) return;
    if (this.unit === 'Dump') [this.unit, this.#copied] = ['Load', 0];
    else if (this.task.task_mode === 'full') this.stage = 'Finished';
    else {
      [this.unit, this.#applied] = ['Sync', transactions];
      this.#save();
    }
  }

  #save(): void {
    this.#savedAt = Date.now();
    if (this.#applied !== undefined) this.#checkpoints.set(this.#key, this.#applied);
  }

  #pause(): void {
    this.stage = 'Paused';
    this.#save();
  }

  #resume(): void {
    Object.assign(this, { stage: 'Running', error: undefined });
    [this.#movedAt, this.#resumeAt] = [Date.now(), Infinity];
  }
}
