// How a kind declares itself. Intake, the SDK, the command line, the template and RBAC are all derived from this.
import type * as z from 'zod';
import type { RbacRule } from '../api/catalog.ts';
import type { ClusterSpec } from '../api/cluster.ts';
import { Stall } from '../api/errors.ts';
import { check, formatProblem, type Problem } from '../api/problems.ts';
import type { Manifest, Resource } from '../api/resource.ts';
import type { ObjectType } from '../kube/types.ts';
import type { Edits } from './edits.ts';
import type { Health } from './health.ts';
import type { Registry } from './registry.ts';

/** `resources` are CloudFormation `Fn::Sub` strings; `*` when absent. */
export interface IamNeed {
  actions: string[];
  resources?: string[];
  /** An IAM `Condition` block. */
  condition?: Record<string, Record<string, string | string[]>>;
}

export interface StepDeclaration {
  /** The module that exports this step's `defineStep`. Only its function loads it. */
  load(): Promise<object>;
  rbac: RbacRule[];
  /** Beyond the table, the kind's queues and cluster sign-in, which every step has. */
  iam?: IamNeed[];
  /** 60 by default. */
  timeoutSeconds?: number;
  /** Resources reconciled side by side in one invocation; 10 by default. Lower it for memory-hungry steps. */
  batchSize?: number;
}

/** What a spec reaches for, to be held against the Cluster's `access` and `podPolicy`. Each names its field. */
export interface Reach {
  /** Besides the resource's own. */
  namespaces?: { path: string; value: string }[];
  sourceRoles?: { path: string; value: string }[];
  sourceEndpoints?: { path: string; value: string }[];
  /** Databases that it has a program connect to, by host name or address. */
  databaseHosts?: { path: string; value: string }[];
  /** Host names that its Ingresses serve. */
  hosts?: { path: string; value: string }[];
  /** Objects without a namespace, by their type. */
  clusterObjects?: { path: string; value: ObjectType<unknown> }[];
  /** Types, such as `ClusterRole.rbac.authorization.k8s.io`, that only a rule's `objectTypes` can allow. */
  guardedTypes?: { path: string; value: string }[];
  /** Pod specs, whole or in part. */
  pods?: { path: string; value: unknown }[];
}

export interface ClusterView<Settings> {
  name: string;
  spec: ClusterSpec;
  /** This kind's part of `spec.settings`, with defaults. */
  settings: Settings;
}

export type Column<R> = {
  header: string;
  /** Shown only with `-o wide`. */
  wide?: boolean;
} & (
  | { value(resource: R): string | number | undefined }
  | {
      /** Such as `status.used`. */
      path: string;
    }
);

/** A command of the kind's own, such as `run`. Once accepted, it waits in `context.requests`. */
export interface RequestDeclaration<R> {
  input: z.ZodObject;
  /** It is taken while the resource is being deleted, too. */
  whileDeleting?: boolean;
  refuse?(resource: R, input: Record<string, unknown>): Problem[];
  /** Adds to the input what it meant when it was accepted, as the resource may change before a step sees it. */
  pin?(resource: R, input: Record<string, unknown>): Record<string, unknown>;
}

/** From the flags of `selftest`, and `node`, which is one that is ready. */
export interface TrialInputs {
  namespace: string;
  /** It runs until it is stopped. */
  image: string;
  /** The URI of a dump. */
  source?: string;
  /** The cluster's name in its instances' tags. */
  karpenter?: string;
  node?: string;
}

/** A table in `describe` and the console. */
export interface Section {
  title: string;
  headers: string[];
  rows: (string | number | undefined)[][];
}

/** One column of the console's board of stages by clusters. */
export interface Stage {
  name: string;
  phase: string;
  note?: string;
  clusters: {
    name: string;
    state: string;
    health?: Health['state'];
    /** Why it holds up the others, if it does. */
    holdup?: string;
  }[];
}

export interface KindDefinition<
  Name extends string = string,
  Spec extends z.ZodType = z.ZodType,
  Status extends z.ZodObject = z.ZodObject,
  Settings extends z.ZodType = z.ZodType,
  Hidden extends string = string,
