// The shapes of dm-master's OpenAPI, as far as the stand-in reads them.
import * as z from 'zod';

const Security = z.object({ ssl_ca_content: z.string(), ssl_cert_content: z.string(), ssl_key_content: z.string() });
const Login = z.looseObject({
  host: z.string(),
  port: z.int(),
  user: z.string(),
  password: z.string(),
  security: Security.nullish(),
});
export type Login = z.infer<typeof Login>;

export const Source = Login.extend({ source_name: z.string(), enable: z.boolean(), enable_gtid: z.boolean() });
export type Source = z.infer<typeof Source>;

const SourceConf = z.object({
  source_name: z.string(),
  binlog_name: z.string().optional(),
  binlog_pos: z.int().optional(),
  binlog_gtid: z.string().optional(),
});
export type SourceConf = z.infer<typeof SourceConf>;

export const Task = z.looseObject({
  name: z.string(),
  task_mode: z.enum(['all', 'full', 'incremental']),
  enhance_online_schema_change: z.boolean(),
  on_duplicate: z.enum(['replace', 'error', 'ignore']),
  ignore_checking_items: z.array(z.string()).optional(),
  target_config: Login,
  binlog_filter_rule: z.record(z.string(), z.unknown()).optional(),
  table_migrate_rule: z.array(
    z.looseObject({
      source: z.object({ source_name: z.string(), schema: z.string(), table: z.string() }),
      binlog_filter_rule: z.array(z.string()).optional(),
    }),
  ),
  source_config: z.looseObject({ source_conf: z.array(SourceConf) }),
});
export type Task = z.infer<typeof Task>;

const CLASSES: Record<number, string> = {
  10: 'database',
  20: 'config',
  26: 'task-check',
  36: 'sync-unit',
  38: 'dm-master',
  46: 'scheduler',
  49: 'openapi',
};

export const coded = (code: number, message: string): string =>
  `[code=${code}:class=${CLASSES[Math.floor(code / 1000)]}:scope=internal:level=medium], Message: ${message}`;

/** Becomes a 400. */
export class DmError extends Error {
  readonly code: number;

  constructor(code: number, message: string) {
    super(coded(code, message));
    this.code = code;
  }
}
