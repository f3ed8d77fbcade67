// The template's policies, with their conditions, as the IAM simulator judges them.
import { expect, test } from 'vitest';
import { STACK } from '../../../infra/sandbox/sandbox.ts';
import { stackOptions } from '../../../infra/stack/options.ts';
import { serverlessResources } from '../../../infra/stack/resources.ts';
import { tenantPolicy } from '../../../lib/client/index.ts';
import { kinds } from '../../../lib/kinds/index.ts';
import { itemKeys } from '../../../lib/store/items.ts';
import { allows, arn, type IamRequest, policyOf } from '../../harness/iam.ts';

const [KEY, TOPIC, TABLE] = [arn('kms', 'key/1234'), arn('sns', 'orders.fifo'), arn('dynamodb', `table/${STACK}`)];
const { Resources } = serverlessResources(stackOptions(kinds, { kmsKeyArn: KEY, commandTopicArn: TOPIC }));
const ME = 'AROASHOP:deploy';

const DEFAULT_KEY_POLICY = {
  Version: '2012-10-17',
  Statement: [
    { Effect: 'Allow', Principal: { AWS: 'arn:aws:iam::123456789012:root' }, Action: 'kms:*', Resource: '*' },
  ],
};

const HOLDERS = {
  producer: [policyOf(Resources.ProducerPolicy)],
  tenant: [
    policyOf(Resources.ProducerPolicy),
    tenantPolicy({ TableStreamArn: `${TABLE}/stream/1` }, ['prod'], ['shop-*']),
  ],
  wide: [tenantPolicy({ TableStreamArn: `${TABLE}/stream/1` }, ['prod'], ['*'])],
  reader: [policyOf(Resources.ReaderPolicy)],
  admin: [policyOf(Resources.AdminPolicy)],
};

const queue = (name) => arn('sqs', `${STACK}-${name}`);
const onQueue = (action, name) => ({ action: `sqs:${action}`, resource: queue(name) });
const onTable = (action, ...keys) => ({
  action: `dynamodb:${action}`,
  resource: TABLE,
  context: { 'dynamodb:LeadingKeys': keys, 'aws:userid': ME },
});
const read = (...keys) => onTable('BatchGetItem', ...keys);
const decrypt = (context = {}) => ({ action: 'kms:Decrypt', resource: KEY, context });
const secret = (action, name) => ({
  action: `secretsmanager:${action}`,
  resource: arn('secretsmanager', `secret:${name}-AbCdEf`),
});

test.each<[string, IamRequest, string]>([
  ['send a command', onQueue('SendMessage', 'commands.fifo'), 'producer tenant admin'],
  ["send an admin's command", onQueue('SendMessage', 'admin.fifo'), 'admin'],
  ['wake a step', onQueue('SendMessage', 'run-action'), ''],
  ['read dead letters', onQueue('ReceiveMessage', 'commands-dead.fifo'), 'admin'],
  ['read an outcome', read(itemKeys.outcome('id').pk), 'producer tenant reader admin'],
  ['read its own answer', read(`#answer/${ME}/id`), 'producer tenant reader admin'],
  ["read another's answer", read('#answer/AROABILLING:deploy/id'), 'reader admin'],
  ["read another session's answer", read('#answer/AROASHOP:deploy-2/id'), 'reader admin'],
  ["read a resource in the tenant's namespace", read('prod/Import/shop-eu/orders'), 'tenant wide reader admin'],
  [
    "list the tenant's namespace",
    onTable('Query', itemKeys.member('prod', 'shop-eu', '').pk),
    'tenant wide reader admin',
  ],
  ['read a resource in another namespace', read('prod/Import/billing/shop-orders'), 'wide reader admin'],
  ['read a resource on another cluster', read('test/Import/shop-eu/orders'), 'reader admin'],
  ['read the Cluster', read('prod/Cluster//prod'), 'reader admin'],
  ['read a resource along with an outcome', read('#command/id', 'prod/Import/billing/orders'), 'reader admin'],
  ['find overdue resources', { ...onTable('Query', '0'), resource: `${TABLE}/index/due` }, 'reader admin'],
  ['list every resource', { ...onTable('Query', 'prod'), resource: `${TABLE}/index/list` }, 'reader admin'],
  ['scan the table', onTable('Scan'), 'admin'],
  ['read the catalog', read(itemKeys.catalog().pk), 'producer tenant reader admin'],
  ['write an outcome', onTable('PutItem', '#command/id'), ''],
  [
    'use the key through SQS',
    decrypt({ 'kms:ViaService': 'sqs.us-east-1.amazonaws.com' }),
    'producer tenant reader admin',
  ],
  ['use the key directly', decrypt(), ''],
  ['store a kubeconfig', secret('PutSecretValue', `${STACK}/clusters/prod`), 'admin'],
  ['read a kubeconfig', secret('GetSecretValue', `${STACK}/clusters/prod`), ''],
])('who may %s', async (_what, request, wanted) => {
  const attached = request.resource === KEY ? DEFAULT_KEY_POLICY : undefined;
  const allowed: string[] = [];
  for (const [holder, policies] of Object.entries(HOLDERS))
    if (await allows(policies, request, attached)) allowed.push(holder);
  expect(allowed.join(' ')).toBe(wanted);
});

