// The packaged template against the traps of the platform.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { serverlessFunctions } from '../../../infra/stack/functions.ts';
import { ALARMS } from '../../../infra/stack/monitoring.ts';
import { stackOptions } from '../../../infra/stack/options.ts';
import { serverlessResources } from '../../../infra/stack/resources.ts';
import { scheduleResources } from '../../../infra/stack/schedules.ts';
import { kinds } from '../../../lib/kinds/index.ts';
import { scratchDirectory } from '../../harness/shell.ts';

const { Resources } = JSON.parse(readFileSync('dist/template.json', 'utf8'));
const ofType = (type) =>
  Object.values<any>(Resources)
    .filter(({ Type }) => Type === `AWS::${type}`)
    .map(({ Properties }) => Properties);
const behind = (reference) => Resources[reference['Fn::GetAtt'][0]].Properties;
const mappings = ofType('Lambda::EventSourceMapping');

test('every function may requeue itself, runs on arm64, and has a role of its own', () => {
  const functions = ofType('Lambda::Function');
  expect(functions).toHaveLength(5 + kinds.flatMap(({ steps }) => Object.keys(steps)).length);
  for (const found of functions)
    expect(found).toMatchObject({ RecursiveLoop: 'Allow', Runtime: 'nodejs24.x', Architectures: ['arm64'] });
  expect(new Set(functions.map(({ Role }) => JSON.stringify(Role))).size).toBe(functions.length);
  expect(ofType('Logs::LogGroup').map(({ RetentionInDays }) => RetentionInDays)).toEqual(functions.map(() => 30));
});

test("every queue hides a message for six of its function's time-outs, and dead letters outlive it", () => {
  const fromQueues = mappings.filter((mapping) => !mapping.StartingPosition);
  expect(fromQueues.length).toBeGreaterThan(4);
  for (const { EventSourceArn, FunctionName, FunctionResponseTypes, FilterCriteria } of fromQueues) {
    const queue = behind(EventSourceArn);
    const deadLetters = behind(queue.RedrivePolicy.deadLetterTargetArn);
    expect(queue.VisibilityTimeout).toBeGreaterThanOrEqual(6 * behind(FunctionName).Timeout);
    expect(queue.RedrivePolicy.maxReceiveCount).toBeGreaterThanOrEqual(5);
    expect(deadLetters.FifoQueue).toBe(queue.FifoQueue);
    expect(deadLetters.MessageRetentionPeriod).toBeGreaterThan(queue.MessageRetentionPeriod);
    expect([FunctionResponseTypes, FilterCriteria, queue.SqsManagedSseEnabled]).toEqual([
      ['ReportBatchItemFailures'],
      undefined,
      true,
    ]);
  }
});

test('the stream is read from its start, with bounded retries and somewhere to record a loss', () => {
  const [stream, ...others] = mappings.filter((mapping) => mapping.StartingPosition);
  expect(others).toEqual([]);
  expect(stream).toMatchObject({
    StartingPosition: 'TRIM_HORIZON',
    FunctionResponseTypes: ['ReportBatchItemFailures'],
    BisectBatchOnFunctionError: true,
  });
  expect(stream.MaximumRetryAttempts).toBeGreaterThan(0);
  expect(stream.MaximumRecordAgeInSeconds).toBeLessThan(86_400);
  expect(behind(stream.DestinationConfig.OnFailure.Destination).MessageRetentionPeriod).toBe(14 * 86_400);
});

test('the table and the role that clusters trust outlive the stack, and a new stack can use them', () => {
  expect(Resources.Table).toMatchObject({
    DeletionPolicy: 'Retain',
    Properties: { PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true } },
  });
  expect(Resources.AccessRole.DeletionPolicy).toBe('RetainExceptOnCreate');
  const existingTableStreamArn = 'arn:aws:dynamodb:us-east-1:123456789012:table/kept/stream/2026';
  const reattached = serverlessResources(stackOptions(kinds, { existingTableStreamArn, existingAccessRole: 'true' }));
  expect(Object.keys(reattached.Resources).filter((id) => id === 'Table' || id === 'AccessRole')).toEqual([]);
  expect(reattached.Outputs).toMatchObject({
    TableName: { Value: 'kept' },
    TableStreamArn: { Value: existingTableStreamArn },
  });
});

test('no role has a wildcard action', () => {
  const statements = ofType('IAM::Role').flatMap(({ Policies }) => Policies[0].PolicyDocument.Statement);
  expect(statements.flatMap(({ Action }) => Action).filter((action) => action.includes('*'))).toEqual([]);
});

test("a schedule sends as its tenant's role, or else as the stack's", () => {
  const file = join(scratchDirectory(), 'schedules.yaml');
  const roleArn = 'arn:aws:iam::123456789012:role/shop-schedules';
  writeFileSync(file, `${readFileSync('examples/schedules.yaml', 'utf8')}roleArn: ${roleArn}\n`);
  expect(Object.values<any>(scheduleResources(kinds, file)).map(({ Properties }) => Properties.Target.RoleArn)).toEqual(
    [{ 'Fn::GetAtt': ['SchedulerRole', 'Arn'] }, roleArn],
  );
});

test('a kind that is left out has no function, and a misspelt one is named', () => {
  expect(Object.keys(serverlessFunctions(stackOptions(kinds, { kinds: 'ServiceGroup' })))).toEqual([
    'intake',
    'sweep',
    'publish-transitions',
    'run-action',
    'watch-clusters',
    'sync-cluster',
    'sync-service-group',
  ]);
  expect(() => stackOptions(kinds, { kinds: 'Imprt' })).toThrow('did you mean "Import"?');
});

test('every alarm goes to the topic, and has an entry in the runbook', () => {
  expect(ofType('CloudWatch::Alarm').map(({ AlarmActions }) => AlarmActions)).toEqual(
    ALARMS.map(() => [{ Ref: 'AlarmTopic' }]),
  );
  const runbook = readFileSync('docs/operating.md', 'utf8');
  for (const { name } of ALARMS) expect(runbook).toContain(`### ${name}\n`);
});
