// What a stack says of its kinds, so that a client needs none of their code.

export interface RbacRule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
  /** The one object that the rule is for. */
  name?: string;
  /** The rule needs a ClusterRoleBinding even when Lullplane is confined to some namespaces. */
  clusterWide?: boolean;
  /** The kind works without it, so `doctor` only warns. */
  optional?: boolean;
}

export type Edit = 'scale' | 'image' | 'restart';

/** For each edit that a kind supports, the field of the spec that takes the replicas, the image or a new text. */
export interface Edits extends Partial<Record<Edit, string>> {
  /** The fields are in these objects of the spec, which users name. */
  sections?: string[];
  /** The fields are in the items of a list, which must be among the kind's `mergeKeys`. */
  parts?: {
    list: string;
    key: string;
    /** What users call an item. */
    noun: string;
    /** A `restart` of the whole resource passes over the items in which one of these fields has one of its values. */
    restartOnlyByName?: Record<string, string[]>;
  };
}

export interface KindSummary {
  kind: string;
  aliases: string[];
  apiVersions: string[];
  scope: 'namespace' | 'cluster';
  adminOnly: boolean;
  /** Its resources belong to no cluster. */
  spansClusters?: boolean;
  /** A namespace's commands for it share one message group. */
  ordered?: boolean;
  /** Status fields that format 1 stored in public, and that no reader is shown. */
  bookkeeping: string[];
  /** Absent if the kind does not say. */
  phases?: string[];
  finalPhases?: string[];
  /** Whether `retry` starts a new attempt, and does not only look again. */
  retries?: boolean;
  /** The kind's own commands. */
  requests: string[];
  /** For `scale`, `set image` and `restart`. */
  edits?: Edits;
  rbac: RbacRule[];
}

/** JSON Schemas. They explain a kind; only the stack's intake judges a manifest. */
export type KindSchemas = Record<'spec' | 'status' | 'settings', Record<string, unknown>>;

/** A resource's own table columns and progress bar. */
export interface Display {
  columns: { header: string; wide?: boolean; value?: string | number }[];
  progress?: { percent: number; text: string };
}
