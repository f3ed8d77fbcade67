import { clusterSecretName } from '../../lib/api/stack.ts';
import { STEP, wakeRoleName } from '../../lib/kinds/schedule/names.ts';
import type { IamNeed } from '../../lib/kit/kind.ts';
import { answerPrefix } from '../../lib/store/items.ts';
import { type FunctionPlan, functionPlans, isInVpc } from './functions.ts';
import {
  ACCESS_ROLE_NAME,
  ACCOUNT,
  arn,
  type CfnResource,
  type CfnResources,
  iamArn,
  logicalId,
  queueArn,
  RETAINED,
  STACK,
  STEP_ROLE_PATH,
  sub,
  tableArn,
} from './names.ts';
import type { StackOptions } from './options.ts';
import { hasSchedules } from './schedules.ts';
import { DEAD_LETTER_QUEUES } from './storage.ts';

const CONSUME = ['sqs:ReceiveMessage', 'sqs:DeleteMessage', 'sqs:GetQueueAttributes'];
const VPC_ACTIONS = [
  'CreateNetworkInterface',
  'DescribeNetworkInterfaces',
  'DescribeSubnets',
  'DeleteNetworkInterface',
  'AssignPrivateIpAddresses',
  'UnassignPrivateIpAddresses',
];

function substituted(value: string | object): unknown {
  if (typeof value === 'string') return value.includes('${AWS::') ? sub(value) : value;
  if (Array.isArray(value)) return value.map(substituted);
  return Object.fromEntries(Object.entries(value).map(([key, inner]: [string, object]) => [key, substituted(inner)]));
}

const policyDocument = (needs: IamNeed[]) => ({
  Version: '2012-10-17',
  Statement: needs.map(({ actions, resources = ['*'], condition }) => ({
    Effect: 'Allow',
    Action: actions,
    Resource: substituted(resources),
    ...(condition && { Condition: substituted(condition) }),
  })),
});

function role(trust: object, needs: IamNeed[], properties: object = {}): CfnResource {
  return {
    Type: 'AWS::IAM::Role',
    Properties: {
      AssumeRolePolicyDocument: {
        Version: '2012-10-17',
        Statement: [{ Effect: 'Allow', Action: 'sts:AssumeRole', ...trust }],
      },
      Policies: [{ PolicyName: 'lullplane', PolicyDocument: policyDocument(needs) }],
      ...properties,
    },
  };
}

const keyUse = ({ kmsKeyArn, formerKeys = [] }: StackOptions, condition?: IamNeed['condition']): IamNeed[] => [
  ...(kmsKeyArn ? [{ actions: ['kms:Decrypt', 'kms:GenerateDataKey'], resources: [kmsKeyArn], condition }] : []),
  ...(formerKeys.length > 0 ? [{ actions: ['kms:Decrypt'], resources: formerKeys, condition: THROUGH_STORAGE }] : []),
];

/** The key may protect more than this stack, so tenants cannot use it directly. */
const THROUGH_STORAGE = { StringLike: { 'kms:ViaService': ['sqs.*.amazonaws.com', 'dynamodb.*.amazonaws.com'] } };

function functionRole(plan: FunctionPlan, options: StackOptions): CfnResource {
  const { name, queues, iam, rbac } = plan;
  const needs: IamNeed[] = [
    {
      actions: ['logs:CreateLogStream', 'logs:PutLogEvents'],
      resources: [arn('logs', `log-group:/aws/lambda/${STACK}-${name}:*`)],
    },
    ...(queues.length > 0 ? [{ actions: CONSUME, resources: queues.map(queueArn) }] : []),
    ...iam,
    ...keyUse(options),
    ...(options.tracing ? [{ actions: ['xray:PutTraceSegments', 'xray:PutTelemetryRecords'] }] : []),
    ...(isInVpc(plan, options) ? [{ actions: VPC_ACTIONS.map((action) => `ec2:${action}`) }] : []),
  ];
  return role({ Principal: { Service: 'lambda.amazonaws.com' } }, needs, rbac && { Path: sub(STEP_ROLE_PATH) });
}

