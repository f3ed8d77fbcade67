import { describe, expect, test } from 'vitest';
import { cutoverOf, withMarks } from '../../../lib/kinds/dm-task/cutover.ts';
import { positionOfDump } from '../../../lib/kinds/dm-task/dump-metadata.ts';
import { healthOf } from '../../../lib/kinds/dm-task/health.ts';
import {
  CODES,
  ErrorReply,
  findingsIn,
  parseReply,
  SourceReply,
  TaskReply,
  TaskStatusReply,
} from '../../../lib/kinds/dm-task/replies.ts';
import { sourceRequest, taskRequest } from '../../../lib/kinds/dm-task/requests.ts';
import { SourceSpec, TaskSpec } from '../../../lib/kinds/dm-task/schema.ts';
import { seenOf } from '../../../lib/kinds/dm-task/subtasks.ts';
import { checkerOf, DEPARTURES, DOCUMENTS } from '../../harness/dm-openapi.ts';
import { hasSamples, sampleFiles, sampleText } from '../../harness/samples.ts';

const GTID = '7d1e0c52-5a10-11f0-9b7e-0242ac110002:1-900';
const POSITION = { binlogName: 'binlog.000042', binlogPos: 1570 };
const BINDING = { source: 'shop-mysql', sourceName: 'shop-mysql-3fa85f64', gtid: true };

const text = (name) => sampleText(`dm-task/${name}`);
const json = (name) => JSON.parse(text(name));
const wire = (request) => JSON.parse(JSON.stringify(request));

function status(body) {
  const seen = parseReply(TaskStatusReply, body).data.map((subtask) => seenOf(BINDING, subtask));
  const [{ state }] = seen;
  return { ...state, health: healthOf([state], 0).reason, cutover: cutoverOf(withMarks([], seen), seen).reason };
}
const source = (body) => parseReply(SourceReply, body);
const warnings = (body) => ({ warnings: findingsIn(parseReply(TaskReply, body).check_result, 'warn') });
const refusal = (body) => {
  const { error_code: code, error_msg: message } = parseReply(ErrorReply, body);
  return { code, findings: findingsIn(message, 'fail') };
};
const position = (body) => ({ found: positionOfDump(body) });

