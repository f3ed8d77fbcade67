import { messageOf, type Resource, TimeZone, z } from '../../kit/index.ts';
import { parseExpression } from './expression.ts';

const ExpressionText = z
  .string()
  .max(256, { abort: true })
  .superRefine((text, context) => {
    try {
      parseExpression(text);
    } catch (error) {
      context.addIssue({ code: 'custom', message: messageOf(error) });
    }
  });

export const Spec = z.strictObject({
  expression: ExpressionText.describe('cron(…), rate(…) or at(…), as EventBridge Scheduler takes them.'),
  timezone: TimeZone.default('UTC').describe('The zone of the expression and of the placeholders.'),
  manifest: z.record(z.string(), z.unknown()).describe("What each run applies, in the Schedule's namespace."),
  maxActive: z.int().min(1).max(100).default(1).describe('How many runs may be unfinished at once.'),
  onOverlap: z
    .enum(['Wait', 'Skip'])
    .default('Wait')
    .describe('What becomes of a run that is due while so many are unfinished.'),
  maxKept: z.int().min(1).default(100).describe('How many completed runs are kept; the oldest are deleted.'),
});
export type Spec = z.output<typeof Spec>;

const Time = z.union([
  z.iso.datetime({ offset: true, local: true }),
  z.iso.datetime({ offset: true, precision: -1 }),
  z.iso.date(),
]);

export const RunRequest = z.strictObject({
  time: z
    .string()
    .refine((text) => Time.safeParse(text).success, 'must be like 2030-03-01 or 2030-03-01T02:30')
    .optional()
    .describe("The time to run for; now by default. A date alone is that day's first scheduled time."),
  again: z.boolean().optional().describe('Run for a time that has been run already.'),
});
export type RunRequest = z.output<typeof RunRequest>;

const Run = z.object({
  time: z.string().describe('The time that it is for.'),
  kind: z.string(),
  name: z.string(),
});
export type Run = z.output<typeof Run>;

const RunState = z.enum(['Active', 'Completed', 'Failed', 'Deleted']);
export type RunState = z.output<typeof RunState>;

/** A run that has yet to start. */
const Turn = z.object({
  time: z.string(),
  /** The number of the request, if someone asked for it. */
  request: z.number().optional(),
  again: z.boolean().optional(),
  /** A rejected command's id is spent. */
  rejections: z.number().optional(),
  /** Stored before the run is applied, so that it is found again whatever becomes of the spec. */
  intended: Run.optional(),
});
export type Turn = z.output<typeof Turn>;

export const Status = z.object({
  nextRunTime: z.string().describe('Absent once the expression names no more times.'),
  waiting: z.number().describe('Runs that are due, and wait their turn.'),
  active: z.array(Run).describe('The unfinished runs.'),
  lastRun: Run.extend({ state: RunState }).describe('The run that was started last.'),
  lastSuccess: Run.describe('The completed run for the latest time.'),
  /** What `nextRunTime` follows from. */
  timing: Spec.pick({ expression: true, timezone: true }),
  queue: z.array(Turn),
  /** The times of the latest completed runs, which outlast those runs. */
  completed: z.array(z.string()),
  /** More old runs are to be deleted than one step could. */
  hasSurplus: z.boolean(),
});
export type Status = Partial<z.output<typeof Status>>;

export type Schedule = Resource<Spec, z.output<typeof Status>>;
