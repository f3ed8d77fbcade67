import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readDocuments, validateManifest } from '../../../lib/client/index.ts';
import { hasReached } from '../../../lib/kinds/dm-task/binlog.ts';
import { positionOfDump } from '../../../lib/kinds/dm-task/dump-metadata.ts';
import { appliedOf, editProblems } from '../../../lib/kinds/dm-task/edits.ts';
import { troubleAfter } from '../../../lib/kinds/dm-task/health.ts';
import { nameInDm, taskRequest } from '../../../lib/kinds/dm-task/requests.ts';
import { TaskSpec } from '../../../lib/kinds/dm-task/schema.ts';
import { redactor } from '../../../lib/kit/index.ts';

const [A, B] = ['7d1e0c52-5a10-11f0-9b7e-0242ac110002', '91b4aa06-5a10-11f0-8c11-0242ac110003'];
const BASE = {
  mode: 'all',
  target: { host: 'tidb', user: 'root' },
  sources: [{ name: 'a' }],
  tables: [{ schema: 'shop' }],
};
const PARTS = { taskName: 't', bindings: [{ source: 'a', sourceName: 'a-1', gtid: false }], startPositions: [] };
const specOf = (fields) => TaskSpec.parse({ ...BASE, ...fields });
const from = (position) => ({ mode: 'incremental', sources: [{ name: 'a', from: position }] });

// prettier-ignore
test.each<[object, string, string]>([
  [{ tables: undefined }, 'spec.tables', 'every database'],
  [{ tables: [] }, 'spec.tables', 'every database'],
  [{ sources: [{ name: 'a' }, { name: 'b' }], tables: [{ source: 'a', schema: 'shop' }] }, 'spec.sources[1].name', 'every database'],
  [{ sources: [{ name: 'a' }, { name: 'a' }] }, 'spec.sources[1].name', 'twice'],
  [{ tables: [{ schema: 'shop' }, { source: 'b', schema: 'crm' }] }, 'spec.tables[1].source', 'unknown source'],
  [{ tables: [{ schema: 'shop' }, { source: 'a', schema: 'shop' }] }, 'spec.tables[1]', 'same tables'],
  [{ tables: [{ schema: '!mysql' }] }, 'spec.tables[0].schema', 'cannot exclude'],
  [{ tables: [{ schema: '*_log' }] }, 'spec.tables[0].schema', 'only at its end'],
  [{ tables: [{ schema: 'shop.orders' }] }, 'spec.tables[0].schema', 'has a dot'],
  [{ tables: [{ schema: 'shop', targetTable: 't' }] }, 'spec.tables[0].targetTable', 'needs table'],
  [{ tables: [{ schema: 'shop_*', table: 't', targetTable: 't' }] }, 'spec.tables[0].targetSchema', 'is needed'],
  [{ tables: [{ schema: 'shop', ignoreEvents: ['drop tabel'] }] }, 'spec.tables[0].ignoreEvents[0]', 'did you mean "drop table"'],
  [{ tables: [{ schema: 'shop', ignoreEvents: ['alter table'] }] }, 'spec.tables[0].ignoreEvents[0]', 'all ddl'],
  [{ tables: [{ schema: '~^shop_[0-9]+$', ignoreEvents: ['delete'] }] }, 'spec.tables[0].ignoreEvents', 'no regular expressions'],
  [{ tables: [{ schema: 'shop', table: 't', ignoreEvents: ['drop database'] }] }, 'spec.tables[0].ignoreEvents', 'without table'],
  [{ mode: 'incremental', sources: ['a', 'b'].map((name) => ({ name, from: { importName: 'i' } })) }, 'spec.sources[1].from.importName', 'only one server'],
  [from(undefined), 'spec.sources[0].from', 'needs importName'],
  [from({ importName: 'i', gtid: `${A}:1` }), 'spec.sources[0].from', 'not both'],
  [from({ binlogName: 'binlog.000001' }), 'spec.sources[0].from', 'together'],
  [from({ gtid: '1-900' }), 'spec.sources[0].from.gtid', 'GTID set'],
  [{ sources: [{ name: 'a', from: { importName: 'i' } }] }, 'spec.sources[0].from', 'only for mode incremental'],
  [{ mode: 'full', writesStopped: true }, 'spec.writesStopped', 'not for mode full'],
  [{ target: { host: 'tidb:4000', user: 'root' } }, 'spec.target.host', 'no scheme or port'],
  [{ safeModeFor: '10' }, 'spec.safeModeFor', 'duration'],
])('a task with %j is refused', (fields, path, cause) => {
  const { problems } = validateManifest({ kind: 'DMTask', metadata: { name: 't' }, spec: { ...BASE, ...fields } });
  expect(problems).toEqual([{ path, message: expect.stringContaining(cause) }]);
});

// prettier-ignore
test.each<[string, object[], string[]]>([
  ['whole databases need no table rule', [{ schema: 'a' }, { schema: 'b', targetSchema: 'c' }], ['a.', 'b. > c.']],
  ['a named table brings its database', [{ schema: 'a', table: 't' }], ['a.', 'a.t']],
  ['beside a named table, a whole database needs a star', [{ schema: 'a' }, { schema: 'b', table: 't' }], ['a.', 'b.', 'b.t', 'a.*']],
  ["a renamed table follows its database's route", [{ schema: 'a', targetSchema: 'c' }, { schema: 'a', table: 't', targetTable: 'u' }], ['a. > c.', 'a.t > c.u', 'a.*']],
])('%s', (_, tables, wanted) => {
  const sent = taskRequest(specOf({ tables }), PARTS, { password: '' }).task.table_migrate_rule;
  expect(sent.map(({ source, target }: any) => `${source.schema}.${source.table}${target ? ` > ${target.schema}.${target.table ?? ''}` : ''}`)).toEqual(wanted);
});