> {
  kind: Name;
  /** The first is the default. */
  apiVersions: [string, ...string[]];
  /** Lower-case names for the command line, besides the kind and its plural. */
  aliases?: string[];
  /** `cluster` kinds have no namespace. `namespace` by default. */
  scope: 'namespace' | 'cluster';
  /** Its commands must come by the admin queue. By default, those of a kind without a namespace. */
  adminOnly: boolean;
  /** Whether the Cluster's `access` rules bind it. Only an `adminOnly` kind may turn this off. */
  checksAccess: boolean;
  /** Only Cluster has one. */
  registry?: Registry;
  /** Its output is what is stored, and is parsed again by later patches: parsing twice must equal parsing once. */
  spec: Spec;
  /** The kind's own status fields, besides `observedGeneration`, `phase` and `conditions`. */
  status: Status;
  /** Those of them that only its own code sees. They are stored apart, in the same write. */
  bookkeeping: readonly Hidden[];
  /** `Cluster.spec.settings.<kind>`. Must accept `{}`. */
  settings: Settings;
  steps: Record<string, StepDeclaration>;
  /** The module that exports its `defineActions`, for `diff`, `logs`, `kill-pod` and `doctor`. */
  actions?(): Promise<object>;
  requests?: Record<string, RequestDeclaration<Resource<z.output<Spec>, z.output<Status>>>>;
  /** Gives its steps `context.commands`. */
  sendsCommands?: boolean;
  /** With `sendsCommands`: its resources belong to no cluster, and own others on any, through `context.children`. */
  spansClusters?: boolean;
  /** With `spansClusters`: whether it will have children on a Cluster with these labels. */
  selects?(spec: z.output<Spec>, labels: Record<string, string>): boolean;
  /** Whether its children on this cluster may be changed directly for now. */
  letsGo?(resource: Resource<z.output<Spec>, z.output<Status>>, cluster: string): boolean;
  /** The fields of a spec that a rollback restores, unless it names a revision. By default, the whole manifest. */
  releaseOf?(spec: z.output<Spec>): object;
  /** For a strategic patch: by a list's field name, the field that tells its items apart. */
  mergeKeys?: Record<string, string>;
  edits?: Edits;
  /** Types that it can use where they are installed. A Cluster reports which are. */
  operators?: Record<string, ObjectType<unknown>>;
  /** Pods whose HTTP API it calls, and the name of the port if not the first. `doctor` tries the way to one. */
  calledPods?: { labelSelector: string; port?: string };
  /** What the kind's previews, `logs` and `kill-pod` need besides its steps' rules. */
  actionRbac?: RbacRule[];
  /** What they need of AWS. */
  actionIam?: IamNeed[];
  /** Further rules for its steps and previews, which depend on a Cluster's settings. */
  rbacFor?(settings: z.output<Settings>): RbacRule[];
  /** How often a settled resource is looked at; 300 by default. */
  resyncSeconds?: number;
  /**
   * Whether all its truth lies in its own objects, and in the Secrets and ConfigMaps that its step gets by name.
   * On a watched cluster it is then looked at hourly once settled. Any kind is woken by changes to its objects.
   */
  isWatchable?(resource: Resource<z.output<Spec>, z.output<Status>>): boolean;
  /** On a watched cluster, whether a node that comes or goes wakes it. */
  followsNodes?(resource: Resource<z.output<Spec>, z.output<Status>>): boolean;
  /** All that its steps report, besides `Deleting`. `wait` then refuses any other. */
  phases?: string[];
  /** Phases in which a resource has ended, even if stalled: `wait` gives up, and its schedule goes on. */
  finalPhases?: string[];
  /** With `finalPhases`: whether a resource with this spec ever reaches one. By default it does. */
  ends?(spec: z.output<Spec>): boolean;
  /** The SDK sends a namespace's commands for it one after another, and `creationTimestamp` then gives their order. */
  ordered?: boolean;
  /** The others of its kind and namespace that it waits for, by name. A cycle is refused. */
  waitsFor?(spec: z.output<Spec>): { path: string; value: string }[];
  /** With `sendsCommands`: the manifest that it applies. The Cluster's rules then judge that in its place. */
  applies?(
    manifest: Manifest<z.output<Spec>>,
    kinds: readonly KindDefinition[],
  ): { path: string; kind: KindDefinition; manifest: Manifest } | undefined;
  /** Whether it has begun work that must not be done twice. If it then expires, it is remembered until it is deleted. */
  hasRun?(resource: Resource<z.output<Spec>, z.output<Status>>): boolean;
  /** With `hasRun`: what a spec works on. One that works on something else may take a remembered resource's name. */
  subjectOf?(spec: z.output<Spec>): unknown;
  columns: Column<Resource<z.output<Spec>, z.output<Status>>>[];

  dueStep(resource: Resource<z.output<Spec>, z.output<Status>>): string;
  /** Rules beyond the schema. Offline validation has neither `previous` nor `cluster`. `kinds` are the stack's. */
  validate?(
    manifest: Manifest<z.output<Spec>>,
    context: {
      previous?: Resource<z.output<Spec>, z.output<Status>>;
      cluster?: ClusterView<z.output<Settings>>;
      kinds: readonly KindDefinition[];
    },
  ): Problem[];
  /** Why a new resource cannot live beside one of the same name in another namespace. */
  refuseNamesake?(manifest: Manifest<z.output<Spec>>, namesake: Manifest<z.output<Spec>>): Problem[];
  reach?(manifest: Manifest<z.output<Spec>>, cluster: ClusterView<z.output<Settings>>): Reach;
  /** What a stored resource has in the cluster. Every command on it needs an access rule that allows that. */
  holds?(resource: Resource<z.output<Spec>, z.output<Status>>): Reach;
  /**
   * Declares that `retry` starts a new attempt: it then raises `metadata.retries` and the generation, unless this
   * returns why not. Without it, `retry` only looks again. `confirm` is the command's, and becomes `metadata.confirmed`.
   */
  refuseRetry?(resource: Resource<z.output<Spec>, z.output<Status>>, confirm: string | undefined): string | undefined;
  /** Whether the resource still needs a lock that it took with `locks.hold`. Must be true before it is taken. */
  needsLock?(resource: Resource<z.output<Spec>, z.output<Status>>, lock: string): boolean;
  /** A tiny, harmless resource for `selftest`, or why there is none. */
  trial?(inputs: TrialInputs): { spec: Record<string, unknown>; hasLogs?: boolean } | string;
  /** For progress bars. `percent` is 0 to 100. */
  progress?(resource: Resource<z.output<Spec>, z.output<Status>>): { percent: number; text: string } | undefined;
  /** `details` are the resource's detail items, by name. */
  describe?(resource: Resource<z.output<Spec>, z.output<Status>>, details: ReadonlyMap<string, unknown>): Section[];
  /** For a kind that works through clusters in stages. */
  stages?(resource: Resource<z.output<Spec>, z.output<Status>>, details: ReadonlyMap<string, unknown>): Stage[];
}

