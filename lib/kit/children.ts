// What a kind that `spansClusters` is given in place of a cluster: all clusters, and the resources that it owns on them.
import type { FieldChange } from '../api/answers.ts';
import type { Outcome } from '../api/events.ts';
import type { Problem } from '../api/problems.ts';
import type { Manifest, ObservedResource, ResourceRef } from '../api/resource.ts';

export type ClusterFacts =
  | { state: 'registered'; labels: Record<string, string>; isReachable: boolean }
  /** It is deleted, or being deleted. */
  | { state: 'gone' }
  /** Its item cannot be read, which says nothing about the cluster. */
  | { state: 'unreadable' };

export type ChildFacts =
  | { state: 'live'; resource: ObservedResource; isOurs: boolean }
  /** Its time to live ran out in this phase. */
  | { state: 'expired'; uid: string; phase: string; hasFailed: boolean; hasRun: boolean }
  | { state: 'absent' }
  | { state: 'unreadable'; message: string };

export interface ChildNews {
  cluster: string;
  /** It may be over by now. */
  stall?: { resource: ResourceRef; generation: number; time: string; reason: string; message: string };
}

/** Commands go through every check, as the owner's author. */
export interface Children {
  /** Every registered Cluster, and these besides. The list of them may lag; a named one is read directly. */
  allClusters(besides: string[]): Promise<Map<string, ClusterFacts>>;
  clusters(names: string[]): Promise<Map<string, ClusterFacts>>;
  read(refs: ResourceRef[]): Promise<ChildFacts[]>;
  /** What `apply` would come to. It changes nothing. `fields` is absent for a resource that would be created. */
  check(cluster: string, manifest: Manifest): Promise<{ problems: Problem[]; fields?: FieldChange[] }>;
  /** An existing resource is taken over only if it, or its owner, has the adopt annotation. */
  apply(cluster: string, manifest: Manifest): Promise<Outcome>;
  send(action: 'delete' | 'retry', ref: ResourceRef): Promise<Outcome>;
  /** Has the child's step run now. */
  wake(ref: ResourceRef): Promise<void>;
  /** Where children have had a transition, which also wakes the owner. Call it once; it is discarded when the step's report is stored. */
  news(most: number): Promise<ChildNews[]>;
}
