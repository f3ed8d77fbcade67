// What a user writes: the specs of DMSource and DMTask.
import * as z from 'zod';
import { DnsLabel, DnsSubdomain, SecretKeyRef } from '../../kit/index.ts';
import { parseGtidSet } from './binlog.ts';

const MAX_SOURCES = 32;
const MAX_RULES = 500;

/** Of DM's event filter. Its `alter table` and partition events miss some such statements, and other ones in each version. */
const EVENTS = [
  'all',
  'all dml',
  'all ddl',
  'insert',
  'update',
  'delete',
  'create database',
  'drop database',
  'create table',
  'rename table',
  'truncate table',
  'drop table',
  'create index',
  'drop index',
  'create view',
  'drop view',
] as const;

const CHECKS = [
  'all',
  'dump_privilege',
  'replication_privilege',
  'target_privilege',
  'version',
  'server_id',
  'binlog_enable',
  'binlog_format',
  'binlog_row_image',
  'binlog_db',
  'conn_number',
  'table_schema',
  'schema_of_shard_tables',
  'auto_increment_ID',
  'online_ddl',
] as const;

const text = (max: number) =>
  z
    .string()
    .min(1)
    .max(max)
    .refine((value) => value.isWellFormed(), 'must be valid Unicode');

const Host = z
  .string()
  .max(253)
  .refine(
    (host) => /^\w[\w.-]*$/.test(host) || z.ipv6().safeParse(host).success,
    'must be a host name or an IP address, with no scheme or port',
  );

const database = (port: number) => ({
  host: Host.describe("Its host name or address, as DM's pods reach it."),
  port: z.int().min(1).max(65_535).default(port).describe('Its SQL port.'),
  user: text(128).describe('The SQL user.'),
  passwordSecretRef: SecretKeyRef.optional().describe("The user's password, in this namespace; none if absent."),
  tlsSecretName: DnsSubdomain.optional().describe(
    'Connect by TLS, with the ca.crt, tls.crt and tls.key of this Secret.',
  ),
});

const Target = z.strictObject(database(4000));
export type Database = z.output<typeof Target>;

export const SourceSpec = z.strictObject({
  dmClusterName: DnsLabel.describe('The DMCluster, in this namespace.'),
  ...database(3306),
  gtid: z.boolean().default(false).describe('Follow the binlog by GTID, and not by file and offset.'),
});
export type SourceSpec = z.output<typeof SourceSpec>;

const From = z.strictObject({
  importName: DnsLabel.optional().describe('An Import of this namespace. The task starts where its dump was taken.'),
  binlogName: z
    .string()
    .max(255)
    .regex(/^[^\s/]+$/, 'must be a file name, such as binlog.000042')
    .optional()
    .describe('Instead of importName: a binlog file.'),
  binlogPos: z.int().min(4).max(4_294_967_295).optional().describe('The offset in that file.'),
  gtid: z
    .string()
    .max(8000)
    .refine((set) => parseGtidSet(set)?.size, 'must be a GTID set, such as 7d1e0c52-5a10-11f0-9b7e-0242ac110002:1-900')
    .optional()
    .describe('Instead of importName: the transactions that the target already has.'),
});

const Pattern = text(256)
  .refine((name) => !name.startsWith('!'), "cannot exclude: DM's API has no way to. List what is wanted")
  .refine(
    (name) => name.startsWith('~') || !name.slice(0, -1).includes('*'),
    'may have a * only at its end; start with ~ for a regular expression',
  );

const TableRule = z.strictObject({
  source: DnsLabel.optional().describe('One of sources; by default each of them.'),
  schema: Pattern.describe('A database: a name with ?, [a-z] or a final *; or ~ and a regular expression.'),
  table: Pattern.optional().describe('Likewise. Without it, the whole database.'),
  targetSchema: text(64).optional().describe('The database to write to; by default that of the same name.'),
  targetTable: text(64).optional().describe('The table to write to; by default that of the same name.'),
  ignoreEvents: z
    .array(z.enum(EVENTS))
    .min(1)
    .max(EVENTS.length)
    .optional()
    .describe('Events that are not replicated.'),
});
export type TableRule = z.output<typeof TableRule>;

const NEEDS_A_RULE = 'needs at least one rule, such as {schema: shop}: without any, DM would replicate every database';

export const TaskSpec = z.strictObject({
  mode: z
    .enum(['all', 'full', 'incremental'])
    .describe('incremental follows the binlog; full copies the tables once; all copies them and then follows.'),
  target: Target.describe('The TiDB database to write to.'),
  sources: z
    .array(
      z.strictObject({
        name: DnsLabel.describe('A DMSource of this namespace.'),
        from: From.optional().describe(
          'Where in the binlog to start. Mode incremental needs it, and no other takes it.',
        ),
      }),
    )
    .min(1)
    .max(MAX_SOURCES)
    .describe('The servers to read from, all on one DMCluster.'),
  tables: z.array(TableRule, NEEDS_A_RULE).min(1, NEEDS_A_RULE).max(MAX_RULES).describe('What to replicate.'),
  shardMode: z
    .enum(['pessimistic', 'optimistic'])
    .optional()
    .describe('How schema changes are coordinated when several tables merge into one.'),
  onlineDDL: z.boolean().default(true).describe('Recognise the schema changes of gh-ost and pt-online-schema-change.'),
  ignoreChecks: z.array(z.enum(CHECKS)).max(CHECKS.length).optional().describe("Items of DM's precheck to skip."),
  threads: z.int().min(1).max(1024).default(16).describe('Connections that write binlog events, for each source.'),
  batch: z.int().min(1).max(100_000).default(100).describe('Row changes in one transaction on the target.'),
  paused: z.boolean().default(false).describe('Stop the task, and keep its checkpoint.'),
  safeModeFor: z
    .string()
    .max(20)
    .regex(/^(\d+[hms])+$/, 'must be a duration, such as 90s or 1h30m')
    .optional()
    .describe('After a start, replay so much of the binlog in a way that tolerates rows which are already there.'),
  writesStopped: z
    .boolean()
    .default(false)
    .describe('Set it once nothing writes to the sources any more; ReadyForCutover then says when all has arrived.'),
});
export type TaskSpec = z.output<typeof TaskSpec>;
