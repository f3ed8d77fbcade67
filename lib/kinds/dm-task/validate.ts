import { type Problem, unknownName, unless, when } from '../../kit/index.ts';
import { editProblems } from './edits.ts';
import { rulesOf, wholeOf } from './requests.ts';
import type { SourceSpec, TableRule, TaskSpec } from './schema.ts';
import type { DmSource, DmTask, SourceStatus } from './status.ts';

/** A rule without a source counts once for each. With this, the status still fits its item. */
const MAX_RULES_IN_ALL = 2000;

export function validateSource(spec: SourceSpec, previous?: DmSource): Problem[] {
  const { dmClusterName = spec.dmClusterName, ...status } = previous?.status ?? {};
  return [
    ...when(
      dmClusterName !== spec.dmClusterName,
      'spec.dmClusterName',
      `cannot change, as the source is registered with ${dmClusterName}; delete it and apply a new one`,
    ),
    ...moveProblems(spec, status),
  ];
}

/** A task's checkpoint is a place in one server's binlog. */
export function moveProblems(spec: SourceSpec, { address, tasks = [] }: Partial<SourceStatus>): Problem[] {
  return (['host', 'port', 'gtid'] as const).flatMap((field) =>
    when(
      address && tasks.length > 0 && address[field] !== spec[field],
      `spec.${field}`,
      `cannot change from ${address?.[field]} while a task uses the source: ${tasks.join(', ')}`,
    ),
  );
}

export function validateTask(spec: TaskSpec, previous?: DmTask): Problem[] {
  const { startTime, applied } = previous?.status ?? {};
  const rules = spec.sources.flatMap(({ name }) => rulesOf(spec, name));
  return [
    ...spec.sources.flatMap((_, index) => sourceProblems(spec, index)),
    ...spec.tables.flatMap((rule, index) => ruleProblems(spec, rule, index)),
    ...when(
      rules.length > MAX_RULES_IN_ALL,
      'spec.tables',
      `makes ${rules.length} rules over all sources, and the limit is ${MAX_RULES_IN_ALL}; use wildcards`,
    ),
    ...(['writesStopped', 'safeModeFor'] as const).flatMap((field) =>
      when(
        spec.mode === 'full' && spec[field],
        `spec.${field}`,
        'is not for mode full, which does not follow the binlog',
      ),
    ),
    ...(startTime && applied ? editProblems(spec, applied) : []),
  ];
}

function sourceProblems(spec: TaskSpec, index: number): Problem[] {
  const { name = '', from } = spec.sources[index] ?? {};
  const path = `spec.sources[${index}]`;
  const { importName, binlogName, binlogPos, gtid } = from ?? {};
  const hasPosition = (binlogName ?? binlogPos ?? gtid) !== undefined;
  const fromProblems = () => [
    ...unless(
      importName ?? hasPosition,
      `${path}.from`,
      'mode incremental needs importName, or binlogName and binlogPos, or gtid',
    ),
    ...when(importName && hasPosition, `${path}.from`, 'takes importName or a position, and not both'),
    ...when(
      importName && spec.sources.findIndex((other) => other.from?.importName === importName) < index,
      `${path}.from.importName`,
      "is another source's too, but a dump has a position in only one server's binlog",
    ),
    ...when(!binlogName !== !binlogPos, `${path}.from`, 'needs binlogName and binlogPos together'),
  ];
  return [
    ...when(spec.sources.findIndex((other) => other.name === name) < index, `${path}.name`, `${name} is listed twice`),
    ...when(
      rulesOf(spec, name).length === 0,
      `${path}.name`,
      `no rule in spec.tables is for ${name}, so DM would replicate every database of it`,
    ),
    ...(spec.mode === 'incremental'
      ? fromProblems()
      : when(from, `${path}.from`, `is only for mode incremental; mode ${spec.mode} takes a dump of its own`)),
  ];
}

function ruleProblems(spec: TaskSpec, rule: TableRule, index: number): Problem[] {
  const path = `spec.tables[${index}]`;
  const names = spec.sources.map(({ name }) => name);
  const { source, schema, table, targetSchema, targetTable, ignoreEvents } = rule;
  const twin = spec.tables.findIndex(
    (other) => other.schema === schema && other.table === table && (!source || (other.source ?? source) === source),
  );
  const hasTargetSchema =
    targetSchema !== undefined ||
    !/^~|[*?[]/.test(schema) ||
    (source ? [source] : names).every((name) => wholeOf(rulesOf(spec, name), schema)?.targetSchema);
  return [
    ...when(source && !names.includes(source), `${path}.source`, unknownName('source', source ?? '', names)),
    ...when(twin < index, path, `names the same tables as spec.tables[${twin}]`),
    ...when(
      !table && !schema.startsWith('~') && schema.includes('.'),
      `${path}.schema`,
      'has a dot; give the table in the field table, or table: "*" if the dot is part of the name',
    ),
    ...when(
      ignoreEvents && [schema, table].some((name) => name?.startsWith('~')),
      `${path}.ignoreEvents`,
      "would ignore nothing, as DM's event filter knows no regular expressions; use ?, [a-z] or a final *",
    ),
    ...when(
      table && ignoreEvents?.some((event) => event.endsWith(' database')),
      `${path}.ignoreEvents`,
      "has a database's event, which DM ignores only by a rule without table",
    ),
    ...when(targetTable && !table, `${path}.targetTable`, 'needs table'),
    ...when(
      targetTable && !hasTargetSchema,
      `${path}.targetSchema`,
      'is needed with targetTable, as schema is a pattern',
    ),
  ];
}
