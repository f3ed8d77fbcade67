// Names AWS calls as IAM does.
import { ACCOUNT_ID, REGION } from '../sandbox/aws/moto.ts';
import type { Call } from '../sandbox/cluster/stand-in.ts';
import { STACK } from '../sandbox/sandbox.ts';

export type Request = Pick<Call, 'method' | 'path' | 'headers' | 'body'>;
export type Description = Omit<Call, keyof Request>;

const REST_OPERATIONS: [service: string, request: RegExp, operation: string][] = [
  ['eks', /^GET \/clusters\/[^/]+$/, 'DescribeCluster'],
  ['eks', /^GET .*\/node-groups$/, 'ListNodegroups'],
  ['eks', /^POST .*\/node-groups$/, 'CreateNodegroup'],
  ['eks', /^GET .*\/node-groups\/[^/]+$/, 'DescribeNodegroup'],
  ['eks', /^DELETE .*\/node-groups\/[^/]+$/, 'DeleteNodegroup'],
  ['s3', /^(GET|HEAD) \/[^/]+\/?$/, 'ListBucket'],
  ['s3', /^(GET|HEAD) /, 'GetObject'],
  ['scheduler', /^GET \/schedules$/, 'ListSchedules'],
  ['scheduler', /^GET \/schedules\//, 'GetSchedule'],
  ['scheduler', /^POST \/schedules\//, 'CreateSchedule'],
  ['scheduler', /^PUT \/schedules\//, 'UpdateSchedule'],
  ['scheduler', /^DELETE \/schedules\//, 'DeleteSchedule'],
];

export function describeAwsCall({ method, path, headers, body }: Request): Description {
  if (path.startsWith('/google/'))
    return { service: 'google', operation: method, writes: method !== 'GET' && !/token/i.test(path) };
  const [, accessKey, service = 'unsigned'] =
    /Credential=([^/]+)\/\d+\/[^/]+\/([^/]+)\//.exec(headers.authorization ?? '') ?? [];
  const request = `${method} ${path.split('?')[0]}`;
  const operation =
    headers['x-amz-target']?.toString().split('.').at(-1) ??
    /(?:^|&)Action=(\w+)/.exec(body)?.[1] ??
    REST_OPERATIONS.find(([name, pattern]) => name === service && pattern.test(request))?.[2] ??
    request;
  return { service, operation, accessKey, writes: !/^(Get|BatchGet|Query|Describe|List|AssumeRole)/.test(operation) };
}

const PSEUDO_PARAMETERS: Record<string, string> = {
  StackName: STACK,
  Region: REGION,
  AccountId: ACCOUNT_ID,
  Partition: 'aws',
  URLSuffix: 'amazonaws.com',
};

/** As CloudFormation would. Only the table is named by `Ref`, and it has the stack's name. */
export const resolve = (value: string | { 'Fn::Sub'?: string; Ref?: string }): string =>
  (typeof value === 'string' ? value : (value['Fn::Sub'] ?? STACK)).replaceAll(
    /\$\{AWS::(\w+)\}/g,
    (whole, name: string) => PSEUDO_PARAMETERS[name] ?? whole,
  );
