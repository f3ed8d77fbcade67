// Names that the template, the functions and the SDK must agree on.

export const ACTION_FUNCTION = 'run-action';
export const WATCH_FUNCTION = 'watch-clusters';
export const ENGINE_FUNCTIONS = ['intake', 'sweep', 'publish-transitions', ACTION_FUNCTION, WATCH_FUNCTION];
export const METRIC_NAMESPACE = 'Lullplane';

export const clusterSecretName = (stack: string, name: string): string => `${stack}/clusters/${name}`;

export interface StackOutputs {
  CommandQueueUrl: string;
  AdminQueueUrl: string;
  TableName: string;
  TableStreamArn: string;
  EventBusName: string;
  AccessRoleArn: string;
  SchedulerRoleArn: string;
  CommandDeadLetterQueueUrl: string;
  AdminDeadLetterQueueUrl: string;
  WorkDeadLetterQueueUrl: string;
  StreamFailureQueueUrl: string;
  /** Comma-separated. */
  Kinds: string;
}
