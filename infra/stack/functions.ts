// Every Lambda function of a stack: what feeds it, and what it may do.
import type { RbacRule } from '../../lib/api/catalog.ts';
import { TRANSITION_FILTER } from '../../lib/api/events.ts';
import { ACTION_FUNCTION, clusterSecretName, WATCH_FUNCTION } from '../../lib/api/stack.ts';
import { IDENTITY_RULE, rulesOf, stepRules, watchRules } from '../../lib/cluster/rbac.ts';
import type { IamNeed, KindDefinition } from '../../lib/kit/kind.ts';
import { CLUSTER_STEP } from '../../lib/kit/stack.ts';
import {
  ACCESS_ROLE_ARN,
  arn,
  arnOf,
  logicalId,
  queueArn,
  STACK,
  sub,
  tableArn,
  tableName,
  tableStreamArn,
} from './names.ts';
import type { StackOptions } from './options.ts';

export interface FunctionPlan {
  name: string;
  timeoutSeconds: number;
  /** Names after the stack's prefix. */
  queues: string[];
  batchSize: number;
  /** Present for the functions that talk to clusters. */
  rbac?: RbacRule[];
  iam: IamNeed[];
}

export const COMMAND_QUEUES = ['commands.fifo', 'admin.fifo'];

const ALARM_TOPIC_ARN = arn('sns', `${STACK}-alarms`);

const stepsOf = (kind: KindDefinition) => Object.keys(kind.steps);

export function functionPlans(options: StackOptions): FunctionPlan[] {
  const { kinds } = options;
  const allSteps = kinds.flatMap(stepsOf);
  const onTable = (...actions: string[]): IamNeed => ({
    actions: actions.map((action) => `dynamodb:${action}`),
    resources: [tableArn(options)],
  });
  const query = (index: string): IamNeed => ({
    actions: ['dynamodb:Query'],
    resources: [`${tableArn(options)}/index/${index}`],
  });
  const sendTo = (names: string[]): IamNeed => ({
    actions: ['sqs:SendMessage'],
    resources: [...new Set(names)].map(queueArn),
  });
  const signIn: IamNeed[] = [
    {
      actions: ['secretsmanager:GetSecretValue'],
      resources: [arn('secretsmanager', `secret:${clusterSecretName(STACK, '*')}`)],
    },
    { actions: ['sts:AssumeRole'], resources: [ACCESS_ROLE_ARN] },
  ];

  const steps = kinds.flatMap((kind) =>
    Object.entries(kind.steps).map(([name, { iam = [], timeoutSeconds = 60, batchSize = 10, ...step }]) => ({
      name,
      timeoutSeconds,
      queues: [name],
      batchSize,
      rbac: [...stepRules(step), IDENTITY_RULE],
      iam: [
        onTable('GetItem', 'BatchGetItem', 'Query', 'UpdateItem', 'PutItem', 'DeleteItem', 'BatchWriteItem'),
        query('list'),
        sendTo(kind.registry || kind.sendsCommands ? allSteps : [...stepsOf(kind), CLUSTER_STEP]),
        ...(kind.registry ? [sendTo([WATCH_FUNCTION])] : []),
        ...signIn,
        ...iam,
      ],
    })),
  );
  return [
    {
      name: 'intake',
      timeoutSeconds: 20,
      queues: COMMAND_QUEUES,
      batchSize: 10,
      iam: [
        onTable('GetItem', 'BatchGetItem', 'Query', 'UpdateItem', 'PutItem', 'DeleteItem'),
        query('list'),
        sendTo([...allSteps, ACTION_FUNCTION]),
      ],
    },
    {
      name: 'sweep',
      timeoutSeconds: 55,
      queues: [],
      batchSize: 1,
      iam: [
        onTable('UpdateItem', 'BatchGetItem', 'Query', 'PutItem'),
        query('due'),
        query('list'),
        sendTo([...allSteps, WATCH_FUNCTION]),
      ],
    },
    {
      name: 'publish-transitions',
      timeoutSeconds: 60,
      queues: [],
      batchSize: 100,
      iam: [
        onTable('BatchWriteItem', 'GetItem', 'PutItem', 'UpdateItem', 'Query'),
        ...(options.alarms ? [{ actions: ['sns:Publish'], resources: [ALARM_TOPIC_ARN] }] : []),
        { actions: ['events:PutEvents'], resources: [arn('events', `event-bus/${STACK}`)] },
        {
          actions: ['dynamodb:DescribeStream', 'dynamodb:GetRecords', 'dynamodb:GetShardIterator'],
          resources: [`${tableArn(options)}/stream/*`],
        },
        { actions: ['dynamodb:ListStreams'] },
        sendTo(['stream-failures', ...kinds.filter(({ spansClusters }) => spansClusters).flatMap(stepsOf)]),
      ],
    },
    {
      name: ACTION_FUNCTION,
      timeoutSeconds: 60,
      queues: [ACTION_FUNCTION],
      batchSize: 1,
      rbac: kinds.flatMap(rulesOf),
      iam: [
        onTable('GetItem', 'BatchGetItem', 'Query', 'PutItem'),
        query('list'),
        ...signIn,
        ...kinds.flatMap(({ actionIam = [] }) => actionIam),
      ],
    },
    {
      name: WATCH_FUNCTION,
      timeoutSeconds: 900,
      queues: [WATCH_FUNCTION],
      batchSize: 1,
      rbac: kinds.flatMap(watchRules),
      iam: [
        onTable('BatchGetItem', 'Query', 'UpdateItem', 'PutItem', 'DeleteItem'),
        query('list'),
        sendTo(allSteps),
        ...signIn,
      ],
    },
    ...steps,
  ];
}

