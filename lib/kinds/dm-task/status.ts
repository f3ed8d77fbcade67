import * as z from 'zod';
import type { Resource } from '../../kit/index.ts';
import type { SourceSpec, TaskSpec } from './schema.ts';

const Restarts = z
  .array(z.object({ name: z.string(), uid: z.string() }))
  .describe('Worker pods that still hold the former settings.');
export type Restarts = z.infer<typeof Restarts>;

export const SourceStatus = z.object({
  sourceName: z.string().describe('Its name in DM, for dmctl.'),
  dmClusterName: z.string().describe('The DMCluster that it is registered with.'),
  worker: z.string().describe('The worker that reads it.'),
  tasks: z.array(z.string()).describe('The tasks that use it, by their names in DM.'),
  address: z.object({ host: z.string(), port: z.number(), gtid: z.boolean() }).describe('As DM has it.'),
  applied: z.string().describe("A hash of the settings that DM has, with the Secrets' versions; empty if unknown."),
  stopTasksSince: z.string().describe('Since when its tasks are asked to stop, so that it can be changed.'),
  restarts: Restarts,
});
export type SourceStatus = z.infer<typeof SourceStatus>;
export type DmSource = Resource<SourceSpec, SourceStatus>;

const Mark = z.object({ source: z.string(), position: z.string(), gtid: z.string().optional() });
export type Mark = z.infer<typeof Mark>;

const StartPosition = z.object({
  source: z.string(),
  binlogName: z.string().optional(),
  binlogPos: z.number().optional(),
  gtid: z.string().optional(),
  importUID: z.string().optional().describe('Of the Import whose dump it was read from.'),
});
export type StartPosition = z.infer<typeof StartPosition>;

const SourceState = z.object({
  name: z.string().describe('The DMSource.'),
  worker: z.string().optional(),
  stage: z.string().describe('Running, Paused, Finished and so on; Unknown while no worker answers.'),
  unit: z.string().optional().describe('Dump, Load or Sync.'),
  percent: z.number().optional().describe('Of Dump or Load.'),
  progress: z.string().optional().describe('The same in rows or bytes.'),
  lagSeconds: z.number().optional().describe('As DM reports it. It can be 0 while the task is behind.'),
  checkpoint: z.string().optional().describe('Up to where the target has the binlog; saved about every 30 seconds.'),
  sourcePosition: z.string().optional().describe('Where the binlog ends.'),
  synced: z.boolean().optional().describe('Those two are equal.'),
  blockedBy: z.string().optional().describe('A schema change that waits for other shards.'),
  error: z.string().optional(),
});
export type SourceState = z.infer<typeof SourceState>;

/** A DMSource as DM knows it. */
const Binding = z.object({ source: z.string(), sourceName: z.string(), gtid: z.boolean() });
export type Binding = z.infer<typeof Binding>;

/** Hashes of what DM has been sent. The first two are empty while a change may or may not have arrived. */
const Applied = z.object({
  settings: z.string(),
  credentials: z.string(),
  fixed: z.record(z.string(), z.string()),
  tables: z.array(z.string()),
});
export type Applied = z.infer<typeof Applied>;

export const TaskStatus = z.object({
  taskName: z.string().describe('Its name in DM, for dmctl.'),
  dmClusterName: z.string().describe('The DMCluster that runs it.'),
  startPositions: z.array(StartPosition).describe('Where in each binlog it starts.'),
  startTime: z.string().describe('When it was first told to start. From then on it is never created again.'),
  completionTime: z.string().describe('When a task of mode full finished.'),
  sources: z.array(SourceState).describe('How it is doing on each source.'),
  lagSeconds: z.number().describe("The largest of the sources' lags."),
  warnings: z.array(z.string()).describe("From DM's precheck."),
  cutoverMarks: z.array(Mark).describe('Where each binlog ended after writesStopped was set.'),
  markedGeneration: z.number(),
  bindings: z.array(Binding),
  applied: Applied,
  refusedEdit: z.object({ settings: z.string(), message: z.string() }),
  restarts: Restarts,
  told: z.object({ order: z.enum(['start', 'stop']), at: z.string() }).describe('No route of DM shows this.'),
  retries: z.number(),
  safeMode: z.object({ duration: z.string(), until: z.array(Mark) }),
  trouble: z.object({ since: z.string(), progress: z.string() }),
  missingSince: z.string(),
  removingSince: z.string(),
});
export type TaskStatus = z.infer<typeof TaskStatus>;
export type DmTask = Resource<TaskSpec, TaskStatus>;

/** A source that cannot be changed must not keep its tasks stopped for ever. */
export const STOP_TASKS_SECONDS = 300;
