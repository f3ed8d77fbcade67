// Holds requests against the template's policies, with their conditions, in an offline IAM simulator.
import { DescribeTagsCommand, EC2Client } from '@aws-sdk/client-ec2';
import { runSimulation } from '@cloud-copilot/iam-simulate';
import { ACCOUNT_ID, REGION } from '../../infra/sandbox/aws/moto.ts';
import { resolve } from '../../infra/testing/aws-calls.ts';
import type { Call } from '../../infra/testing/index.ts';

export interface IamRequest {
  action: string;
  resource: string;
  context?: Record<string, string | string[]>;
  principal?: string;
}

export const arn = (service: string, resource: string) => `arn:aws:${service}:${REGION}:${ACCOUNT_ID}:${resource}`;

const texts = new WeakMap<object, string>();
const verdicts = new Map<string, Promise<boolean>>();

/** As CloudFormation hands it to IAM. */
function textOf(document: object): string {
  const substituted = (_key, value) => (value?.['Fn::Sub'] ? resolve(value) : value);
  if (!texts.has(document)) texts.set(document, JSON.stringify(document, substituted));
  return texts.get(document)!;
}

export const policyOf = ({ Properties }) => Properties.PolicyDocument ?? Properties.Policies[0].PolicyDocument;

export function allows(policies: object[], request: IamRequest, resourcePolicy?: object): Promise<boolean> {
  const { action, resource, context = {}, principal = `arn:aws:iam::${ACCOUNT_ID}:role/caller` } = request;
  const [identity, attached] = [policies.map(textOf), resourcePolicy && textOf(resourcePolicy)];
  // A key that no policy mentions changes no verdict, and would make every item's a new one.
  const mentioned = Object.entries(context).filter(([key]) =>
    [...identity, attached].some((text) => text?.includes(key)),
  );
  const simulate = async () => {
    const result = await runSimulation(
      {
        request: {
          principal,
          action,
          resource: { resource, accountId: ACCOUNT_ID },
          contextVariables: Object.fromEntries(mentioned),
        },
        identityPolicies: identity.map((text, index) => ({ name: `policy-${index}`, policy: JSON.parse(text) })),
        resourcePolicy: attached && JSON.parse(attached),
        serviceControlPolicies: [],
        resourceControlPolicies: [],
      },
      {},
    );
    if (result.resultType === 'error')
      throw new Error(`cannot simulate ${action} on ${resource}: ${JSON.stringify(result.errors)}`);
    return result.overallResult === 'Allowed';
  };
  const key = [action, resource, principal, JSON.stringify(mentioned), attached, ...identity].join('\n');
  if (!verdicts.has(key)) verdicts.set(key, simulate());
  return verdicts.get(key)!;
}

/** `context` is what the call itself does not say, such as `aws:userid` or its resource's tags. */
export async function allowsCall(policies: object[], call: Call, context = {}): Promise<boolean> {
  for (const request of requestsOf(call))
    if (!(await allows(policies, { ...request, context: { ...request.context, ...context } }))) return false;
  return true;
}

/** The harness's hook. The simulator is under the AGPL, so it stays out of what is published. */
export const roleAllows = async (role, call: Call, emulator) =>
  allowsCall([policyOf(role)], call, call.operation === 'CreateTags' ? await resourceTags(call, await emulator()) : {});

/** Those that the instance already has, as IAM's condition keys. */
async function resourceTags({ body }: Call, aws) {
  const ec2 = new EC2Client(aws);
  const Filters = [{ Name: 'resource-id', Values: [new URLSearchParams(body).get('ResourceId.1')!] }];
  const { Tags = [] } = await ec2.send(new DescribeTagsCommand({ Filters })).finally(() => ec2.destroy());
  return Object.fromEntries(Tags.map(({ Key, Value }) => [`aws:ResourceTag/${Key}`, Value]));
}

/** What IAM is asked about a call. */
function requestsOf({ service, operation, path, body }: Call): IamRequest[] {
  const action = `${service}:${operation.replace('SendMessageBatch', 'SendMessage')}`;
  const on = (resource: string, context?: IamRequest['context']) => ({ action, resource, context });
  const input = body.startsWith('{') ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body));
  const numbered = (pattern: RegExp) => Object.keys(input).flatMap((name) => (pattern.test(name) ? input[name] : []));
  const [, first, cluster, , group] = path.split('?')[0].split('/');
  switch (service) {
    case 'dynamodb':
      return tableRequests(input).map(([name, keys]) => on(arn(service, name), { 'dynamodb:LeadingKeys': keys }));
    case 'sqs':
      return [on(arn(service, input.QueueUrl.split('/').at(-1)))];
    case 'events':
      return input.Entries.map(({ EventBusName }) => on(arn(service, `event-bus/${EventBusName}`)));
    case 'secretsmanager':
      return [on(arn(service, `secret:${input.SecretId ?? input.Name}-AbCdEf`))];
    case 'sns':
      return [on(input.TopicArn)];
    case 'sts':
      return [on(input.RoleArn ?? '*')];
    case 's3':
      return [on(`arn:aws:s3:::${operation === 'GetObject' ? path.split('?')[0].slice(1) : first}`)];
    case 'eks':
      return [
        on(arn(service, group ? `nodegroup/${cluster}/${group}/id` : `cluster/${cluster}`)),
        ...(input.nodeRole ? [{ action: 'iam:PassRole', resource: input.nodeRole }] : []),
      ];
    case 'scheduler': {
      const query = new URLSearchParams(path.split('?')[1]);
      const name = path.split('?')[0].split('/')[2];
      const passed = { action: 'iam:PassRole', context: { 'iam:PassedToService': 'scheduler.amazonaws.com' } };
      return [
        on(name ? arn(service, `schedule/${input.GroupName ?? query.get('groupName') ?? 'default'}/${name}`) : '*'),
        ...(input.Target ? [{ ...passed, resource: input.Target.RoleArn }] : []),
      ];
    }
    case 'ec2': {
      const ids = numbered(/^ResourceId\.\d+$/);
      const context = { 'aws:TagKeys': numbered(/^Tag\.\d+\.Key$/) };
      return ids.length > 0 ? ids.map((id) => on(arn(service, `instance/${id}`), context)) : [on('*')];
    }
    default:
      return [on('*')];
  }
}

/** Each table or index, with the partition keys that are touched there. */
function tableRequests(input): [string, string[]][] {
  const keyOf = (entry) => (entry.PutRequest?.Item ?? entry.DeleteRequest?.Key ?? entry).pk.S;
  if (input.RequestItems)
    return Object.entries<any>(input.RequestItems).map(([name, part]) => [
      `table/${name}`,
      (part.Keys ?? part).map(keyOf),
    ]);
  const placeholder = /= (:\w+)/.exec(input.KeyConditionExpression ?? '')?.[1];
  const key = placeholder ? input.ExpressionAttributeValues[placeholder] : (input.Key ?? input.Item)?.pk;
  return [
    [`table/${input.TableName}${input.IndexName ? `/index/${input.IndexName}` : ''}`, key ? [key.S ?? key.N] : []],
  ];
}
