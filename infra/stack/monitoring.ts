import { METRIC_NAMESPACE } from '../../lib/api/stack.ts';
import { groupBy } from '../../lib/api/values.ts';
import { type CfnResource, type CfnResources, logicalId, STACK, sub } from './names.ts';
import type { StackOptions } from './options.ts';
import { DEAD_LETTER_QUEUES } from './storage.ts';

interface Alarm {
  /** Also its heading in docs/operating.md. */
  name: string;
  id?: string;
  meaning: string;
  metric: [namespace: string, name: string, dimension: string, value: string];
  above?: number;
  /** In periods of five minutes, of which `breaching` must be above. */
  periods?: number;
  breaching?: number;
  /** It notifies when its metric stops. A new alarm starts in that state, and so says nothing until it has had data. */
  silenceIsBad?: boolean;
  /** The sweep counts it every minute. If the sweep stops, the alarm keeps its state. */
  isStanding?: boolean;
}

const own = (name: string): Alarm['metric'] => [METRIC_NAMESPACE, name, 'service', STACK];

export const ALARMS: Alarm[] = [
  ...DEAD_LETTER_QUEUES.map((queue): Alarm => ({
    name: queue === 'stream-failures' ? 'StreamFailures' : 'DeadLetters',
    id: logicalId(queue, ''),
    meaning: `${queue} holds messages`,
    metric: ['AWS/SQS', 'ApproximateNumberOfMessagesVisible', 'QueueName', `${STACK}-${queue}`],
  })),
  {
    name: 'OverdueResources',
    meaning: 'steps are over five minutes late, or the sweep is not running',
    metric: own('OverdueResources'),
    periods: 3,
    breaching: 2,
    silenceIsBad: true,
  },
  {
    name: 'OverdueResources',
    id: 'SweepErrors',
    meaning: 'the sweep keeps failing',
    metric: ['AWS/Lambda', 'Errors', 'FunctionName', `${STACK}-sweep`],
    periods: 3,
    breaching: 3,
  },
  {
    name: 'StalledResources',
    meaning: 'a resource needs someone to act',
    metric: own('StalledResources'),
    isStanding: true,
  },
  {
    name: 'FailedResources',
    meaning: 'a resource is in phase Failed',
    metric: own('FailedResources'),
    isStanding: true,
  },
  { name: 'RejectedCommands', meaning: 'a command was rejected', metric: own('RejectedCommands') },
  {
    name: 'UnreachableClusters',
    meaning: 'a cluster has not answered for ten minutes',
    metric: own('UnreachableClusters'),
    periods: 3,
    breaching: 3,
  },
  {
    name: 'StreamLag',
    meaning: 'history and events are over five minutes behind',
    metric: ['AWS/Lambda', 'IteratorAge', 'FunctionName', `${STACK}-publish-transitions`],
    above: 300_000,
  },
];

export function monitoringResources(options: StackOptions): CfnResources {
  return {
    ...(options.alarms && alarmResources(options)),
    ...(options.dashboard && { Dashboard: dashboard(options) }),
  };
}

function alarmResources({ alarmEmail, kmsKeyArn }: StackOptions): CfnResources {
  const alarms = ALARMS.map(
    ({
      name,
      id = name,
      meaning,
      metric,
      above = 0,
      periods = 1,
      breaching = 1,
      silenceIsBad,
      isStanding,
    }): [string, CfnResource] => [
      `${id}Alarm`,
      {
        Type: 'AWS::CloudWatch::Alarm',
        Properties: {
          AlarmDescription: `Lullplane: ${meaning}. Runbook: docs/operating.md#${name.toLowerCase()}`,
          Namespace: metric[0],
          MetricName: metric[1],
          Dimensions: [{ Name: metric[2], Value: sub(metric[3]) }],
          Statistic: 'Maximum',
          Period: 300,
          EvaluationPeriods: periods,
          DatapointsToAlarm: breaching,
          Threshold: above,
          ComparisonOperator: 'GreaterThanThreshold',
          TreatMissingData: silenceIsBad ? 'missing' : isStanding ? 'ignore' : 'notBreaching',
          ...(silenceIsBad && { InsufficientDataActions: [{ Ref: 'AlarmTopic' }] }),
          AlarmActions: [{ Ref: 'AlarmTopic' }],
          OKActions: [{ Ref: 'AlarmTopic' }],
        },
      },
    ],
  );
  const topic = {
    TopicName: sub(`${STACK}-alarms`),
    // CloudWatch cannot publish to a topic under the AWS-managed key.
    ...(kmsKeyArn && { KmsMasterKeyId: kmsKeyArn }),
    ...(alarmEmail && { Subscription: [{ Protocol: 'email', Endpoint: alarmEmail }] }),
  };
  return { AlarmTopic: { Type: 'AWS::SNS::Topic', Properties: topic }, ...Object.fromEntries(alarms) };
}

function dashboard({ kinds }: StackOptions): CfnResource {
  const steps = kinds.flatMap((kind) => Object.keys(kind.steps));
  const chart = (title: string, stat: string, metrics: string[][]) => ({
    type: 'metric',
    width: 12,
    height: 6,
    properties: { title, stat, metrics, period: 300, region: '${AWS::Region}' },
  });
  const widgets = [
    chart(
      'Step duration, p95 (ms)',
      'p95',
      steps.map((step) => own(`Duration.${step}`)),
    ),
    chart(
      'Steps run',
      'SampleCount',
      steps.map((step) => own(`Duration.${step}`)),
    ),
    chart(
      'Oldest waiting message (s)',
      'Maximum',
      ['commands.fifo', ...steps].map((queue) => [
        'AWS/SQS',
        'ApproximateAgeOfOldestMessage',
        'QueueName',
        `${STACK}-${queue}`,
      ]),
    ),
    ...[...groupBy(ALARMS, ({ name }) => name)].map(([name, alarms]) =>
      chart(
        name,
        'Maximum',
        alarms.map(({ metric }) => metric),
      ),
    ),
  ];
  return {
    Type: 'AWS::CloudWatch::Dashboard',
    Properties: { DashboardName: sub(`${STACK}-\${AWS::Region}`), DashboardBody: sub(JSON.stringify({ widgets })) },
  };
}