const passRole = (name) => ({
  action: 'iam:PassRole',
  resource: `arn:aws:iam::123456789012:role/${STACK}-us-east-1-${name}`,
  context: { 'iam:PassedToService': 'scheduler.amazonaws.com' },
});
const onSchedule = (verb, group) => ({
  action: `scheduler:${verb}Schedule`,
  resource: arn('scheduler', `schedule/${group}/nightly`),
});

test.each<[string, string, IamRequest, boolean]>([
  ['ConsumerPolicy', 'read the stream', { action: 'dynamodb:GetRecords', resource: `${TABLE}/stream/1` }, true],
  ['ConsumerPolicy', 'send a command', onQueue('SendMessage', 'commands.fifo'), false],
  ['WakeRole', 'wake a Schedule', onQueue('SendMessage', 'sync-schedule'), true],
  ['WakeRole', 'send a command', onQueue('SendMessage', 'commands.fifo'), false],
  ['SyncScheduleRole', 'pass the role that wakes', passRole('wake'), true],
  ['SyncScheduleRole', 'pass another role', passRole('access'), false],
  ['SyncScheduleRole', 'change a timer', onSchedule('Update', `${STACK}-timers`), true],
  ['SyncScheduleRole', "change an entry of the stack's file", onSchedule('Update', `${STACK}-file`), false],
  ['SyncScheduleRole', "read a user's own schedule", onSchedule('Get', 'default'), false],
])('%s and the request to %s', async (holder, _what, request, wanted) => {
  expect(await allows([policyOf(Resources[holder])], request)).toBe(wanted);
});

test.each([
  ['karpenter.sh/managed-by', true],
  ['Name', false],
])('link-machines and the tag %s', async (key, wanted) => {
  const request = { action: 'ec2:CreateTags', resource: arn('ec2', 'instance/i-1'), context: { 'aws:TagKeys': [key] } };
  expect(await allows([policyOf(Resources.LinkMachinesRole)], request)).toBe(wanted);
});

test.each([
  [`${STACK}/us-east-1/steps/sync-cluster`, true],
  ['another-stack/us-east-1/steps/sync-cluster', false],
  ['shop', false],
])('the access role and a caller with the role %s', async (name, wanted) => {
  const principal = `arn:aws:iam::123456789012:role/${name}`;
  const resource = `arn:aws:iam::123456789012:role/${STACK}-us-east-1-access`;
  const request = { action: 'sts:AssumeRole', resource, principal, context: { 'aws:PrincipalArn': principal } };
  const trust = Resources.AccessRole.Properties.AssumeRolePolicyDocument as object;
  expect(await allows([policyOf(Resources.SyncClusterRole)], request, trust)).toBe(wanted);
});

function queuePolicy(id, name) {
  const document = policyOf(Resources[`${id}Policy`]);
  expect(document.Statement.map(({ Resource }) => Resource['Fn::GetAtt'][0])).toEqual(document.Statement.map(() => id));
  return { ...document, Statement: document.Statement.map((each) => ({ ...each, Resource: queue(name) })) };
}

test.each([
  ['CommandsDeadFifoQueue', 'commands-dead.fifo'],
  ['AdminDeadFifoQueue', 'admin-dead.fifo'],
])("%s refuses SQS's own redrive even to an account's administrator, who can still read it", async (id, name) => {
  const everything = { Version: '2012-10-17', Statement: [{ Effect: 'Allow', Action: '*', Resource: '*' }] };
  const may = (action, context = {}) =>
    allows([everything], { ...onQueue(action, name), context }, queuePolicy(id, name));
  expect([
    await may('StartMessageMoveTask'),
    await may('ReceiveMessage', { 'aws:CalledViaLast': 'sqs.amazonaws.com' }),
    await may('ReceiveMessage'),
  ]).toEqual([false, false, true]);
});

test('SNS may send commands from the named topic, and from no other', async () => {
  const from = (topic) => {
    const request = { ...onQueue('SendMessage', 'commands.fifo'), context: { 'aws:SourceArn': topic } };
    return allows(
      [],
      { ...request, principal: 'sns.amazonaws.com' },
      queuePolicy('CommandsFifoQueue', 'commands.fifo'),
    );
  };
  expect([await from(TOPIC), await from(arn('sns', 'other.fifo'))]).toEqual([true, false]);
});
