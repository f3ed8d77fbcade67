// The `answer` of an Answered outcome, by action.
import * as z from 'zod';

export const FieldChange = z.object({ path: z.string(), from: z.unknown().optional(), to: z.unknown().optional() });
export type FieldChange = z.infer<typeof FieldChange>;

export const Change = z.object({
  action: z.enum(['create', 'change', 'delete', 'keep', 'conflict']),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  clusters: z.array(z.string()).optional().describe('Of a resource that spans clusters: where this would happen.'),
  fields: z.array(FieldChange).optional(),
  note: z.string().optional(),
});
export type Change = z.infer<typeof Change>;

export const PreviewAnswer = z.object({
  resource: Change.optional().describe('What would happen to the stored resource; absent if nothing.'),
  objects: z.array(Change).describe('What would happen in the cluster.'),
});
export type PreviewAnswer = z.infer<typeof PreviewAnswer>;

export const LogsAnswer = z.object({
  pod: z.string(),
  log: z.string(),
  cursor: z.string().optional().describe('Where to go on, if the command had a cursor and more may follow.'),
});
export type LogsAnswer = z.infer<typeof LogsAnswer>;

export const ObjectSummary = z.object({
  uid: z.string(),
  parent: z.string().optional().describe('The uid of the listed object that made it.'),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  state: z.enum(['ready', 'waiting', 'failing']).optional().describe('Absent for a type that tells none.'),
  note: z.string().optional(),
  containers: z.array(z.string()).optional().describe('Of a pod that `logs` can read.'),
});
export type ObjectSummary = z.infer<typeof ObjectSummary>;

export const ObjectsAnswer = z.object({
  objects: z.array(ObjectSummary),
  omitted: z.number().describe('How many did not fit the answer. Those in trouble are the last to be left out.'),
});
export type ObjectsAnswer = z.infer<typeof ObjectsAnswer>;

export const KillPodAnswer = z.object({ pod: z.string(), uid: z.string() });
export type KillPodAnswer = z.infer<typeof KillPodAnswer>;

export const Finding = z.object({
  check: z.string(),
  result: z.enum(['ok', 'warning', 'failed']),
  message: z.string(),
  fix: z.string().optional(),
});
export type Finding = z.infer<typeof Finding>;

export const DiagnoseAnswer = z.object({ findings: z.array(Finding) });
export type DiagnoseAnswer = z.infer<typeof DiagnoseAnswer>;