// prettier-ignore
test.each<[object, object, string[]]>([
  [{}, { threads: 1, batch: 1, paused: true, tables: [{ schema: 'shop', table: 'orders' }] }, []],
  [{ tables: [{ schema: 'shop' }, { schema: 'crm' }] }, {}, []],
  [{}, { target: { ...BASE.target, passwordSecretRef: { name: 's', key: 'k' } } }, []],
  [{ tables: [{ schema: 'shop', table: 'orders' }] }, {}, ['spec.tables[0]']],
  [{}, { target: { host: 'tidb', user: 'other' }, shardMode: 'optimistic' }, ['spec.target.user', 'spec.shardMode']],
  [{ tables: [{ schema: 'shop' }, { schema: 'shop', table: 'audit', ignoreEvents: ['all'] }] }, {}, ['spec.tables']],
  [{ tables: [{ schema: 'shop', ignoreEvents: ['insert'] }] }, { tables: [{ schema: 'shop', ignoreEvents: ['all dml'] }] }, []],
  [{ tables: [{ schema: 'shop', ignoreEvents: ['delete'] }] }, {}, []],
  [{ mode: 'full' }, { mode: 'full', threads: 1 }, ['spec.threads']],
])('once started, going from %j to %j is refused at %j', (before, after, paths) => {
  expect(editProblems(specOf(after), appliedOf(specOf(before), PARTS, [])).map(({ path }) => path)).toEqual(paths);
});

// prettier-ignore
test.each<[string, string, boolean]>([
  [`${A}:1-10`, `${A}:1-10`, true],
  [`${A}:1-9`, `${A}:1-10`, false],
  [`${A}:1-4:6-20`, `${A}:1-10`, false],
  [`${A}:6-20:1-5,\n${B}:1`, `${A.toUpperCase()}:1-10`, true],
  [`${A}:1-99`, `${A}:1-10,${B}:1`, false],
  [`${A}:1-10`, `${A}:1-5:batch:1-2`, false],
  ['0-2-101,1-1-5', '0-1-100', true],
  ['0-1-99', '0-1-100', false],
  ['', `${A}:1`, false],
  [`${A}:1`, 'nonsense', false],
])('the GTID set %j contains %j: %s', (has, wanted, is) => {
  expect(hasReached({ position: 'b.9:9', gtid: has }, { position: 'b.1:4', gtid: wanted })).toBe(is);
});

test.each<[string, string, boolean]>([
  ['b.000002:4', 'b.000001:900', true],
  ['b.000001:90', 'b.000001:100', false],
  ['b.000001:100', 'b.000001:100', true],
  ['b.1000000:4', 'b.999999:900', true],
  ['other.000009:4', 'b.000001:4', false],
])('the position %s is at or past %s: %s', (position, mark, is) => {
  expect(hasReached({ position }, { position: mark })).toBe(is);
});

test("a dump's position is read from MySQL 8.4's heading and from Windows line ends, and only once it has finished", () => {
  const unfinished =
    '\uFEFFStarted dump at: x\r\nSHOW BINARY LOG STATUS:\r\n\tLog: b.000001\r\n\tPos: 4\r\n\tGTID:\r\n\r\n';
  expect(positionOfDump(`${unfinished}Finished dump at: y\r\n`)).toEqual({ binlogName: 'b.000001', binlogPos: 4 });
  expect(positionOfDump(unfinished)).toContain('did not finish');
  expect(positionOfDump('SHOW SLAVE STATUS:\n\tLog: b.1\n\tPos: 4\n\nFinished dump at: y')).toContain(
    'no binlog position',
  );
});

test('a worker that resumes and fails again has been in trouble all along', () => {
  const state = { name: 'a', stage: 'Running', checkpoint: 'b.1:4' };
  const trouble = troubleAfter(undefined, [{ ...state, stage: 'Paused', error: 'refused' }], 0);
  expect(troubleAfter(trouble, [state], 1000)?.since).toBe('1970-01-01T00:00:00.000Z');
  expect(troubleAfter(trouble, [{ ...state, checkpoint: 'b.1:90' }], 1000)).toBeUndefined();
});

test("a name fits DM's 32 characters, and no two lives of a resource share one", () => {
  const [first, second] = ['1', '2'].map((uid) => nameInDm({ metadata: { name: 'x'.repeat(63), uid } } as any));
  expect([first.length, first === second]).toEqual([32, false]);
});

test('a password in a connection string is hidden even if it is not known', () => {
  expect(redactor([])('open root:f0rmer@tcp(tidb:4000)/')).toBe('open root:[redacted]@tcp(tidb:4000)/');
});

test.each(['docs/kinds/dm-task.md', 'docs/guides/migration.md'])('the manifests in %s are valid', (page) => {
  const blocks = [...readFileSync(page, 'utf8').matchAll(/^```yaml\n(apiVersion.*?)^```/gms)];
  const manifests = blocks.flatMap(([, block]) => readDocuments(block, page));
  expect(manifests.length).toBeGreaterThan(1);
  expect(manifests.flatMap(({ value }) => validateManifest(value).problems ?? [])).toEqual([]);
});
