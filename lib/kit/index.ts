// `lullplane/kit`: all that a kind may import. It holds no network client; a step is handed those.
export * as z from 'zod';

// Declaring a kind.
export { type Actions, defineActions, type Desired } from './actions.ts';
export type { ChildFacts, ChildNews, Children, ClusterFacts } from './children.ts';
export { defineKind } from './define-kind.ts';
export type { Edits } from './edits.ts';
export { type Health, ready, reconciling, stalled } from './health.ts';
export {
  type ClusterView,
  clusterView,
  type Column,
  core,
  type IamNeed,
  type KindDefinition,
  MANAGE,
  type Reach,
  type ResourceOf,
  type Section,
  type Stage,
  type SettingsOf,
  type SpecOf,
  type StatusOf,
} from './kind.ts';
export { type RbacRule } from '../api/catalog.ts';
export type { Draft } from './rendering.ts';
export { recordSample, SAMPLES, type Samples } from './samples.ts';
export type { Commands, Details, Locks, Neighbours, Taken } from './services.ts';
export { defineStack, type Stack } from './stack.ts';
export { defineStep, type Report, type StepContext, type StepResult, type Surroundings } from './step.ts';

// Errors.
export { rethrowBug } from '../api/bugs.ts';
export { ClusterPaused, ClusterUnreachable, Stall } from '../api/errors.ts';
export { GoogleError } from '../cloud/google-error.ts';
export { awsStatusOf, isRefusal, ListingRefused, type ObjectPage, type SmallFile } from '../cloud/listing.ts';
export { hasStatus, KubeError, orAbsent, PodUnreachable, unlessForbidden } from '../kube/errors.ts';

// Resources, and checking them.
export type { Change, Finding } from '../api/answers.ts';
export type { ClusterSpec } from '../api/cluster.ts';
export { TimeZone } from '../api/command.ts';
export type { Outcome } from '../api/events.ts';
export {
  Annotations,
  DnsLabel,
  DnsSubdomain,
  LabelKey,
  Labels,
  LabelSelector,
  LabelValue,
  matchesSelector,
  parseQuantity,
  Quantity,
  Region,
  RoleArn,
  SecretKeyRef,
} from '../api/kubernetes.ts';
export { limits } from '../api/limits.ts';
export { check, type Checked, formatProblem, type Problem, unknownName, unless, when } from '../api/problems.ts';
export {
  ADOPT_ANNOTATION,
  API_VERSION,
  type Condition,
  conditionOf,
  displayName,
  isTrue,
  keyOf,
  type Manifest,
  type ObservedResource,
  refOf,
  refOfResource,
  type Resource,
  type ResourceRef,
  SCHEDULE_LABEL,
} from '../api/resource.ts';
export { cycleProblems } from './cycles.ts';
export { allowsNamespace, hostsInAnnotations } from './access.ts';
export { checkKind, checkManifest } from './manifest.ts';
export { checkRun, endsByItself, renamed } from './runs.ts';

// Kubernetes objects, and the clients that a step is given.
export type { Cloud } from '../cloud/cloud.ts';
export * from '../kube/builtin.ts';
export { type Demand, demandOf } from '../kube/demand.ts';
export type { Reply } from '../kube/http.ts';
export type { Kube, ListOptions } from '../kube/kube.ts';
export { FIELD_MANAGER, OWNER_ANNOTATION, OWNER_LABEL } from '../kube/marks.ts';
export type { Applied, Objects } from '../kube/objects.ts';
export type { PodEndpoint, PodHttp, PodRequest } from '../kube/pod-http.ts';
export { readPodLog } from '../kube/pod-log.ts';
export {
  apiPath,
  clusterWide,
  groupOf,
  type KubeObject,
  type Live,
  type ObjectName,
  type ObjectType,
  objectType,
  pathOf,
  type Rendered,
  type Wire,
} from '../kube/types.ts';

// Plain values.
export { canonicalJson, hashOf } from '../api/hash.ts';
export { fillMarks } from '../api/marks.ts';
export { patched } from '../api/merge-patch.ts';
export {
  chunks,
  groupBy,
  isRecord,
  jsonBytes,
  messageOf,
  plural,
  secondsSince,
  timestamp,
  truncate,
} from '../api/values.ts';
export { DAY_MS, instantOf, MINUTE_MS, nearestInstantOf, wallClockOf } from '../api/wall-clock.ts';
export { fieldChanges } from './field-changes.ts';
export { redactor } from './redact.ts';
