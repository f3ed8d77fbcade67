// Which changes a task that has started can take. They are judged against what DM has, so each can be taken back.
import { hashOf, type Problem, when } from '../../kit/index.ts';
import { rulesOf, type TaskParts, taskRequest } from './requests.ts';
import type { TableRule, TaskSpec } from './schema.ts';
import type { Applied } from './status.ts';

const START_ANEW = 'delete the task and apply a new one';

/** DM refuses a change of any of these, the target's user included. */
const fixedFields = ({ mode, target, sources, shardMode, onlineDDL, ignoreChecks = [], ...editable }: TaskSpec) => ({
  mode,
  'target.host': target.host,
  'target.port': target.port,
  'target.user': target.user,
  'target.tlsSecretName': target.tlsSecretName !== undefined,
  sources: sources.toSorted((a, b) => (a.name < b.name ? -1 : 1)),
  shardMode,
  onlineDDL,
  ignoreChecks,
  // DM takes changes only in the unit Sync, which such a task never reaches.
  ...(mode === 'full' && { tables: editable.tables, threads: editable.threads, batch: editable.batch }),
});

const keyOf = (source: string, { schema, table = '*' }: TableRule) => hashOf([source, schema, table], 10);

const NO_ROWS = '!';
const dropsRows = ({ ignoreEvents = [] }: TableRule) =>
  ignoreEvents.some((event) => ['all', 'all dml', 'insert'].includes(event));
const tablesOf = (spec: TaskSpec) =>
  spec.sources.flatMap(({ name }) =>
    rulesOf(spec, name).map((rule) => keyOf(name, rule) + (dropsRows(rule) ? NO_ROWS : '')),
  );

/** `secretVersions` stand for the credentials, of which not even a hash is stored. */
export function appliedOf(spec: TaskSpec, parts: TaskParts, secretVersions: string[]): Applied {
  return {
    settings: hashOf([taskRequest(spec, parts, { password: '' }), secretVersions]),
    credentials: hashOf(secretVersions),
    fixed: Object.fromEntries(Object.entries(fixedFields(spec)).map(([field, value]) => [field, hashOf(value, 8)])),
    tables: tablesOf(spec),
  };
}

export function editProblems(spec: TaskSpec, applied: Applied): Problem[] {
  const changed = Object.entries(fixedFields(spec)).flatMap(([field, value]) =>
    when(
      field in applied.fixed && applied.fixed[field] !== hashOf(value, 8),
      `spec.${field}`,
      `cannot change once the task has started; take the change back, or ${START_ANEW}`,
    ),
  );
  if (changed.length > 0) return changed;

  const wanted = new Set(tablesOf(spec));
  if (applied.tables.some((entry) => entry.endsWith(NO_ROWS) && !wanted.has(entry))) {
    const message = 'must keep each rule that ignores inserts, as DM would not copy the rows that it has missed';
    return [{ path: 'spec.tables', message }];
  }

  const replicated = new Set(applied.tables.map((entry) => entry.replace(NO_ROWS, '')));
  const isAdded = (rule: TableRule, source: string) =>
    (rule.source ?? source) === source &&
    ![rule, { schema: rule.schema }, { schema: '*' }].some((wider) => replicated.has(keyOf(source, wider)));
  return spec.tables.flatMap((rule, index) =>
    when(
      spec.sources.some(({ name }) => isAdded(rule, name)),
      `spec.tables[${index}]`,
      `adds ${rule.schema}.${rule.table ?? '*'} to a task that has started, and DM would not copy the rows that it already has; give it a task of its own`,
    ),
  );
}
