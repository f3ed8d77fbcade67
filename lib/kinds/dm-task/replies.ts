// What dm-master's OpenAPI answers. No body is ever quoted, as some hold passwords.
import * as z from 'zod';
import { check, formatProblem, truncate } from '../../kit/index.ts';

export const CODES = {
  connection: 10_001,
  precheck: 26_005,
  schedulerStopped: 46_001,
  sourceExists: 46_007,
  sourceAbsent: 46_008,
  sourceUnbound: 46_009,
  sourceInUse: 46_010,
  taskExists: 46_014,
  taskAbsent: 46_018,
  busy: 46_024,
  tasksRunning: 46_025,
  general: 49_001,
} as const;

const Text = z.string().default('');
const Count = z.number().default(0);
const listOf = <Item extends z.ZodType>(item: Item) =>
  z
    .array(item)
    .nullish()
    .transform((list) => list ?? []);

export const ErrorReply = z.object({ error_code: z.number(), error_msg: z.string() });

export const SourceReply = z.object({
  host: z.string(),
  port: z.number(),
  enable_gtid: z.boolean(),
  status_list: listOf(z.object({ worker_name: Text, error_msg: Text })),
  task_name_list: listOf(z.string()),
});
export type SourceReply = z.output<typeof SourceReply>;

const Subtask = z.object({
  source_name: z.string(),
  worker_name: Text,
  stage: Text,
  unit: Text,
  error_msg: Text,
  unresolved_ddl_lock_id: Text,
  dump_status: z
    .object({ completed_tables: Count, total_tables: Count, finished_rows: Count, estimate_total_rows: Count })
    .nullish(),
  load_status: z.object({ finished_bytes: Count, total_bytes: Count }).nullish(),
  sync_status: z
    .object({
      seconds_behind_master: Count,
      synced: z.boolean().default(false),
      master_binlog: Text,
      master_binlog_gtid: Text,
      syncer_binlog: Text,
      syncer_binlog_gtid: Text,
      blocking_ddls: listOf(z.string()),
      unresolved_groups: listOf(z.object({ target: Text })),
    })
    .nullish(),
});
/** A task's work on one source. */
export type Subtask = z.output<typeof Subtask>;

export const TaskStatusReply = z.object({ data: z.array(Subtask) });
export const TaskReply = z.object({ check_result: Text });
export const GatewayReply = z.object({ result: z.boolean().default(false), msg: Text });

export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function parseReply<Schema extends z.ZodType>(schema: Schema, body: string): z.output<Schema> {
  const { value, problems } = check(schema, jsonIn(body));
  if (problems) throw new Error(`dm-master's reply is not as expected: ${problems.map(formatProblem).join('; ')}`);
  return value;
}

const Precheck = z.object({
  results: listOf(z.object({ name: Text, errors: listOf(z.object({ severity: Text, short_error: Text })) })),
});

/** A precheck's findings of one severity. They are JSON inside a message, which says "fail" even for warnings. */
export function findingsIn(message: string, severity: 'fail' | 'warn'): string[] {
  const detail = message.slice(message.indexOf('{', message.indexOf('detail:')), message.lastIndexOf('}') + 1);
  return (Precheck.safeParse(jsonIn(detail)).data?.results ?? []).flatMap(({ name, errors }) =>
    errors.filter((error) => error.severity === severity).map(({ short_error }) => `${name}: ${short_error}`),
  );
}

const MAX_MESSAGE = 500;

/** One line, without the preamble of DM's errors but with their code. Redact first: half a password is not found. */
export const tidied = (message: string): string =>
  truncate(
    message
      .replaceAll(/\[code=(\d+):class=[\w-]+:scope=[\w-]+:level=\w+\], Message:/g, 'DM error $1:')
      .replaceAll(/\s+/g, ' ')
      .trim(),
    MAX_MESSAGE,
  );
