// From a list as it was written to the objects to apply. Intake, the step and the command line share it.
import {
  check,
  displayName,
  DnsLabel,
  isRecord,
  type KubeObject,
  type ObjectName,
  type Problem,
  when,
  z,
} from '../../kit/index.ts';
import { LIMITS, type Settings } from './schema.ts';
import { CLUSTER_ROLE, isAllowed, isClusterWide, type Typed, typeName } from './types.ts';

export type AnyObject = KubeObject & Record<string, unknown>;

export interface Entry {
  path: string;
  object: AnyObject;
}

const HOOK = 'helm.sh/hook';
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const SET_BY_SERVER = new Set(
  'uid resourceVersion generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds selfLink managedFields'.split(
    ' ',
  ),
);

const Texts = z.record(z.string(), z.string()).optional();
/** Each of these becomes part of a request's path. */
const Shape = z.looseObject({
  apiVersion: z.string().regex(/^([a-z0-9][-a-z0-9.]{0,252}\/)?v[a-z0-9]{1,30}$/, 'must be like v1 or apps/v1'),
  kind: z.string().regex(/^[A-Z][A-Za-z0-9]{0,62}$/, 'must be letters and digits, and start with a capital'),
  metadata: z.looseObject({
    name: z.string().regex(/^(?!\.\.?$)[^/%\s\p{Cc}]{1,253}$/u, 'must be the name of a Kubernetes object'),
    namespace: z.union([DnsLabel, z.literal('')]).optional(),
    labels: Texts,
    annotations: Texts,
  }),
});

export const nameOf = ({ kind, metadata: { namespace, name } }: KubeObject): string =>
  displayName({ kind, namespace, name });

export const identityOf = (object: Typed & { metadata: ObjectName }): string =>
  `${typeName(object)} ${object.metadata.namespace ?? ''} ${object.metadata.name}`;

export const hookOf = ({ metadata }: KubeObject): string | undefined => metadata.annotations?.[HOOK];

export const holdsSecrets = (object: AnyObject): boolean =>
  typeName(object) === 'Secret' &&
  [object.data, object.stringData].some((data) => (isRecord(data) ? Object.keys(data).length > 0 : Boolean(data)));

const isTooDeep = (value: unknown, room: number = LIMITS.depth): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (room === 0 || Object.values(value).some((inner) => isTooDeep(inner, room - 1)));

/** As in a manifest, null means absent, except in a patch. In place, as a copy would double a large file. */
function dropNulls(value: unknown): void {
  if (Array.isArray(value)) for (const item of value) dropNulls(item);
  if (!isRecord(value)) return;
  for (const [key, inner] of Object.entries(value)) {
    if (inner === null) delete value[key];
    else if (!/[pP]atch$/.test(key)) dropNulls(inner);
  }
}

const unlisted = (list: unknown[], path: string): { path: string; value: unknown }[] =>
  list.flatMap((value, index) =>
    isRecord(value) && String(value.kind).endsWith('List') && Array.isArray(value.items)
      ? unlisted(value.items, `${path}[${index}].items`)
      : [{ path: `${path}[${index}]`, value }],
  );

const without = (record: object, isDropped: (key: string) => boolean) =>
  Object.fromEntries(Object.entries(record).filter(([key]) => !isDropped(key)));

/** Without what belongs to the server or a controller, and without kubectl's copy, which holds a Secret's data too. */
function cleaned(written: AnyObject): AnyObject {
  const isAggregated = typeName(written) === CLUSTER_ROLE && 'aggregationRule' in written;
  const { annotations } = written.metadata;
  const metadata = {
    ...without(written.metadata, (key) => SET_BY_SERVER.has(key)),
    ...(annotations && { annotations: without(annotations, (key) => key === LAST_APPLIED) }),
  };
  return { ...without(written, (key) => key === 'status' || (isAggregated && key === 'rules')), metadata } as AnyObject;
}

/** The well-formed objects of a list, and what is wrong with the others. */
export function parseObjects(list: unknown[], path: string): { entries: Entry[]; problems: Problem[] } {
  const refuse = (message: string) => ({ entries: [], problems: [{ path, message }] });
  if (isTooDeep(list)) return refuse(`is nested deeper than the limit of ${LIMITS.depth} levels`);
  const items = unlisted(list, path);
  if (items.length > LIMITS.objects) return refuse(`holds ${items.length} objects; the limit is ${LIMITS.objects}`);
  dropNulls(list);
  const checked = items.map((item) => ({ ...item, problems: check(Shape, item.value).problems ?? [] }));
  return {
    entries: checked.flatMap((item) =>
      item.problems.length > 0 ? [] : { path: item.path, object: cleaned(item.value as AnyObject) },
    ),
    problems: checked.flatMap((item) =>
      item.problems.map((problem) => ({ ...problem, path: [item.path, problem.path].filter(Boolean).join('.') })),
    ),
  };
}

/** Gives each object the namespace that it will have. Charts often name one for objects that have none. */
export const placed = (entries: Entry[], home: string | undefined, settings: Settings | undefined): Entry[] =>
  entries.map(({ path, object }) => {
    const { namespace: written, ...metadata } = object.metadata;
    const namespace = isClusterWide(settings, typeName(object)) ? undefined : written || home;
    return { path, object: { ...object, metadata: { ...metadata, ...(namespace && { namespace }) } } };
  });

/** Of objects that are `placed`. Without `settings`, any type will do. */
export function contentProblems(entries: Entry[], settings: Settings | undefined): Problem[] {
  const first = new Map(entries.toReversed().map(({ path, object }) => [identityOf(object), path]));
  const places = new Set(entries.map(({ object }) => `${typeName(object)} ${object.metadata.namespace}`));
  const problems = entries.flatMap(({ path, object }) => {
    const refuse = (isWrong: unknown, why: string) => when(isWrong, path, `${nameOf(object)} ${why}`);
    return [
      ...refuse(first.get(identityOf(object)) !== path, 'is listed twice'),
      ...refuse(
        holdsSecrets(object),
        'has data, and Lullplane stores no secrets; create it another way, such as by an ExternalSecret, and leave it out with "lullplane bundle --omit-secrets"',
      ),
      ...refuse(
        hookOf(object) !== undefined,
        `is a Helm hook (${hookOf(object)}), which a Bundle does not run; leave it out with "lullplane bundle --omit-hooks", or remove its annotation ${HOOK} to make it an ordinary object`,
      ),
      ...refuse(
        settings && !isAllowed(settings, object),
        `is not allowed; an admin can list ${typeName(object)} in the Cluster's settings.Bundle.allow`,
      ),
    ];
  });
  const spread = `has ${places.size} combinations of type and namespace; the limit is ${LIMITS.places}`;
  return [...problems, ...when(places.size > LIMITS.places, 'spec', spread)];
}
