import * as z from 'zod';
import { findKind, type KindDefinition } from '../../lib/api/kind.ts';
import { check, formatProblem, unknownName } from '../../lib/api/problems.ts';

const Flag = z.union([z.boolean(), z.stringbool()]);
const List = z.string().transform((text) =>
  text
    .split(',')
    .map((part) => part.trim())
    .filter(Boolean),
);

const Parameters = z
  .object({
    kinds: List.prefault('all'),
    logLevel: z.enum(['DEBUG', 'INFO', 'WARN', 'ERROR']).default('INFO'),
    logRetentionDays: z.coerce.number().int().default(30),
    alarms: Flag.default(true),
    alarmEmail: z.email().optional(),
    dashboard: Flag.default(false),
    tracing: Flag.default(false),
    kmsKeyArn: z.string().startsWith('arn:').optional(),
    subnetIds: List.prefault(''),
    securityGroupIds: List.prefault(''),
    schedules: z.string().optional(),
    existingTableStreamArn: z
      .string()
      .regex(/^arn:.*:table\/[^/]+\/stream\//, "must be the ARN of the table's stream")
      .optional(),
    existingAccessRole: Flag.default(false),
  })
  .refine(
    ({ subnetIds, securityGroupIds }) => subnetIds.length > 0 === securityGroupIds.length > 0,
    'subnetIds and securityGroupIds go together',
  );

export const PARAMETER_NAMES = Object.keys(Parameters.shape);

export type StackOptions = Omit<z.infer<typeof Parameters>, 'kinds'> & { kinds: KindDefinition[] };

export function stackOptions(known: readonly KindDefinition[], parameters: Record<string, unknown> = {}): StackOptions {
  const given = Object.entries(parameters).filter(([, value]) => value !== '' && value !== null);
  const { value, problems } = check(Parameters, Object.fromEntries(given));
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
  return { ...value, kinds: known.filter((kind) => kind.kind === 'Cluster' || chosen.includes(kind)) };
}
