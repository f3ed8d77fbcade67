// The table, the queues and the bus.
import { DUE_INDEX, LIST_INDEX } from '../../lib/store/items.ts';
import { functionPlans } from './functions.ts';
import { arnOf, type CfnResource, type CfnResources, logicalId, RETAINED, STACK, sub } from './names.ts';
import type { StackOptions } from './options.ts';

const DAY = 86_400;

const keySchema = (hash: string, range: string) => [
  { AttributeName: hash, KeyType: 'HASH' },
  { AttributeName: range, KeyType: 'RANGE' },
];

/** In the shape that both CloudFormation and CreateTable take. */
export const TABLE_SCHEMA = {
  BillingMode: 'PAY_PER_REQUEST',
  AttributeDefinitions: Object.entries({ pk: 'S', sk: 'S', listKey: 'S', dueShard: 'N', dueAt: 'N' }).map(
    ([AttributeName, AttributeType]) => ({ AttributeName, AttributeType }),
  ),
  KeySchema: keySchema('pk', 'sk'),
  GlobalSecondaryIndexes: [
    {
      IndexName: DUE_INDEX,
      KeySchema: keySchema('dueShard', 'dueAt'),
      Projection: { ProjectionType: 'INCLUDE', NonKeyAttributes: ['sweeps', 'overdueSince'] },
    },
    { IndexName: LIST_INDEX, KeySchema: keySchema('listKey', 'pk'), Projection: { ProjectionType: 'KEYS_ONLY' } },
  ],
};

export const DEAD_LETTER_QUEUES = ['commands-dead.fifo', 'admin-dead.fifo', 'work-dead', 'stream-failures'];

export function storageResources(options: StackOptions): CfnResources {
  const { kmsKeyArn } = options;
  const queue = (name: string, properties: object): [string, CfnResource] => [
    logicalId(name, 'Queue'),
    {
      Type: 'AWS::SQS::Queue',
      Properties: {
        QueueName: sub(`${STACK}-${name}`),
        ...(name.endsWith('.fifo') && { FifoQueue: true, ContentBasedDeduplication: true }),
        ...(kmsKeyArn ? { KmsMasterKeyId: kmsKeyArn } : { SqsManagedSseEnabled: true }),
        ...properties,
      },
    },
  ];
  const working = functionPlans(options).flatMap(({ queues, timeoutSeconds }) =>
    queues.map((name) =>
      queue(name, {
        VisibilityTimeout: 6 * timeoutSeconds,
        MessageRetentionPeriod: 4 * DAY,
        RedrivePolicy: {
          deadLetterTargetArn: arnOf(
            logicalId(name.endsWith('.fifo') ? name.replace('.fifo', '-dead.fifo') : 'work-dead', 'Queue'),
          ),
          maxReceiveCount: 10,
        },
      }),
    ),
  );
  const table: CfnResource = {
    Type: 'AWS::DynamoDB::Table',
    ...RETAINED,
    Properties: {
      TableName: sub(STACK),
      ...TABLE_SCHEMA,
      StreamSpecification: { StreamViewType: 'NEW_IMAGE' },
      TimeToLiveSpecification: { AttributeName: 'ttl', Enabled: true },
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
      DeletionProtectionEnabled: true,
      SSESpecification: { SSEEnabled: true, ...(kmsKeyArn && { SSEType: 'KMS', KMSMasterKeyId: kmsKeyArn }) },
    },
  };
  return {
    ...(!options.existingTableStreamArn && { Table: table }),
    EventBus: { Type: 'AWS::Events::EventBus', Properties: { Name: sub(STACK) } },
    ...Object.fromEntries([
      ...DEAD_LETTER_QUEUES.map((name) => queue(name, { MessageRetentionPeriod: 14 * DAY })),
      ...working,
    ]),
  };
}
