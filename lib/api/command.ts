import * as z from 'zod';
import { DnsLabel, DnsSubdomain, LabelValue } from './kubernetes.ts';
import { check, type Checked, unknownName } from './problems.ts';
import { FLEET } from './resource.ts';
import { isRecord } from './values.ts';

export const CommandId = z
  .string()
  .regex(/^[!-~]{1,256}$/, 'must be 1 to 256 printable ASCII characters, without spaces');

const common = {
  id: CommandId.describe('Unique in the stack for 30 days. Repeating a command changes nothing.'),
  cluster: z
    .union([DnsSubdomain, z.literal(FLEET)])
    .optional()
    .describe('The registered Cluster; optional when the resource is that Cluster, and absent for a Rollout.'),
  ifGeneration: z.int().min(0).optional().describe('Refuse unless the resource is at this generation; 0 means absent.'),
};

const target = {
  ...common,
  kind: z.string(),
  namespace: DnsLabel.optional().describe('Defaults to "default" for kinds that have one.'),
  name: DnsSubdomain,
};

export const SetName = LabelValue.min(1);

const preview = z.boolean().optional().describe('Change nothing; answer with what would change.');

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

export const TimeZone = z
  .string()
  .refine((name) => name === 'UTC' || isTimeZone(name), 'must be a time zone, such as Europe/Berlin');

const ScheduledRun = z.strictObject({
  name: LabelValue.min(1).describe('Labels the runs of this schedule.'),
  time: z.iso.datetime({ offset: true }).describe('Fills {{date}}, {{yesterday}} and {{time}} in the manifest.'),
  timezone: TimeZone.default('UTC').describe('The zone of those dates and that time, such as Europe/Berlin.'),
  maxActive: z.int().min(1).default(1).describe('Refuse this run while so many earlier ones are unfinished.'),
  maxKept: z.int().min(1).default(100).describe('Refuse this run while so many earlier ones exist at all.'),
});
export type ScheduledRun = z.infer<typeof ScheduledRun>;

/** An item of the table, as an export has it. */
export const StoredItem = z
  .object({ pk: z.string().min(1).max(1000), sk: z.string().min(1).max(1000) })
  .catchall(z.union([z.string(), z.number(), z.boolean()]));

const action = <A extends string, S extends z.ZodRawShape>(name: A, shape: S) =>
  z.strictObject({ action: z.literal(name), ...shape });

export const Command = z.discriminatedUnion('action', [
  action('apply', {
    ...common,
    preview,
    manifest: z.record(z.string(), z.unknown()),
    schedule: ScheduledRun.optional(),
    set: SetName.nullable().optional().describe('The set that owns it from now on; null takes it out of its set.'),
  }),
  action('patch', {
    ...target,
    preview,
    patch: z.record(z.string(), z.unknown()).describe('A JSON merge patch.'),
    strategic: z.boolean().optional().describe('Merge lists item by item, where the kind says how to tell them apart.'),
  }),
  action('delete', {
    ...target,
    preview,
    set: SetName.optional().describe('Refuse unless this set owns it.'),
    orphan: z.boolean().optional().describe('Forget it, and leave its objects.'),
  }),
  action('rollback', {
    ...target,
    preview,
    toGeneration: z.int().min(1).optional().describe('By default the last other revision that was ever Ready.'),
  }),
  action('reconcile', target),
  action('pause', target),
  action('resume', target),
  action('request', {
    ...target,
    request: z.string().describe("One of the kind's own commands, such as run."),
    input: z.record(z.string(), z.unknown()).optional(),
  }),
  action('validate', { ...common, manifest: z.record(z.string(), z.unknown()) }),
  action('retry', {
    ...target,
    confirm: z.string().min(1).max(200).optional().describe('What a refused retry or a stalled resource asks for.'),
  }),
  action('logs', {
    ...target,
    pod: DnsSubdomain.optional().describe('May be left out when the resource has one pod.'),
    container: DnsLabel.optional(),
    tailLines: z.int().min(1).max(10_000).optional(),
    previous: z.boolean().optional(),
    cursor: z
      .union([z.literal(''), z.iso.datetime({ offset: true })])
      .optional()
      .describe('To follow a log: "" at first, and then the cursor of the last answer.'),
  }),
  action('objects', target),
  action('kill-pod', { ...target, pod: DnsSubdomain }),
  action('diagnose', target),
  action('restore', {
    ...target,
    uid: z.string(),
    stage: z.enum(['check', 'store', 'start']),
    items: z.array(StoredItem).optional().describe('From an export.'),
  }),
]);
export type Command = z.output<typeof Command>;
export type CommandInput = z.input<typeof Command>;

const ACTIONS = Command.options.map((option) => option.shape.action.value);

export function checkCommand(input: unknown): Checked<Command> {
  if (!isRecord(input)) return { problems: [{ path: '', message: 'a command must be a JSON object' }] };
  if (ACTIONS.some((name) => name === input.action)) return check(Command, input);
  const message =
    typeof input.action === 'string'
      ? unknownName('action', input.action, ACTIONS)
      : `must be one of ${ACTIONS.join(', ')}`;
  return { problems: [{ path: 'action', message }] };
}
