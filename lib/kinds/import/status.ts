import * as z from 'zod';
import type { ClusterView, Resource } from '../../kit/index.ts';
import type { Settings, Spec } from './schema.ts';

const Account = z.object({
  tables: z.number().describe('Tables to import into, after the filter and the routes.'),
  views: z.number(),
  files: z.number().describe('Their data files.'),
  bytes: z.number().describe('The size of those files.'),
  expandedBytes: z.number().describe('A guess at their size without compression.'),
  definitionFiles: z.number().describe('Files that define databases, tables and views.'),
  filteredFiles: z.number().describe('Files that the filter excludes.'),
  filtered: z.array(z.string()).describe('The first 5.'),
  excludedFiles: z.number().describe('Files that source.exclude or source.files leave out.'),
  excluded: z.array(z.string()).describe('The first 5.'),
  ignoredCount: z.number().describe('All other files.'),
  ignoredDataCount: z.number().describe('Those of them that may hold rows, and so stop the import.'),
  ignored: z.array(z.string()).describe('The first 20, those that may hold rows first.'),
  problems: z
    .array(z.object({ path: z.string(), reason: z.string(), problem: z.string() }))
    .describe('The first 20 files that stop the import, each with its remedy.'),
  layouts: z.array(z.string()).describe('Layouts that were recognised, and that Lightning is given rules for.'),
  notImported: z.array(z.string()).describe('What the dump defines but Lightning does not create, such as triggers.'),
  withoutMetadata: z.string().optional().describe("A folder of Dumpling's that lacks the file which it writes last."),
  region: z.string().optional().describe("The S3 bucket's region."),
});
export type Account = z.output<typeof Account>;

/** An Import that was checked by release 0.1.0 lacks these. */
const Precheck = Account.partial({
  views: true,
  definitionFiles: true,
  filtered: true,
  excludedFiles: true,
  excluded: true,
  problems: true,
  layouts: true,
  notImported: true,
});
export type Precheck = z.output<typeof Precheck>;

/** What the rest of a listing is judged by. */
const Clues = z.object({
  /** The rules that Lightning needs, and the layouts that a table's own definition has overruled. */
  rules: z.array(z.number()),
  bypassed: z.array(z.number()),
  /** The last file that a rule recognised. */
  previous: z.string().optional(),
  /** The last folders that had a `metadata` and a `_SUCCESS`, and the first exported file without the latter. */
  metadata: z.string().optional(),
  marker: z.string().optional(),
  unmarked: z.string().optional(),
});
export type Clues = z.output<typeof Clues>;

const named = { name: z.string(), clusterName: z.string(), machineType: z.string(), diskGiB: z.number() };
const NodePlace = z.discriminatedUnion('cloud', [
  z.object({
    cloud: z.literal('eks'),
    ...named,
    region: z.string().optional(),
    nodeRole: z.string(),
    subnet: z.string(),
    amiType: z.string().optional(),
  }),
  z.object({
    cloud: z.literal('gke'),
    ...named,
    project: z.string(),
    location: z.string(),
    zone: z.string(),
    serviceAccount: z.string().optional(),
  }),
]);
export type NodePlace = z.output<typeof NodePlace>;

const Plan = z.object({
  image: z.string(),
  version: z.string().describe('The version for which the configuration is written.'),
  backend: z.enum(['local', 'tidb']),
  storage: z.string().describe("The sort volume's size."),
  sortVolume: z.enum(['claim', 'emptyDir']),
  clusterTlsSecret: z.string().optional(),
  sqlTlsSecret: z.string().optional(),
  nodeGroup: NodePlace.optional(),
});
export type Plan = z.output<typeof Plan>;

const Progress = z.object({
  tablesTotal: z.number(),
  tablesDone: z.number(),
  tablesFailed: z.number().optional(),
  totalBytes: z.number(),
  writtenBytes: z.number(),
  percent: z.number().describe('0 to 100, and 100 only once the import is complete.'),
  bytesPerSecond: z.number().optional(),
  secondsLeft: z.number().optional().describe('Until everything is written; checksums follow.'),
  lastMoveTime: z.string().describe('When anything last changed.'),
  fingerprint: z.string().describe('A hash of what was seen then.'),
});
export type Progress = z.output<typeof Progress>;

