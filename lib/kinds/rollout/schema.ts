import { DnsLabel, DnsSubdomain, LabelSelector, type Resource, z } from '../../kit/index.ts';

const Amount = (least: number) =>
  z.union(
    [z.int().min(least), z.string().regex(/^(100|[1-9]?\d)%$/, 'must be a number, or a percentage such as 25%')],
    'must be a number, or a percentage such as 25%',
  );

const Stage = z.strictObject({
  name: DnsLabel.describe('Unique among the stages.'),
  clusterSelector: LabelSelector.describe("Selects by the Clusters' labels; `{}` selects all that are left."),
  maxConcurrent: Amount(1).default('100%').describe('How many clusters are updated at once; at least one.'),
  maxFailed: Amount(0).default(0).describe('How many clusters may fail. A percentage is rounded down.'),
  bakeSeconds: z.int().min(0).default(0).describe('How long the whole stage must be Ready before the next begins.'),
  approval: z.boolean().default(false).describe('Wait for `lullplane approve` before the stage begins.'),
  optional: z.boolean().default(false).describe('Go on if the stage selects no cluster.'),
});
export type Stage = z.output<typeof Stage>;

const Override = z.strictObject({
  clusterSelector: LabelSelector.describe('The clusters that it is for.'),
  kind: z.string().describe("The resource's kind."),
  name: z.string().describe("The resource's name, as `resources` has it."),
  namespace: z.string().optional().describe('Needed only where two resources share the kind and the name.'),
  patch: z.record(z.string(), z.unknown()).describe('Merged into the manifest; services merge by their names.'),
});
export type Override = z.output<typeof Override>;

export const Spec = z.strictObject({
  resources: z
    .array(z.record(z.string(), z.unknown()))
    .min(1)
    .max(50)
    .describe('Manifests. In each cluster, one is Ready before the next is sent.'),
  stages: z.array(Stage).min(1).max(50).describe('A cluster belongs to the first that selects it.'),
  overrides: z.array(Override).default([]).describe('Changes to a resource in some clusters, applied in order.'),
  onFailure: z.enum(['Halt', 'Rollback']).default('Halt').describe('What happens when a stage exceeds `maxFailed`.'),
  progressDeadlineSeconds: z.int().min(10).default(1800).describe('How long each cluster may take.'),
  onDeselect: z
    .enum(['Keep', 'Delete'])
    .default('Keep')
    .describe('What becomes of the resources in a cluster that no stage selects any more.'),
});
export type Spec = z.output<typeof Spec>;

export const ApproveRequest = z.strictObject({
  stage: z.string().optional().describe('By default, what waits for approval now.'),
});
export const SkipRequest = z.strictObject({
  cluster: DnsSubdomain,
  undo: z.boolean().optional().describe('Take the skip back.'),
});

/** One release's way through the stages, or the way back from it. Times are epoch milliseconds. */
const Run = z.object({
  /** The spec's. */
  release: z.string(),
  /** What the clusters are to get: that, or an earlier one after an automatic rollback. */
  target: z.string(),
  /** Grows with each run and retry. A failure stands for one round. */
  round: z.number(),
  retries: z.number(),
  retriedAt: z.number().optional(),
  back: z.enum(['going', 'done']).optional(),
  /** Why it was rolled back automatically. */
  cause: z.string().optional(),
  /** The last cluster, by name, whose resources were found valid; true once all are. */
  checked: z.union([z.string(), z.literal(true)]),
  /** What the check found instead. */
  invalid: z.string().optional(),
  passed: z.array(z.string()),
  approved: z.array(z.string()),
  skips: z.array(z.object({ cluster: z.string(), wasDown: z.boolean() })),
  /** The clock of a bake stands still while the stage is not Ready. */
  bake: z
    .object({ stage: z.string(), ms: z.number(), since: z.number().optional(), endedAt: z.number().optional() })
    .optional(),
});
export type Run = z.output<typeof Run>;

const Holdup = z.object({
  cluster: z.string(),
  stage: z.string().optional(),
  state: z.string(),
  resource: z.string().optional(),
  reason: z.string(),
  message: z.string(),
});
export type Holdup = z.output<typeof Holdup>;

const StageStatus = z.object({
  name: z.string(),
  phase: z.string(),
  total: z.number().describe('The clusters that it selects.'),
  updated: z.number().describe('Those that the release has reached.'),
  ready: z.number(),
  failed: z.number(),
  skipped: z.number(),
  bakesUntil: z.string().optional(),
});
export type StageStatus = z.output<typeof StageStatus>;

export const Status = z.object({
  release: z.string().describe('A hash of `resources` and `overrides`.'),
  stages: z.array(StageStatus),
  heldUpBy: z
    .array(Holdup)
    .describe("The first ten clusters that are failed or unready, with their resource's own reason."),
  skipped: z.array(z.string()).describe('The clusters that this release goes on without.'),
  deselected: z
    .object({ count: z.number(), clusters: z.array(z.string()) })
    .describe('Clusters that no stage selects, and that still have resources; the first twenty are named.'),
  run: Run,
  /** By stage, the last release that it completed. */
  completed: z.record(z.string(), z.string()),
  /** The latest releases that passed every stage, oldest first. */
  proven: z.array(z.object({ release: z.string(), stages: z.array(z.string()) })),
  /** What an approval without a stage would be for. */
  awaiting: z.object({ stage: z.string().optional(), removal: z.string().optional() }),
  /** The stored roster's id, and a `Mark` for each of its clusters, so that a step reads only those with news. */
  roster: z.string(),
  marks: z.string(),
  /** The generation that the roster was drawn up for. */
  rosterAt: z.number(),
});
export type Status = Partial<z.output<typeof Status>>;

export type Rollout = Resource<Spec, z.output<typeof Status>>;
