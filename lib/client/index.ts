// The package's exports.
export type {
  Change,
  FieldChange,
  Finding,
  KillPodAnswer,
  LogsAnswer,
  ObjectsAnswer,
  PreviewAnswer,
} from '../api/answers.ts';
export type { KindSchemas, KindSummary } from '../api/catalog.ts';
export type { CommandInput as Command } from '../api/command.ts';
export { type Outcome, type Revision, TRANSITION_FILTER, type Transition } from '../api/events.ts';
export type { Problem } from '../api/problems.ts';
export {
  type Condition,
  conditionOf,
  type Manifest,
  type ObservedResource,
  type ResourceRef,
} from '../api/resource.ts';
export type { StackOutputs } from '../api/stack.ts';
export { type ClientOptions, type CommandOptions, type ListOptions, Lullplane } from './client.ts';
export {
  type DeadLetter,
  listDeadLetters,
  type Redriven,
  redriveDeadLetters,
  type RedriveOptions,
} from './dead-letters.ts';
export { FileError, readDocuments, type SourceDocument } from './documents.ts';
export { CommandRejected, CursorRefused, LullplaneError, SendFailed, UnknownKind, WaitFailed } from './errors.ts';
export { type BusEvent, parseBusEvent, parseStreamRecord } from './events.ts';
export { type ClusterExport, exportCluster } from './export.ts';
export type { EventBatch, EventFilter, EventOptions } from './feed.ts';
export { restoreCluster } from './restore.ts';
export { applySet, type SetOptions } from './sets.ts';
export type { Sent } from './sender.ts';
export type { AwsSettings } from './stack.ts';
export { tenantPolicy } from './tenant-policy.ts';
export type { CommandDraft, KindName, ManifestInput, ResourceOfKind, Target } from './types.ts';
export { validateManifest } from './validate.ts';
export type { Goal, WaitOptions } from './wait.ts';