const TableStatus = z.object({
  name: z.string(),
  step: z.string().describe("pending, writing, failed, or the name of Lightning's checkpoint status."),
  totalBytes: z.number(),
  percent: z.number(),
  message: z.string().optional(),
});
export type TableStatus = z.output<typeof TableStatus>;

const Outcome = z.object({
  phase: z.enum(['Completed', 'Failed', 'Cancelled']),
  reason: z.string(),
  cause: z.string(),
});
export type Outcome = z.output<typeof Outcome>;

export const Status = z.object({
  message: z.string().describe('What is happening, or why it ended and what a retry would do.'),
  retries: z.number().describe('How many retry commands have been taken up.'),
  listing: z
    .object({ round: z.number(), token: z.string(), sofar: Account, clues: Clues.optional() })
    .describe('Where the listing of a large source goes on.'),
  sourceWait: z.object({ since: z.string(), hash: z.string(), sameSince: z.string() }),
  precheck: Precheck.describe('What the source holds.'),
  queuePosition: z.number().describe('Its place among the imports that wait for the same thing; 1 is next.'),
  /** Those of `spec.after` that were seen completed. */
  afterMet: z.array(z.string()),
  /** It waits for room under `maxConcurrent`. */
  needsNode: z.boolean(),
  waiting: z.object({ for: z.string(), since: z.string() }).describe('The bounded wait that is under way.'),
  held: z
    .object({
      by: z.string().describe('The import that wrote to them.'),
      count: z.number(),
      tables: z.array(z.string()).describe('The first 50.'),
      backend: z.enum(['local', 'tidb']).describe("This import's."),
    })
    .describe('Half-filled tables for which this import waits.'),
  wakeRequested: z.boolean().describe('The suspended database was asked to wake.'),
  plan: Plan.describe("This attempt's choices, fixed before anything is created."),
  resourcesCreatedAt: z.string().describe("When Lightning's objects were all there."),
  submission: z
    .object({ podUid: z.string(), intendedAt: z.string() })
    .describe('Stored before the task is sent to Lightning.'),
  isTaskCreated: z.boolean().describe('Lightning has the task.'),
  taskId: z.string().describe("Lightning's id for it."),
  startTime: z.string().describe('When Lightning took the task.'),
  cancelRequestedAt: z.string().describe('Stored before the task is cancelled.'),
  progress: Progress.describe('Over all tables.'),
  tables: z.array(TableStatus).describe('At most 50: failed tables first, then running ones.'),
  outcome: Outcome.describe('How it ended.'),
  completionTime: z.string().describe('When it ended.'),
  unfinished: z
    .object({
      of: z.number().describe('All tables.'),
      count: z.number(),
      toEmptyCount: z.number().describe('Unfinished tables that may hold imported rows.'),
      toEmpty: z.array(z.string()).describe('The first 50 of those; describe lists all.'),
    })
    .describe('What a retry has left to do.'),
  earlierBackend: z.enum(['local', 'tidb']).describe('That of the attempt before this one.'),
  changedBy: z
    .object({ name: z.string(), notice: z.string() })
    .describe('The import that has since emptied or written to unfinished tables.'),
  checkpoint: Plan.pick({ image: true, version: true, backend: true, storage: true })
    .extend({ keptUntil: z.string(), resumable: z.boolean() })
    .describe('The volume that a failed attempt left.'),
  podGone: z.boolean().describe('Lightning has stopped, so the next import into the database may start.'),
  resourcesReleased: z.boolean().describe('Nothing is left but, after a failure, the checkpoint volume.'),
});
export type Status = Partial<z.output<typeof Status>>;

export type Import = Resource<Spec, z.output<typeof Status>>;
export type ImportCluster = ClusterView<Settings>;

export const isRetryDue = ({ metadata, status }: Import): boolean => (metadata.retries ?? 0) > (status.retries ?? 0);