export const functionEnvironment = (options: StackOptions) => ({
  LULLPLANE_STACK: sub(STACK),
  LULLPLANE_TABLE: options.existingTableStreamArn ? tableName(options) : { Ref: 'Table' },
  LULLPLANE_QUEUE_URL_PREFIX: sub(`https://sqs.\${AWS::Region}.\${AWS::URLSuffix}/\${AWS::AccountId}/${STACK}-`),
  ...(options.existingTableStreamArn && {
    LULLPLANE_ATTACHMENT: sub(`\${AWS::StackId} ${options.existingTableStreamArn}`),
  }),
  LULLPLANE_EVENT_BUS: sub(STACK),
  ...(options.alarms && { LULLPLANE_ALARM_TOPIC: sub(ALARM_TOPIC_ARN) }),
  LULLPLANE_ACCESS_ROLE: sub(ACCESS_ROLE_ARN),
  LULLPLANE_KINDS: options.kinds.map(({ kind }) => kind).join(),
  LULLPLANE_TRACING: String(options.tracing),
  POWERTOOLS_LOG_LEVEL: options.logLevel,
});

export const isInVpc = ({ rbac }: FunctionPlan, { subnetIds }: StackOptions): boolean =>
  rbac !== undefined && subnetIds.length > 0;

const every = (interval: string) => ({
  method: 'scheduler',
  rate: [`rate(${interval})`],
  roleArn: arnOf('SweepSchedulerRole'),
});

/** Lambda takes its network from a function in a VPC that is idle for 14 days, and fails its next invocation. */
const KEEP_ACTIVE = { schedule: { ...every('1 day'), input: JSON.stringify({ Records: [] }) } };

/** The `functions` section of serverless.yml. */
export function serverlessFunctions(options: StackOptions): Record<string, unknown> {
  const { subnetIds, securityGroupIds } = options;
  const entries = functionPlans(options).map((plan): [string, unknown] => [
    plan.name,
    {
      handler: `dist/bundles/${plan.name}/index.handler`,
      package: { artifact: `dist/artifacts/${plan.name}.zip` },
      // Not GetAtt, for which osls adds a DependsOn that cfn-lint calls redundant.
      role: sub(`\${${logicalId(plan.name, 'Role')}.Arn}`),
      timeout: plan.timeoutSeconds,
      memorySize: options.memoryMb,
      // Steps send to their own queues, which Lambda would otherwise cut off after 16 rounds.
      recursiveLoop: 'Allow',
      logRetentionInDays: options.logRetentionDays,
      environment: functionEnvironment(options),
      ...(options.tracing && { tracing: 'Active' }),
      ...(isInVpc(plan, options) && { vpc: { subnetIds, securityGroupIds } }),
      events: [...eventsOf(plan, options), ...(isInVpc(plan, options) ? [KEEP_ACTIVE] : [])],
    },
  ]);
  return Object.fromEntries(entries);
}

function eventsOf({ name, queues, batchSize }: FunctionPlan, options: StackOptions): unknown[] {
  const partialResponses = { batchSize, functionResponseType: 'ReportBatchItemFailures' };
  if (name === 'sweep') return [{ schedule: every('1 minute') }];
  if (name !== 'publish-transitions')
    return queues.map((queue) => ({ sqs: { arn: arnOf(logicalId(queue, 'Queue')), ...partialResponses } }));
  const stream = {
    type: 'dynamodb',
    arn: tableStreamArn(options),
    ...partialResponses,
    startingPosition: 'TRIM_HORIZON',
    // Long enough to ride out an outage of the bus, and short of the stream's 24 hours, so that a loss is recorded.
    maximumRecordAgeInSeconds: 23 * 3600,
    maximumRetryAttempts: 1000,
    bisectBatchOnFunctionError: true,
    destinations: { onFailure: { type: 'sqs', arn: arnOf('StreamFailuresQueue') } },
    filterPatterns: [TRANSITION_FILTER, { eventName: ['INSERT'], dynamodb: { Keys: { sk: { S: ['outcome'] } } } }],
  };
  return [{ stream }];
}
