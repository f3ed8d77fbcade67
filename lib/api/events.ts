// What Lullplane tells the world: outcomes of commands, and transitions of resources.
import * as z from 'zod';
import { Problem } from './problems.ts';
import { Condition, type Manifest, ResourceRef } from './resource.ts';

export const EVENT_SOURCE = 'lullplane';

export const Outcome = z.object({
  id: z.string().describe("The command's id, or its SQS message id if it had no usable one."),
  result: z.enum(['Accepted', 'Unchanged', 'Answered', 'Rejected']),
  time: z.string(),
  sender: z.string().describe('The SQS sender id of the command.'),
  digest: z.string().describe('A hash of the command, which tells a repeat from another use of its id.'),
  action: z.string().optional(),
  request: z.string().optional().describe("Which of a kind's own commands it was."),
  resource: ResourceRef.optional(),
  uid: z.string().optional(),
  generation: z.number().optional(),
  fields: z.array(z.string()).optional().describe('The paths that an apply or patch changed; the first ten.'),
  problems: z.array(Problem).optional().describe('Why the command was rejected.'),
  answer: z.unknown().optional().describe('What a preview, logs, objects, kill-pod or diagnose command found.'),
});
export type Outcome = z.infer<typeof Outcome>;

export const CommandCause = z.object({ id: z.string(), sender: z.string() });
export type CommandCause = z.infer<typeof CommandCause>;

export const Transition = z.object({
  resource: ResourceRef,
  labels: z.record(z.string(), z.string()),
  uid: z.string(),
  sequence: z.number().describe('1, 2, 3… for each uid, without gaps.'),
  generation: z.number(),
  time: z.string(),
  type: z.enum(['Phase', 'Condition', 'Action']),
  from: z.string().describe('The phase before.'),
  to: z.string().describe('The phase after; "Deleted" once the resource is gone.'),
  reason: z.string(),
  message: z.string(),
  conditions: z.array(Condition).optional().describe('The conditions that changed.'),
  command: CommandCause.describe('The last command that changed the resource.'),
  fields: z
    .array(z.string())
    .optional()
    .describe('On a change of the manifest: the paths that it changed; the first ten.'),
  result: z.record(z.string(), z.unknown()).optional().describe('On a final transition.'),
});
export type Transition = z.infer<typeof Transition>;

/** One accepted manifest of a resource. */
export interface Revision {
  uid: string;
  generation: number;
  time: string;
  command: CommandCause;
  wasReady: boolean;
  rolledBackTo?: number;
  manifest: Manifest;
}

/** The Lambda event filter that selects the table's stream records which carry transitions. */
export const TRANSITION_FILTER = { dynamodb: { NewImage: { transitions: { S: [{ exists: true }] } } } };
