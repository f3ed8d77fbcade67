// A group's names, labels and order.
import { groupBy, type KubeObject, type Manifest, type ObjectType } from '../../kit/index.ts';
import { withDefaultsSpread } from './defaults.ts';
import type { Source } from './inputs.ts';
import type { Service, Settings, Spec, Status } from './schema.ts';
import type { Volume } from './schema/storage.ts';
import { Seen } from './seen.ts';

export const GROUP_LABEL = 'servicegroup-id';
/** Tells apart the pods of two groups that have one name, in different namespaces of Lullplane. */
const HOME_LABEL = 'lullplane.io/group-namespace';
export const RESTART_ANNOTATION = 'lullplane.io/restart';

/** What rendering must know of the cluster. It is empty until a step has observed it. */
interface Found {
  seen: Seen;
  /** The names of others' HorizontalPodAutoscalers, by their target. */
  autoscalers: Map<string, string>;
  /** The Secrets and ConfigMaps in use, as far as they had to be read. */
  sources: Map<string, Source>;
  /** Istio's label on the namespace that somebody else chose, as `key=value`. */
  istioChoice?: string;
  completedJobs: Status['completedJobs'];
}

export interface Group {
  id: string;
  /** The resource's namespace. */
  home: string;
  /** Where the objects go. */
  namespace: string;
  createdAt: string;
  retries: number;
  /** Each service has the defaults in it. */
  spec: Spec;
  settings: Settings;
  found: Found;
}

/** An object to apply. */
export interface Piece {
  type: ObjectType<unknown>;
  object: KubeObject & { spec?: object };
  /** Of a claim: the volume that states its size. */
  stated?: Volume;
}

/** A StatefulSet; its members are in the order of their ordinals. */
export interface MemberSet {
  name: string;
  members: [Service, ...Service[]];
}

type Named = Manifest<Spec> & { metadata: { creationTimestamp?: string; retries?: number } };

export function namespaceOf({ metadata, spec }: Manifest<Spec>): string {
  const hasSeveralSets = spec.mode === 'Stateful' && new Set(spec.services.map(({ groupId }) => groupId)).size > 1;
  return spec.projectNamespace ?? `${hasSeveralSets ? 'group-' : ''}${spec.type}--${metadata.name}`;
}

export const groupOf = (manifest: Named, settings: Settings): Group => ({
  id: manifest.metadata.name,
  home: manifest.metadata.namespace ?? 'default',
  namespace: namespaceOf(manifest),
  createdAt: manifest.metadata.creationTimestamp ?? '',
  retries: manifest.metadata.retries ?? 0,
  spec: withDefaultsSpread(manifest.spec),
  settings,
  found: { seen: new Seen(), autoscalers: new Map(), sources: new Map(), completedJobs: {} },
});

/** The operator that takes a custom resource, if the group has one. */
export const customOperator = ({ operator }: Spec) => (operator?.name === 'daemonset' ? undefined : operator?.name);

export const workloadName = ({ id, spec }: Group, { name }: { name: string }): string =>
  spec.projectNamespace ? `${name}-${id}` : name;

/** The value of the label `app`. */
export const appOf = ({ id, spec }: Group, { name, groupId }: Service): string =>
  spec.mode === 'Stateful' ? (groupId ?? id) : name;

export const hasClaimPerPod = ({ spec }: Group, { workload }: Service): boolean =>
  spec.mode === 'Stateful' || workload === 'Stateful';

export const isBatch = ({ workload }: Service): boolean => workload === 'Job' || workload === 'CronJob';

export const wantsMutualTls = ({ meshEnable, trafficSecurity }: Service): boolean =>
  meshEnable === true && trafficSecurity?.mode === 'https';

export const hostOf = (namespace: string, name: string): string => `${name}.${namespace}.svc.cluster.local`;

/** On every pod of the group. */
export const groupLabels = ({ id, home }: Group) => ({ [GROUP_LABEL]: id, [HOME_LABEL]: home });

export const selectorOf = ({ id, spec }: Group, app: string): Record<string, string> =>
  spec.projectNamespace ? { app, [GROUP_LABEL]: id } : { app };

export const metadataOf = ({ id, namespace }: Group, name: string, app?: string) => ({
  namespace,
  name,
  labels: { [GROUP_LABEL]: id, ...(app && { app }) },
});

export function metadataFor(group: Group, service: Service, name: string) {
  const metadata = metadataOf(group, name, appOf(group, service));
  return { ...metadata, labels: { ...service.labels, ...metadata.labels } };
}

export const piece = (type: ObjectType<unknown>, metadata: KubeObject['metadata'], content: object = {}): Piece => ({
  type,
  object: { apiVersion: type.apiVersion, kind: type.kind, metadata, ...content },
});

/** By code point: a locale must never decide what is rendered. */
export const byName = (a: { name: string }, b: { name: string }): number => (a.name < b.name ? -1 : +(a.name > b.name));

/** Layer by layer, alphabetically within each. Whatever is in or behind a cycle is left out. */
export function inDependencyOrder<T extends { name: string; depends?: string[] }>(items: readonly T[]): T[] {
  const placed = new Map<string, T>();
  for (;;) {
    const layer = items.filter(({ name, depends = [] }) => !placed.has(name) && depends.every((on) => placed.has(on)));
    if (layer.length === 0) return [...placed.values()];
    for (const item of layer.toSorted(byName)) placed.set(item.name, item);
  }
}

/** In dependency order. Sets that depend on each other are left out. */
export function setsOf({ id, spec }: Group): MemberSet[] {
  const sets = [...groupBy(inDependencyOrder(spec.services), ({ groupId }) => groupId ?? id)];
  const setOf = new Map(spec.services.map(({ name, groupId }) => [name, groupId ?? id]));
  return inDependencyOrder(
    sets.map(([name, members]) => ({
      name,
      members: members as MemberSet['members'],
      depends: members
        .flatMap(({ depends = [] }) => depends.flatMap((on) => setOf.get(on) ?? []))
        .filter((on) => on !== name),
    })),
  );
}
