// Creates the packaged template in the emulator, and works out from it what the Lambda host must run.
import { CloudFormationClient, CreateStackCommand } from '@aws-sdk/client-cloudformation';
import type { StackOutputs } from '../../../lib/api/stack.ts';
import { isRecord } from '../../../lib/api/values.ts';
import { type AwsSettings, findStack } from '../../../lib/client/stack.ts';
import type { CfnResource, CfnResources, Template } from '../../stack/names.ts';

export interface HostPlan {
  functions: Record<
    string,
    {
      Handler: string;
      Timeout: number;
      MemorySize: number;
      FunctionName: string;
      Environment: { Variables: Record<string, string> };
    }
  >;
  mappings: {
    FunctionName: string;
    EventSourceArn: string;
    BatchSize: number;
    FilterCriteria?: { Filters: { Pattern: string }[] };
  }[];
  schedules: {
    ScheduleExpression: string;
    ScheduleExpressionTimezone?: string;
    /** `Arn` is a queue's, or a key of `functions`. */
    Target: { Arn: string; Input?: string; SqsParameters?: { MessageGroupId: string } };
  }[];
}

/** The host plays these. Left in, Lambda would make the emulator look for Docker. */
const HOSTED = /^AWS::(Lambda|Scheduler)::/;
const UNUSED = /^AWS::(Logs|CloudWatch|S3)::/;

export async function provision(
  template: Template,
  stack: string,
  aws: AwsSettings,
): Promise<{ outputs: StackOutputs; plan: HostPlan }> {
  const entries = Object.entries(template.Resources);
  const hosted = Object.fromEntries(entries.filter(([, { Type }]) => HOSTED.test(Type)));

  // The emulator resolves the hosted resources' references, as extra outputs.
  const outputNames = new Map<string, string>();
  mapReferences(hosted, (reference) => {
    const text = JSON.stringify(reference);
    if (!hostedTarget(reference, hosted) && !outputNames.has(text)) outputNames.set(text, `Host${outputNames.size}`);
    return reference;
  });
  const { ServerlessDeploymentBucketName: _bucket, ...ownOutputs } = template.Outputs;
  const emulated = {
    Parameters: template.Parameters,
    Conditions: template.Conditions,
    Resources: Object.fromEntries(entries.filter(([, { Type }]) => !HOSTED.test(Type) && !UNUSED.test(Type))),
    Outputs: {
      ...Object.fromEntries(Object.entries(ownOutputs).map(([name, { Value }]) => [name, { Value }])),
      ...Object.fromEntries([...outputNames].map(([text, name]) => [name, { Value: JSON.parse(text) as unknown }])),
    },
  };
  await new CloudFormationClient(aws).send(
    new CreateStackCommand({
      StackName: stack,
      TemplateBody: JSON.stringify(emulated),
      Capabilities: ['CAPABILITY_NAMED_IAM'],
    }),
  );
  const outputs = await findStack(stack, aws);

  const resolved = mapReferences(
    hosted,
    (reference) =>
      hostedTarget(reference, hosted) ?? Reflect.get(outputs, outputNames.get(JSON.stringify(reference)) ?? ''),
  ) as CfnResources;
  const ofType = (type: string) =>
    Object.entries(resolved).flatMap(([id, { Type, Properties }]) =>
      Type === type ? [[id, Properties] as const] : [],
    );
  const plan = {
    functions: Object.fromEntries(ofType('AWS::Lambda::Function')),
    mappings: ofType('AWS::Lambda::EventSourceMapping').map(([, properties]) => properties),
    schedules: ofType('AWS::Scheduler::Schedule').map(([, properties]) => properties),
  };
  return { outputs, plan: plan as HostPlan };
}

function hostedTarget(reference: Record<string, unknown>, hosted: Record<string, CfnResource>): string | undefined {
  const [id] = [reference.Ref ?? reference['Fn::GetAtt']].flat();
  return typeof id === 'string' && id in hosted ? id : undefined;
}

function mapReferences(value: unknown, replace: (reference: Record<string, unknown>) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => mapReferences(item, replace));
  if (!isRecord(value)) return value;
  if (Object.keys(value).some((key) => key === 'Ref' || key.startsWith('Fn::'))) return replace(value);
  // The host has the code already, and no use for roles.
  const needed = Object.entries(value).filter(([key]) => key !== 'Code' && key !== 'Role' && key !== 'RoleArn');
  return Object.fromEntries(needed.map(([key, inner]) => [key, mapReferences(inner, replace)]));
}