// prettier-ignore
const REPLIES: [file: string, read: (body: string) => object, wanted: object][] = [
  ['create-source-201.json', source, { host: 'mysql.shop.example', status_list: [] }],
  ['source-bound.json', source, { status_list: [{ worker_name: 'dm-dm-worker-0' }], task_name_list: ['shop-9c1185a5'] }],
  ['source-unbound.json', source, { status_list: [{ worker_name: '' }], task_name_list: [] }],
  ['create-task-201.json', warnings, { warnings: [] }],
  ['create-task-201-warning.json', warnings, { warnings: ['mysql_version: example: this version is untested'] }],
  ['error-26005-precheck.json', refusal, { code: CODES.precheck, findings: ['mysql_binlog_format: example: the format is not ROW'] }],
  ['error-46007-source-exists.json', refusal, { code: CODES.sourceExists }],
  ['error-46008-source-absent.json', refusal, { code: CODES.sourceAbsent }],
  ['error-46009-source-unbound.json', refusal, { code: CODES.sourceUnbound }],
  ['error-46010-source-has-tasks.json', refusal, { code: CODES.sourceInUse }],
  ['error-46014-task-exists.json', refusal, { code: CODES.taskExists }],
  ['error-46018-task-absent.json', refusal, { code: CODES.taskAbsent }],
  ['error-46024-busy.json', refusal, { code: CODES.busy }],
  ['error-46035-update-refused.json', refusal, { code: 46_035, findings: [] }],
  ['error-49001-not-stopped.json', refusal, { code: 49_001, findings: [] }],
  ['status-created.json', status, { stage: 'Stopped', checkpoint: undefined, health: 'Starting', cutover: 'NotSyncing' }],
  ['status-dump.json', status, { percent: 24, progress: '1 of 4 tables, 52000 of about 210000 rows', health: 'Dumping' }],
  ['status-load.json', status, { percent: 25, progress: '8 MiB of 32 MiB', health: 'Loading', cutover: 'NotSyncing' }],
  ['status-finished.json', status, { stage: 'Finished', percent: 100 }],
  ['status-behind.json', status, { lagSeconds: 1840, checkpoint: 'binlog.000042:90417', health: 'Syncing', cutover: 'CatchingUp' }],
  ['status-behind-zero-lag.json', status, { lagSeconds: 0, cutover: 'CatchingUp' }],
  ['status-synced.json', status, { synced: true, cutover: 'CaughtUp' }],
  ['status-stopped-by-request.json', status, { stage: 'Paused', error: undefined, lagSeconds: undefined, cutover: 'NotSyncing' }],
  ['status-error.json', status, { error: expect.stringMatching(/^DM error 10006: .*PRIMARY'\.$/), health: 'Degraded' }],
  ['status-no-worker.json', status, { stage: 'Unknown', health: 'WorkerOffline', cutover: 'WorkerOffline' }],
  ['metadata-gtid.txt', position, { found: { ...POSITION, gtid: GTID } }],
  ['metadata-no-gtid.txt', position, { found: POSITION }],
  ['metadata-replica.txt', position, { found: { ...POSITION, gtid: `${GTID},91b4aa06-5a10-11f0-8c11-0242ac110003:1-12` } }],
  ['metadata-no-position.txt', position, { found: expect.stringContaining('no binlog position') }],
];

describe.skipIf(!hasSamples)('the samples', () => {
  test.each(REPLIES)('%s is understood', (file, read, wanted) => expect(read(text(file))).toMatchObject(wanted));

  test('are all read here', () => {
    const replies = sampleFiles('dm-task').filter((file) => !/^create-.*-request/.test(file));
    expect(REPLIES.map(([file]) => file).toSorted()).toEqual(replies.toSorted());
  });

  test('of requests are what is sent', () => {
    const spec = SourceSpec.parse({ dmClusterName: 'dm', host: 'mysql.shop.example', user: 'dm', gtid: true });
    expect(sourceRequest(BINDING.sourceName, spec, { password: 'example-source-password' })).toEqual(
      json('create-source-request.json'),
    );
    const task = TaskSpec.parse({
      mode: 'incremental',
      target: { host: 'shop-tidb', user: 'root' },
      sources: [{ name: 'shop-mysql' }],
      tables: [{ schema: 'shop' }],
    });
    const parts = {
      taskName: 'shop-9c1185a5',
      bindings: [BINDING],
      startPositions: [{ source: 'shop-mysql', ...POSITION, gtid: GTID }],
    };
    const sent = wire(taskRequest(task, parts, { password: 'example-target-password' }));
    // The sample lacks this, and so would take no edit once its first binlog is purged.
    expect(sent.task.ignore_checking_items).toEqual(['meta_position']);
    expect({ task: { ...sent.task, ignore_checking_items: undefined } }).toEqual(json('create-task-request.json'));
  });
});

describe.skipIf(!hasSamples).each(DOCUMENTS)('%s', (document) => {
  const read = { method: 'GET', url: '/api/v1/tasks/t/status' };
  const create = (what, body = json(`create-${what}-request.json`)) => ({
    method: 'POST',
    url: `/api/v1/${what}s`,
    body,
  });
  const exchangeOf = (file): [any, [number, unknown?]] => {
    const [group, what] = file.split('-');
    if (group === 'create') return [create(what), [201, json(file)]];
    if (group === 'source') return [{ method: 'GET', url: '/api/v1/sources/s?with_status=true' }, [200, json(file)]];
    return [read, [group === 'error' ? 400 : 200, json(file)]];
  };
  const problemsWith = (departures?) => {
    const check = checkerOf(document, departures);
    const exchanges = REPLIES.filter(([file]) => file.endsWith('.json')).map(([file]) => exchangeOf(file));
    return [...exchanges.flatMap((exchange) => check(...exchange)), ...check(read, [400]), ...check(read, [502])];
  };

  test('admits the samples, given where DM departs from it', () => expect(problemsWith()).toEqual([]));

  test.each(Object.keys(DEPARTURES))('does not admit %s', (name) => {
    expect(
      problemsWith(Object.entries(DEPARTURES).flatMap(([other, depart]) => (other === name ? [] : depart))),
    ).not.toEqual([]);
  });

  test('admits a task with every field, and no misspelt field, missing field, parameter or route', () => {
    const check = checkerOf(document);
    const spec = TaskSpec.parse({
      mode: 'all',
      shardMode: 'optimistic',
      ignoreChecks: ['version'],
      target: { host: 'tidb', user: 'root' },
      sources: [{ name: 'shop-mysql' }],
      tables: [{ schema: 's*', table: 't*', targetSchema: 's', targetTable: 't', ignoreEvents: ['delete'] }],
    });
    const security = { ssl_ca_content: 'a', ssl_cert_content: 'b', ssl_key_content: 'c' };
    const { task } = taskRequest(
      spec,
      { taskName: 't', bindings: [BINDING], startPositions: [] },
      { password: '', security },
    );
    expect(check(create('task', { task }), [502])).toEqual([]);
    const wrong = [
      create('task', { task: { ...task, shardmode: 'optimistic' } }),
      create('task', { task: { ...task, on_duplicate: undefined } }),
      { ...read, url: `${read.url}?verbose=true` },
      { ...read, url: '/api/v1/task/t' },
    ];
    expect(wrong.map((request) => check(request, [502]).length)).toEqual([1, 1, 1, 1]);
  });
});
