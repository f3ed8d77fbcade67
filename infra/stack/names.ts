// Names and ARNs, as `Fn::Sub` text. They follow from the stack's name, so few resources need refer to each other.
import type { StackOptions } from './options.ts';

export interface CfnResource {
  Type: string;
  Properties: Record<string, unknown>;
  Condition?: string;
  DeletionPolicy?: string;
  UpdateReplacePolicy?: string;
  DependsOn?: string[];
}
export type CfnResources = Record<string, CfnResource>;

export interface Template {
  Metadata?: { LullplaneParameters?: Record<string, string>; LullplaneFormerKeys?: string[] };
  Parameters?: Record<string, object>;
  Conditions?: Record<string, object>;
  Resources: CfnResources;
  Outputs: Record<string, { Value: unknown }>;
}

export const STACK = '${AWS::StackName}';
export const ACCOUNT = '${AWS::AccountId}';

export const sub = (text: string) => ({ 'Fn::Sub': text });
export const arnOf = (logicalId: string) => ({ 'Fn::GetAtt': [logicalId, 'Arn'] });

export const logicalId = (name: string, suffix: string): string =>
  name.replaceAll(/(?:^|[^a-zA-Z0-9]+)(\w)/g, (_, letter: string) => letter.toUpperCase()) + suffix;

export const arn = (service: string, resource: string): string =>
  `arn:\${AWS::Partition}:${service}:\${AWS::Region}:${ACCOUNT}:${resource}`;
export const iamArn = (resource: string): string => `arn:\${AWS::Partition}:iam::${ACCOUNT}:${resource}`;
export const queueArn = (name: string): string => arn('sqs', `${STACK}-${name}`);

export const tableName = ({ existingTableStreamArn }: StackOptions): string =>
  existingTableStreamArn?.split('/')[1] ?? STACK;
export const tableArn = (options: StackOptions): string => arn('dynamodb', `table/${tableName(options)}`);
export const tableStreamArn = ({ existingTableStreamArn }: StackOptions) =>
  existingTableStreamArn ?? { 'Fn::GetAtt': ['Table', 'StreamArn'] };

/** IAM names are global, so the region is part of these. */
export const ACCESS_ROLE_NAME = `${STACK}-\${AWS::Region}-access`;
export const ACCESS_ROLE_ARN = iamArn(`role/${ACCESS_ROLE_NAME}`);
export const STEP_ROLE_PATH = `/${STACK}/\${AWS::Region}/steps/`;

export const RETAINED = { DeletionPolicy: 'Retain', UpdateReplacePolicy: 'Retain' };

/** EventBridge Scheduler replaces this in a target's input. */
export const SCHEDULED_TIME = '<aws.scheduler.scheduled-time>';
