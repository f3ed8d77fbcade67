import * as z from 'zod';
import { check, formatProblem, unknownName } from '../../lib/api/problems.ts';
import { findKind, type KindDefinition } from '../../lib/kit/kind.ts';

const Flag = z.union([z.boolean(), z.stringbool()]);
const List = z.string().transform((text) =>
  text
    .split(',')
    .map((part) => part.trim())
    .filter(Boolean),
);

/** By name, as text. An empty one asks for the default. */
export type Parameters = Record<string, string>;

export const DEFAULTS: Parameters = {
  kinds: 'all',
  memoryMb: '256',
  logLevel: 'INFO',
  logRetentionDays: '30',
  alarms: 'true',
  dashboard: 'false',
  tracing: 'false',
  existingAccessRole: 'false',
};

const Schema = z
  .object({
    kinds: List,
    // The documented limits need 256.
    memoryMb: z.coerce.number().int().min(256).max(10_240),
    logLevel: z.enum(['DEBUG', 'INFO', 'WARN', 'ERROR']),
    logRetentionDays: z.coerce.number().int(),
    alarms: Flag,
    alarmEmail: z.email().optional(),
    dashboard: Flag,
    tracing: Flag,
    kmsKeyArn: z
      .string()
      .regex(
        /^arn:[^:]+:kms:[^:]+:\d{12}:key\//,
        'must be the key\'s own ARN, as IAM grants nothing on an alias; "aws kms describe-key" shows it',
      )
      .optional(),
    commandTopicArn: z
      .string()
      .regex(
        /^arn:[^:]+:sns:[^:]+:\d{12}:[\w-]+\.fifo$/,
        'must be the ARN of one FIFO topic, as no other kind can feed a FIFO queue',
      )
      .optional(),
    permissionsBoundary: z
      .string()
      .regex(/^arn:[^:]+:iam::(\d{12}|aws):policy\//, 'must be the ARN of a managed policy')
      .optional(),
    subnetIds: List.prefault(''),
    securityGroupIds: List.prefault(''),
    schedules: z.string().optional(),
    existingTableStreamArn: z
      .string()
      .regex(/^arn:.*:table\/[^/]+\/stream\//, "must be the ARN of the table's stream")
      .optional(),
    existingAccessRole: Flag,
  })
  .refine(
    ({ subnetIds, securityGroupIds }) => subnetIds.length > 0 === securityGroupIds.length > 0,
    'subnetIds and securityGroupIds go together',
  );

export const PARAMETER_NAMES = Object.keys(Schema.shape);

export type StackOptions = Omit<z.infer<typeof Schema>, 'kinds'> & {
  kinds: KindDefinition[];
  /** Earlier values of `kmsKeyArn`. SQS leaves a waiting message under the key that it was sent with. */
  formerKeys?: string[];
};

/** What the sections of serverless.yml's `params` and the `--param` flags name. The last counts. */
export function namedParameters(sections: (Record<string, unknown> | null)[], flags: string[] = []): Parameters {
  const fromFlags = flags.map((flag) => {
    const at = flag.indexOf('=');
    if (at < 0) throw new Error(`--param takes name=value, not "${flag}"; "name=" goes back to the default`);
    return [flag.slice(0, at), flag.slice(at + 1).trim()] as const;
  });
  const misspelt = fromFlags.find(([name]) => !PARAMETER_NAMES.includes(name));
  if (misspelt) throw new Error(unknownName('parameter', misspelt[0], PARAMETER_NAMES));
  const inFile = sections
    .flatMap((section) => Object.entries(section ?? {}))
    .flatMap(([name, value]) =>
      value !== null && PARAMETER_NAMES.includes(name) ? [[name, String(value as string)] as const] : [],
    );
  return Object.fromEntries([...inFile, ...fromFlags]);
}

export function stackOptions(known: readonly KindDefinition[], parameters: Record<string, unknown> = {}): StackOptions {
  const { value, problems } = check(Schema, { ...DEFAULTS, ...parameters });
  if (problems) throw new Error(`invalid stack parameters: ${problems.map(formatProblem).join('; ')}`);

  const chosen = value.kinds.flatMap((name) => {
    const found = name === 'all' ? known : findKind(known, name);
    if (!found)
      throw new Error(
        `invalid stack parameters: kinds: ${unknownName(
          'kind',
          name,
          known.map(({ kind }) => kind),
        )}`,
      );
    return found;
  });
  const needed = ['Cluster', ...(value.schedules ? ['Schedule'] : [])];
  return { ...value, kinds: known.filter((kind) => needed.includes(kind.kind) || chosen.includes(kind)) };
}
