// MySQL and TiDB, as far as DM can tell. They hold no rows: a binlog is a count of transactions.
import { DmError, type Login, type SourceConf } from './wire.ts';

const SERVER = '7d1e0c52-5a10-11f0-9b7e-0242ac110002';
const [FIRST_OFFSET, BYTES_EACH, PER_FILE, FIRST_FILE] = [170, 14, 200, 38];

export class Database {
  /** Any is accepted while this is unset. */
  password: string | undefined;
  isUp = true;
  transactions = 5200;
  /** As a source, it no longer has the binlog in which a task started. */
  hasPurged = false;
  binlogFormat = 'ROW';
  version = '8.0.40';
  /** As a target, it rejects this transaction of any source. */
  rejects: number | undefined;
  /** As a source, its schema change here waits for other shards. */
  blocksAt: number | undefined;
  /** As a target: by task and source, the last transaction that was saved. */
  readonly checkpoints = new Map<string, number>();
}

export class Databases {
  readonly #byHost = new Map<string, Database>();

  /** Every host exists, except one whose name ends in `.invalid`. */
  at(host: string): Database {
    const database = this.#byHost.get(host) ?? Object.assign(new Database(), { isUp: !host.endsWith('.invalid') });
    this.#byHost.set(host, database);
    return database;
  }

  /** Its error repeats the password, as it is or in a connection string. DM is not known to, but might. */
  connect({ host, port, user, password }: Login, echo: 'bare' | 'dsn' = 'bare'): Database {
    const database = this.at(host);
    const failure = (cause: string) => new DmError(10_001, `database driver error, RawCause: ${cause}`);
    const shown = echo === 'bare' ? password : `${user}:${password}@tcp(${host}:${port})/`;
    if (!database.isUp) throw failure(`dial tcp ${host}:${port}: connect: connection refused`);
    if ((database.password ?? password) !== password)
      throw failure(`Error 1045 (28000): Access denied for user '${user}' with ${shown}`);
    return database;
  }
}

/** Where the binlog stands after so many transactions. */
export function placeAfter(transactions: number): { file: string; offset: number; gtid: string } {
  const index = FIRST_FILE + Math.floor(transactions / PER_FILE);
  return {
    file: `binlog.${String(index).padStart(6, '0')}`,
    offset: FIRST_OFFSET + (transactions % PER_FILE) * BYTES_EACH,
    gtid: `${SERVER}:1-${transactions}`,
  };
}

export function transactionsBefore(
  { binlog_name = '', binlog_pos = 0, binlog_gtid }: SourceConf,
  byGtid: boolean,
): number {
  const [, last] = (byGtid && new RegExp(`${SERVER}:1-(\\d+)`).exec(binlog_gtid ?? '')) || [];
  if (last) return Number(last);
  const files = Number(binlog_name.split('.').at(-1)) - FIRST_FILE;
  return Math.max(0, files * PER_FILE + Math.floor((binlog_pos - FIRST_OFFSET) / BYTES_EACH)) || 0;
}
