// What a step is given and what it returns. A step observes, decides in a pure function, acts, and reports.
import type { Logger } from '@aws-lambda-powertools/logger';
import type { Problem } from '../api/problems.ts';
import type { Condition } from '../api/resource.ts';
import type { Cloud } from '../cloud/cloud.ts';
import type { Kube } from '../kube/kube.ts';
import type { Objects } from '../kube/objects.ts';
import type { PodHttp } from '../kube/pod-http.ts';
import type { StoredRequest } from '../store/items.ts';
import type { Children } from './children.ts';
import type { Health } from './health.ts';
import type { ClusterView, KindDefinition, Reach, ResourceOf, SettingsOf, StatusOf } from './kind.ts';
import type { Commands, Details, Locks, Neighbours } from './services.ts';

export interface Report<K extends KindDefinition> {
  phase: string;
  health: Health;
  /** Replaces the kind's status fields, whole. Anything that changes on every look causes a write on every look. */
  status: Partial<StatusOf<K>>;
  /** Replaces the kind's own conditions. */
  conditions?: Omit<Condition, 'lastTransitionTime'>[];
  /** Carried by the transition, if this report makes one: what a finished resource achieved. */
  result?: Record<string, unknown>;
  /** The `number` of the last of `context.requests` that is done with. */
  handled?: number;
}

export type StepResult<K extends KindDefinition> =
  | (Report<K> & {
      /** Seconds until the step that is then due; the settled interval; or nothing until a command arrives. */
      next: number | 'resync' | 'done';
    })
  /** Stores what was observed, then counts as if the step had thrown `error`. */
  | (Report<K> & { error: unknown })
  /** Nothing is left in the cluster, after a deletion or an expiry: drop the resource. */
  | { forget: true };

/** The outside world, as one resource sees it. */
export interface Surroundings<K extends KindDefinition> {
  /** As it was read when the step began; `save` does not change it. */
  resource: ResourceOf<K>;
  cluster: ClusterView<SettingsOf<K>>;
  kube: Kube;
  objects: Objects;
  pods: PodHttp;
  cloud: Cloud;
  details: Details;
  neighbours: Neighbours;
  /** For a kind that `spansClusters`, which has no use for `cluster`, `kube`, `objects`, `pods` and `cloud`. */
  children: Children;
  /** The deployed kinds that the function was built with: all, for a kind that `sendsCommands`. */
  kinds: readonly KindDefinition[];
  /**
   * Holds a reach that intake could not know against the Cluster's rules, as the resource's author. If there is no
   * problem, it replaces the kind's `reach` for `objects`.
   */
  admit(reach: Reach): Problem[];
  /** Epoch milliseconds at the start of the step. */
  now: number;
  log: Logger;
}

export interface StepContext<K extends KindDefinition> extends Surroundings<K> {
  /** When work went on after it was last held up (an outage on either side, or a pause); else 0. Count deadlines from no earlier. */
  resumedAt: number;
  /** Whether a command has woken the resource since a step last got through. */
  wasAsked: boolean;
  /** Long work should stop and report before this reaches zero. */
  remainingMs(): number;
  /**
   * Stores a report now, as the intent for what cannot be repeated. Throws, so that nothing is done, if a command
   * has changed the resource meanwhile or if it or its Cluster is paused.
   */
  save(report: Report<K>): Promise<void>;
  /** An action worth auditing: a transition, stored with the next report. */
  record(reason: string, message: string): void;
  /**
   * Await it before an action that `record` follows. If the step dies before its report is stored, the next one makes
   * this the transition, so that no action goes unaudited. It costs a write, so call it only when about to act.
   */
  announce(reason: string, message: string): Promise<void>;
  /** Adds to a CloudWatch metric. */
  count(metric: string, amount?: number): void;
  locks: Locks;
  /** The kind's own commands that wait, oldest first. */
  requests: StoredRequest[];
  commands: Commands;
}

export interface Step<K extends KindDefinition = KindDefinition> {
  kind: K;
  name: string;
  /** Whatever it throws shows in a condition, and it runs again after a back-off; see `Stall` for lasting causes. */
  run(context: StepContext<K>): Promise<StepResult<K>>;
}

export function defineStep<K extends KindDefinition>(kind: K, name: string, run: Step<K>['run']): Step<K> {
  if (!(name in kind.steps)) throw new Error(`${kind.kind} declares no step "${name}"`);
  return { kind, name, run };
}
