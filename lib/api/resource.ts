import * as z from 'zod';

export const API_VERSION = 'lullplane.io/v1';
export const CLUSTER_KIND = 'Cluster';
/** The cluster, in keys and events, of a resource that spans clusters. No Cluster can have this name. */
export const FLEET = '_fleet';
/** Readers see these on a resource that has an owner. They are never stored. */
export const OWNER_LABELS = {
  set: 'lullplane.io/set',
  parent: 'lullplane.io/rollout',
  parentNamespace: 'lullplane.io/rollout-namespace',
} as const;
export const ADOPT_ANNOTATION = 'lullplane.io/adopt';
export const SCHEDULE_LABEL = 'lullplane.io/schedule';

export const ResourceRef = z.object({
  cluster: z.string(),
  kind: z.string(),
  namespace: z.string().optional().describe('Absent for kinds that have none.'),
  name: z.string(),
});
export type ResourceRef = z.infer<typeof ResourceRef>;

/** The partition key of everything stored about a resource. */
export const keyOf = ({ cluster, kind, namespace = '', name }: ResourceRef): string =>
  `${cluster}/${kind}/${namespace}/${name}`;

export function refOf(key: string): ResourceRef {
  const [cluster = '', kind = '', namespace, name = ''] = key.split('/');
  return { cluster, kind, ...(namespace && { namespace }), name };
}

export const clusterRef = (name: string): ResourceRef => ({ cluster: name, kind: CLUSTER_KIND, name });

export const isCluster = ({ kind }: { kind?: unknown }): boolean => kind === CLUSTER_KIND;

export const displayName = ({ kind, namespace, name }: Omit<ResourceRef, 'cluster'>): string =>
  `${kind} ${namespace ? `${namespace}/` : ''}${name}`;

export const Condition = z.object({
  type: z.string(),
  status: z.enum(['True', 'False', 'Unknown']),
  reason: z.string(),
  message: z.string(),
  lastTransitionTime: z.string(),
});
export type Condition = z.infer<typeof Condition>;

export const CommonStatus = z.object({
  observedGeneration: z.number().describe('The generation that this status describes.'),
  phase: z.string(),
  phaseGeneration: z
    .number()
    .optional()
    .describe('Present while no step has got through since a change: the phase and figures are as of this generation.'),
  conditions: z.array(Condition).describe('Ready always; Reconciling or Stalled while true.'),
});
export type CommonStatus = z.infer<typeof CommonStatus>;

export const conditionOf = (status: Pick<CommonStatus, 'conditions'>, type: string): Condition | undefined =>
  status.conditions.find((condition) => condition.type === type);

export const isTrue = (status: Pick<CommonStatus, 'conditions'>, type: string): boolean =>
  conditionOf(status, type)?.status === 'True';

export interface Manifest<Spec = unknown> {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
  spec: Spec;
}

export interface Resource<Spec = unknown, Status = unknown> extends Manifest<Spec> {
  metadata: Manifest['metadata'] & {
    cluster: string;
    /** New for each incarnation of a name. */
    uid: string;
    /** Grows with every accepted change, retry and deletion. */
    generation: number;
    /** The generation at which the manifest last changed. */
    revision?: number;
    /** If a rollback made that change: the revision that it went back to. */
    rolledBackTo?: number;
    creationTimestamp: string;
    deletionTimestamp?: string;
    /** How many `retry` commands this incarnation has accepted. */
    retries?: number;
    /** What the last of them confirmed. */
    confirmed?: string;
    /** Between `pause` and `resume`: it is looked at, and nothing is changed. */
    paused?: boolean;
  };
  status: CommonStatus & Partial<Status>;
}

/** How current a resource's status is. */
export interface Freshness {
  /** That of its last transition: the status shows all up to this one. */
  sequence: number;
  lastReconcileTime?: string;
  /** Absent once nothing is left to do. */
  nextReconcileTime?: string;
  /** A step is overdue, so the status may no longer be true. */
  stale: boolean;
}

export type ObservedResource<Spec = unknown, Status = unknown> = Resource<Spec, Status> & { metadata: Freshness };

export const refOfResource = ({ kind, metadata: { cluster, namespace, name } }: Resource): ResourceRef => ({
  cluster,
  kind,
  ...(namespace && { namespace }),
  name,
});