/** EKS access entries break when a role is recreated, so this one is retained, and trusts steps by their path. */
const accessRole: CfnResource = {
  ...role(
    {
      Principal: { AWS: sub(iamArn('root')) },
      Condition: { ArnLike: { 'aws:PrincipalArn': sub(iamArn(`role${STEP_ROLE_PATH}*`)) } },
    },
    [
      { actions: ['eks:DescribeCluster'], resources: [`arn:\${AWS::Partition}:eks:*:${ACCOUNT}:cluster/*`] },
      // Each role decides for itself, by its trust policy.
      { actions: ['sts:AssumeRole'], resources: ['arn:${AWS::Partition}:iam::*:role/*'] },
    ],
    { RoleName: sub(ACCESS_ROLE_NAME) },
  ),
  ...RETAINED,
  // Or a first deployment that fails would leave it in the next one's way.
  DeletionPolicy: 'RetainExceptOnCreate',
};

export function roleResources(options: StackOptions): CfnResources {
  const scheduler = {
    Principal: { Service: 'scheduler.amazonaws.com' },
    Condition: { StringEquals: { 'aws:SourceAccount': sub(ACCOUNT) } },
  };
  const scheduled = functionPlans(options).filter((plan) => plan.name === 'sweep' || isInVpc(plan, options));
  const send = (queue: string): IamNeed => ({ actions: ['sqs:SendMessage'], resources: [queueArn(queue)] });
  const findStack: IamNeed = {
    actions: ['cloudformation:DescribeStacks'],
    resources: [arn('cloudformation', `stack/${STACK}/*`)],
  };
  const read: IamNeed = {
    actions: ['dynamodb:GetItem', 'dynamodb:BatchGetItem', 'dynamodb:Query'],
    resources: [tableArn(options), `${tableArn(options)}/index/list`, `${tableArn(options)}/index/due`],
  };
  const readOutcomes: IamNeed = {
    actions: ['dynamodb:GetItem', 'dynamodb:BatchGetItem'],
    resources: [tableArn(options)],
    // IAM's user id is the sender id of SQS.
    condition: {
      'ForAllValues:StringLike': {
        'dynamodb:LeadingKeys': ['#catalog', '#command/*', `${answerPrefix('${aws:userid}')}*`],
      },
    },
  };
  const policy = (Description: string, needs: IamNeed[]): CfnResource => ({
    Type: 'AWS::IAM::ManagedPolicy',
    Properties: {
      Description,
      PolicyDocument: policyDocument([findStack, ...needs, ...keyUse(options, THROUGH_STORAGE)]),
    },
  });

  return {
    ...Object.fromEntries(
      functionPlans(options).map((plan) => [logicalId(plan.name, 'Role'), functionRole(plan, options)]),
    ),
    ...(!options.existingAccessRole && { AccessRole: accessRole }),
    SweepSchedulerRole: role(scheduler, [
      {
        actions: ['lambda:InvokeFunction'],
        resources: scheduled.map(({ name }) => arn('lambda', `function:${STACK}-${name}`)),
      },
    ]),
    SchedulerRole: role(scheduler, [send('commands.fifo'), ...keyUse(options)]),
    ...(hasSchedules(options) && {
      WakeRole: role(scheduler, [send(STEP), ...keyUse(options)], {
        RoleName: sub(wakeRoleName(STACK, '${AWS::Region}')),
      }),
    }),
    ProducerPolicy: policy('Send commands, and read an outcome by its id', [send('commands.fifo'), readOutcomes]),
    ReaderPolicy: policy('Read every resource, history and outcome', [read]),
    ConsumerPolicy: policy('Follow transitions: the stream, the feed and every resource', [
      read,
      {
        actions: ['dynamodb:DescribeStream', 'dynamodb:GetRecords', 'dynamodb:GetShardIterator'],
        resources: [`${tableArn(options)}/stream/*`],
      },
      { actions: ['dynamodb:ListStreams'] },
    ]),
    AdminPolicy: policy('Register clusters, send any command, read everything and handle dead letters', [
      send('commands.fifo'),
      send('admin.fifo'),
      read,
      { actions: ['dynamodb:Scan'], resources: [tableArn(options)] },
      { actions: [...CONSUME, 'sqs:ChangeMessageVisibility'], resources: DEAD_LETTER_QUEUES.map(queueArn) },
      {
        actions: ['secretsmanager:CreateSecret', 'secretsmanager:PutSecretValue'],
        resources: [arn('secretsmanager', `secret:${clusterSecretName(STACK, '*')}`)],
      },
    ]),
  };
}
