// What a release comes to in one cluster. Pure.
import {
  type Checked,
  fillMarks,
  hashOf,
  isRecord,
  keyOf,
  type KindDefinition,
  LabelKey,
  type Manifest,
  matchesSelector,
  patched,
  type Problem,
} from '../../kit/index.ts';
import type { Override, Spec } from './schema.ts';

export type Release = Pick<Spec, 'resources' | 'overrides'>;
type Template = Release['resources'][number];

/** What a cluster is given to lose its resources. */
export const NOTHING = 'nothing';
export const EMPTY_RELEASE: Release = { resources: [], overrides: [] };

export const releaseOf = ({ resources, overrides }: Release): Release => ({ resources, overrides });
export const releaseId = (release: Release): string => hashOf(releaseOf(release), 10);

export interface Place {
  name: string;
  labels: Record<string, string>;
}

/** One resource of a release, as one cluster is to have it. */
export interface Wanted {
  key: string;
  hash: string;
  manifest: Manifest;
}

export function identityOf({ kind, metadata }: Template, defaultNamespace = 'default') {
  const { name, namespace = defaultNamespace } = isRecord(metadata) ? metadata : {};
  return { kind: String(kind), name: String(name), namespace: String(namespace) };
}

export function isAimedAt(override: Override, template: Template, namespace: string | undefined): boolean {
  const own = identityOf(template, namespace);
  return (
    own.kind === override.kind && own.name === override.name && (override.namespace ?? own.namespace) === own.namespace
  );
}

export function overridden(template: Template, { kind, patch }: Override, kinds: readonly KindDefinition[]): Template {
  const { mergeKeys = {} } = kinds.find((each) => each.kind === kind) ?? {};
  return patched(template, patch, new Map(Object.entries(mergeKeys))) as Template;
}

/** Other marks are left for whoever reads them later, such as a Schedule's `{{date}}`. */
export const fillCluster = <T>(template: T, name: string, labelOf: (key: string) => string | undefined): Checked<T> =>
  fillMarks(template, (content, refuse) => {
    if (!/^cluster\./i.test(content)) return undefined;
    if (content === 'cluster.name') return name;
    const key = /^cluster\.labels\.(.+)$/.exec(content)?.[1];
    if (key === undefined || !LabelKey.safeParse(key).success)
      return refuse('expected {{cluster.name}} or {{cluster.labels.KEY}}');
    return labelOf(key) ?? refuse(`Cluster ${name} has no label "${key}"`);
  });

export const under = (prefix: string, problems: Problem[]): Problem[] =>
  problems.map(({ path, message }) => ({ path: path ? `${prefix}.${path}` : prefix, message }));

export function render(
  { resources, overrides }: Release,
  { name: cluster, labels }: Place,
  namespace: string | undefined,
  kinds: readonly KindDefinition[],
): Checked<Wanted[]> {
  const own = overrides.filter(({ clusterSelector }) => matchesSelector(clusterSelector, labels));
  const wanted: Wanted[] = [];
  for (const [index, template] of resources.entries()) {
    const whole = own
      .filter((override) => isAimedAt(override, template, namespace))
      .reduce((base, override) => overridden(base, override, kinds), template);
    const { value, problems } = fillCluster(whole, cluster, (key) =>
      Object.hasOwn(labels, key) ? labels[key] : undefined,
    );
    if (problems) return { problems: under(`spec.resources[${index}]`, problems) };
    const identity = identityOf(value, namespace);
    const key = keyOf({ cluster, ...identity });
    if (wanted.some((other) => other.key === key))
      return { problems: [{ path: `spec.resources[${index}]`, message: 'has the name of an earlier resource here' }] };
    const manifest = patched(value, { metadata: { namespace: identity.namespace } }) as Manifest;
    wanted.push({ key, hash: hashOf(manifest, 10), manifest });
  }
  return { value: wanted };
}
