import type { StackOutputs } from '../api/stack.ts';
import { messageOf } from '../api/values.ts';
import { type AwsCredentials, awsDefaults } from '../cloud/aws.ts';
import { Table } from '../store/table.ts';
import { LullplaneError } from './errors.ts';

/** Passed to every AWS client; the SDK's usual settings apply to whatever is left out. */
export interface AwsSettings {
  region?: string;
  endpoint?: string;
  credentials?: AwsCredentials | (() => Promise<AwsCredentials>);
}

export async function findStack(stack: string, aws: AwsSettings): Promise<StackOutputs> {
  const { CloudFormationClient, DescribeStacksCommand } = await import('@aws-sdk/client-cloudformation');
  const { Stacks } = await new CloudFormationClient(aws)
    .send(new DescribeStacksCommand({ StackName: stack }))
    .catch((error: unknown) => {
      const cause = messageOf(error) || String((error as { code?: string }).code);
      throw new LullplaneError(
        `cannot find the stack "${stack}": ${cause}. Check its name, and your AWS region and credentials`,
      );
    });
  const outputs: Partial<StackOutputs> = Object.fromEntries(
    (Stacks?.[0]?.Outputs ?? []).map(({ OutputKey = '', OutputValue }) => [OutputKey, OutputValue]),
  );
  if (!outputs.CommandQueueUrl)
    throw new LullplaneError(`"${stack}" is not a Lullplane stack, or is still being created`);
  return outputs as StackOutputs;
}

export const tableOf = ({ TableName }: StackOutputs, aws: AwsSettings): Table =>
  new Table(TableName, { ...awsDefaults, ...aws });