export type SpecOf<K extends KindDefinition> = z.output<K['spec']>;
export type StatusOf<K extends KindDefinition> = z.output<K['status']>;
export type SettingsOf<K extends KindDefinition> = z.output<K['settings']>;
export type ResourceOf<K extends KindDefinition> = Resource<SpecOf<K>, StatusOf<K>>;

/** Everything that `Objects` does with a type. */
export const MANAGE = ['get', 'list', 'create', 'patch', 'delete'];

type Named = Pick<KindDefinition, 'kind' | 'aliases'>;

/** What the command line takes for a kind. */
export const namesOf = ({ kind, aliases = [] }: Named): string[] =>
  [kind, `${kind}s`, ...aliases].map((name) => name.toLowerCase());

/** Finds a kind by its name, plural or alias, in any case. */
export const findKind = <K extends Named>(kinds: readonly K[], name: string): K | undefined =>
  kinds.find((kind) => namesOf(kind).includes(name.toLowerCase()));

export function clusterView<K extends KindDefinition>(
  kind: K,
  name: string,
  spec: ClusterSpec,
): ClusterView<SettingsOf<K>> {
  const { value, problems } = check(kind.settings, spec.settings[kind.kind] ?? {}, ['settings', kind.kind]);
  return {
    name,
    spec,
    // Settings from a later release stop only what needs them.
    get settings() {
      if (problems) throw new Stall('ClusterCorrupt', `Cluster ${name}: ${problems.map(formatProblem).join('; ')}`);
      return value as SettingsOf<K>;
    },
  };
}

/** A rule on Kubernetes' core API group. */
export const core = (resources: string[], verbs: string[]): RbacRule => ({ apiGroups: [''], resources, verbs });
