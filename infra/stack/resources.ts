import type { StackOutputs } from '../../lib/api/stack.ts';
import { monitoringResources } from './monitoring.ts';
import { ACCESS_ROLE_ARN, arnOf, STACK, sub, tableName, tableStreamArn, type Template } from './names.ts';
import type { StackOptions } from './options.ts';
import { queuePolicyResources } from './queue-policies.ts';
import { roleResources } from './roles.ts';
import { hasSchedules, scheduleGroups, scheduleResources } from './schedules.ts';
import { storageResources } from './storage.ts';

export function serverlessResources(options: StackOptions): Template {
  const outputs: Record<keyof StackOutputs, unknown> & Record<string, unknown> = {
    CommandQueueUrl: { Ref: 'CommandsFifoQueue' },
    AdminQueueUrl: { Ref: 'AdminFifoQueue' },
    TableName: options.existingTableStreamArn ? tableName(options) : { Ref: 'Table' },
    TableStreamArn: tableStreamArn(options),
    EventBusName: sub(STACK),
    AccessRoleArn: sub(ACCESS_ROLE_ARN),
    SchedulerRoleArn: arnOf('SchedulerRole'),
    CommandQueueArn: arnOf('CommandsFifoQueue'),
    CommandDeadLetterQueueUrl: { Ref: 'CommandsDeadFifoQueue' },
    AdminDeadLetterQueueUrl: { Ref: 'AdminDeadFifoQueue' },
    WorkDeadLetterQueueUrl: { Ref: 'WorkDeadQueue' },
    StreamFailureQueueUrl: { Ref: 'StreamFailuresQueue' },
    ProducerPolicyArn: { Ref: 'ProducerPolicy' },
    ReaderPolicyArn: { Ref: 'ReaderPolicy' },
    ConsumerPolicyArn: { Ref: 'ConsumerPolicy' },
    AdminPolicyArn: { Ref: 'AdminPolicy' },
    Kinds: options.kinds.map(({ kind }) => kind).join(),
    ...(options.alarms && { AlarmTopicArn: { Ref: 'AlarmTopic' } }),
  };
  return {
    Resources: {
      ...storageResources(options),
      ...queuePolicyResources(options),
      ...roleResources(options),
      ...monitoringResources(options),
      ...(hasSchedules(options) && scheduleGroups),
      ...(options.schedules && scheduleResources(options.kinds, options.schedules)),
    },
    Outputs: Object.fromEntries(Object.entries(outputs).map(([name, Value]) => [name, { Value }])),
  };
}
