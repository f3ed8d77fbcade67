// What is sent to dm-master's OpenAPI.
import { hashOf, type Resource } from '../../kit/index.ts';
import type { Database, SourceSpec, TableRule, TaskSpec } from './schema.ts';
import type { Binding, StartPosition } from './status.ts';

export interface Credentials {
  password: string;
  security?: { ssl_ca_content: string; ssl_cert_content: string; ssl_key_content: string };
}

/** DM takes 32 characters. A checkpoint is found by name and overrides any position, so no name is used twice. */
export const nameInDm = ({ metadata }: Pick<Resource, 'metadata'>): string =>
  `${metadata.name.replaceAll('.', '-').slice(0, 23)}-${hashOf(metadata.uid, 8)}`;

const connection = ({ host, port, user }: Database, credentials: Credentials) => ({ host, port, user, ...credentials });

export const sourceRequest = (name: string, spec: SourceSpec, credentials: Credentials) => ({
  source: { source_name: name, ...connection(spec, credentials), enable: true, enable_gtid: spec.gtid },
});

export const rulesOf = ({ tables }: Pick<TaskSpec, 'tables'>, source: string): TableRule[] =>
  tables.filter((rule) => (rule.source ?? source) === source);

/** The rule for the whole of a rule's database, if there is one. */
export const wholeOf = (rules: TableRule[], schema: string): TableRule | undefined =>
  rules.find((rule) => rule.schema === schema && !rule.table);

const filterName = ({ ignoreEvents }: TableRule) => `ignore-${hashOf(ignoreEvents, 8)}`;

/** DM keeps a list of databases and a list of tables, and a table must be on each of them that is not empty. */
function migrateRules(rules: TableRule[], source_name: string) {
  const sent = (rule: TableRule) => {
    const { schema, table = '', targetTable } = rule;
    const targetSchema = rule.targetSchema ?? (targetTable && (wholeOf(rules, schema)?.targetSchema ?? schema));
    return {
      source: { source_name, schema, table },
      ...(targetSchema && { target: { schema: targetSchema, ...(targetTable && { table: targetTable }) } }),
      ...(rule.ignoreEvents && { binlog_filter_rule: [filterName(rule)] }),
    };
  };
  const named = rules.filter(({ table }) => table);
  const schemas = [...new Set(rules.map(({ schema }) => schema))];
  const needsStar = (schema: string) =>
    named.length > 0 && wholeOf(rules, schema) && !named.some((rule) => rule.schema === schema && rule.table === '*');
  return [
    ...schemas.map((schema) => wholeOf(rules, schema) ?? { schema }),
    ...named,
    ...schemas.filter(needsStar).map((schema) => ({ schema, table: '*' })),
  ].map(sent);
}

export interface TaskParts {
  taskName: string;
  bindings: Binding[];
  startPositions: StartPosition[];
}

export function taskRequest(spec: TaskSpec, parts: TaskParts, credentials: Credentials) {
  const filters = spec.tables
    .filter(({ ignoreEvents }) => ignoreEvents)
    .map((rule) => [filterName(rule), { ignore_event: rule.ignoreEvents }] as const);
  const task = {
    name: parts.taskName,
    task_mode: spec.mode,
    shard_mode: spec.shardMode,
    // The document's default is "dm-meta", and dmctl's is this.
    meta_schema: 'dm_meta',
    enhance_online_schema_change: spec.onlineDDL,
    // Required, and ignored.
    on_duplicate: 'error',
    // That check would refuse every edit once the first binlog is purged, and the list cannot change later.
    ignore_checking_items: ['meta_position', ...(spec.ignoreChecks ?? [])],
    target_config: connection(spec.target, credentials),
    binlog_filter_rule: filters.length > 0 ? Object.fromEntries(filters) : undefined,
    table_migrate_rule: parts.bindings.flatMap(({ source, sourceName }) =>
      migrateRules(rulesOf(spec, source), sourceName),
    ),
    source_config: {
      source_conf: parts.bindings.map(({ source, sourceName }) => {
        const { binlogName, binlogPos, gtid } = parts.startPositions.find((start) => start.source === source) ?? {};
        return { source_name: sourceName, binlog_name: binlogName, binlog_pos: binlogPos, binlog_gtid: gtid };
      }),
      // The default lies outside the worker's volume.
      full_migrate_conf: { data_dir: '/var/lib/dm-worker/dump' },
      incr_migrate_conf: { repl_threads: spec.threads, repl_batch: spec.batch },
    },
  };
  return { task };
}
