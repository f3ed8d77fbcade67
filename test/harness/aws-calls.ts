// Names AWS calls as IAM does, and holds them against a function's role.
import { ACCOUNT_ID, REGION } from '../../infra/sandbox/aws/moto.ts';
import { STACK } from '../../infra/sandbox/sandbox.ts';
import { matchesAny } from '../../lib/cluster/patterns.ts';
import type { Call } from './gateway.ts';

const REST_OPERATIONS: [service: string, request: RegExp, operation: string][] = [
  ['eks', /^GET \/clusters\/[^/]+$/, 'DescribeCluster'],
  ['eks', /^GET .*\/node-groups$/, 'ListNodegroups'],
  ['eks', /^POST .*\/node-groups$/, 'CreateNodegroup'],
  ['eks', /^GET .*\/node-groups\/[^/]+$/, 'DescribeNodegroup'],
  ['eks', /^DELETE .*\/node-groups\/[^/]+$/, 'DeleteNodegroup'],
  ['s3', /^(GET|HEAD) \/[^/]+\/?$/, 'ListBucket'],
  ['s3', /^(GET|HEAD) /, 'GetObject'],
];

export function describeAwsCall({ method, path, headers, body }) {
  if (path.startsWith('/google/'))
    return { service: 'google', operation: method, writes: method !== 'GET' && !/token/i.test(path) };
  const [, accessKey, service = 'unsigned'] =
    /Credential=([^/]+)\/\d+\/[^/]+\/([^/]+)\//.exec(headers.authorization ?? '') ?? [];
  const request = `${method} ${path.split('?')[0]}`;
  const operation =
    headers['x-amz-target']?.split('.').at(-1) ??
    /(?:^|&)Action=(\w+)/.exec(body)?.[1] ??
    REST_OPERATIONS.find(([name, pattern]) => name === service && pattern.test(request))?.[2] ??
    request;
  return { service, operation, accessKey, writes: !/^(Get|BatchGet|Query|Describe|List|AssumeRole)/.test(operation) };
}

const PSEUDO_PARAMETERS = {
  StackName: STACK,
  Region: REGION,
  AccountId: ACCOUNT_ID,
  Partition: 'aws',
  URLSuffix: 'amazonaws.com',
};

export const resolve = (value): string =>
  (value['Fn::Sub'] ?? (value.Ref ? STACK : value)).replaceAll(
    /\$\{AWS::(\w+)\}/g,
    (_, name) => PSEUDO_PARAMETERS[name],
  );

/** The ARNs that a call touches; nothing where the harness holds only the action against the role. */
function resourcesOf({ service, body }: Call): string[] | undefined {
  const arn = (resource) => `arn:aws:${service}:${REGION}:${ACCOUNT_ID}:${resource}`;
  if (service === 'sts') return [new URLSearchParams(body).get('RoleArn') ?? '*'];
  if (!body.startsWith('{')) return undefined;
  const input = JSON.parse(body);
  if (service === 'sqs') return [arn(input.QueueUrl.split('/').at(-1))];
  if (service === 'events') return input.Entries.map(({ EventBusName }) => arn(`event-bus/${EventBusName}`));
  if (service === 'secretsmanager') return [arn(`secret:${input.SecretId}-AbCdEf`)];
  if (service !== 'dynamodb') return undefined;
  return Object.keys(input.RequestItems ?? { [input.TableName]: 1 }).map((name) =>
    arn(`table/${name}${input.IndexName ? `/index/${input.IndexName}` : ''}`),
  );
}

/** `role` is an AWS::IAM::Role of the template. */
export function roleAllows(role, call: Call): boolean {
  const action = `${call.service}:${call.operation.replace('SendMessageBatch', 'SendMessage')}`;
  const patterns = role.Properties.Policies[0].PolicyDocument.Statement.filter(({ Action }) =>
    matchesAny(Action, action),
  ).flatMap(({ Resource }) => Resource.map(resolve));
  return patterns.length > 0 && (resourcesOf(call) ?? []).every((resource) => matchesAny(patterns, resource));
}
