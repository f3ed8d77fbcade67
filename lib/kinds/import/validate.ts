import { canonicalJson, type Manifest, parseQuantity, type Problem, unless } from '../../kit/index.ts';
import { compileFileRule, exclusionOf } from './file-rules.ts';
import { parseRule } from './filter.ts';
import { budgetedCompile, InvalidRule } from './patterns.ts';
import { backendOf, nodePlaceOf } from './plan.ts';
import { hasWritten } from './retry.ts';
import { routePattern } from './routes.ts';
import type { Spec } from './schema.ts';
import { fieldPath, parseSource, sourceOf } from './source.ts';
import { type Import, type ImportCluster, isRetryDue } from './status.ts';
import { trustProblems } from './trust.ts';
import { firstVersionWith, lightningOf, supports } from './version.ts';

const SERVICE_NAME = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;
const ALWAYS_MUTABLE = ['cancel', 'ttlSecondsAfterFinished', 'waitForSourceSeconds'];
/** How it runs, and not what it imports: what a user may have to mend before a retry. */
const MUTABLE_WHEN_STOPPED = [
  'image',
  'version',
  'resources',
  'serviceAccountName',
  'storageRequest',
  'podPatch',
  'tls',
  'target',
  'onDuplicate',
  'source.exclude',
];
const MUTABLE_UNTIL_WRITTEN = ['source', 'filter', 'routes', 'caseSensitive', 'backend'];

export function validate(
  manifest: Manifest<Spec>,
  { previous, cluster }: { previous?: Import; cluster?: ImportCluster },
): Problem[] {
  const { spec } = manifest;
  const changed = previous ? changedFields(fieldsOf(previous.spec), fieldsOf(spec)) : [];
  // Whatever has become of the Cluster, an import can be stopped.
  if (previous && changed.every((field) => ALWAYS_MUTABLE.includes(field))) return [];
  const own = [...ownProblems(manifest), ...(previous ? frozenProblems(previous, changed) : [])];
  return own.length > 0 ? own : cluster ? clusterProblems(manifest, cluster) : versionProblems(spec);
}

/** Checked again before anything is created, as the Cluster may have changed since. */
export function clusterProblems(manifest: Manifest<Spec>, cluster: ImportCluster): Problem[] {
  const { spec } = manifest;
  const { settings } = cluster;
  const { store, roleArn, endpoint } = sourceOf(spec, settings);
  const hasKeys = spec.source.credentialsSecretRef ?? settings.source.credentialsSecretRef;
  const hasAccount = spec.serviceAccountName ?? settings.serviceAccountName;
  return [
    ...trustProblems(manifest, cluster),
    ...versionProblems(spec, cluster),
    ...(nodePlaceOf(cluster, '').problems ?? []),
    ...unless(
      store === 's3' || hasKeys || cluster.spec.googleIdentity,
      'spec.source.credentialsSecretRef',
      `is needed to list a GCS source, as Cluster ${cluster.name} has no googleIdentity`,
    ),
    // Lightning's SDK would ask that endpoint for the role, and send it a service account's token.
    ...unless(
      store !== 's3' || !endpoint || (!roleArn && (hasKeys || !hasAccount)),
      'spec.source.credentialsSecretRef',
      'is needed with an endpoint, and no role: Lightning would ask that endpoint, and not AWS, to assume it',
    ),
    // There the service account's token would win over the role, silently.
    ...unless(
      !roleArn || hasKeys || !hasAccount || supports(lightningOf(spec, settings).version, 'roleInUri'),
      'spec.source.roleArn',
      `a service account can assume a role only with Lightning ${firstVersionWith('roleInUri')} or later`,
    ),
  ];
}

function ownProblems({ metadata: { name }, spec }: Manifest<Spec>): Problem[] {
  const { source, resources = {} } = spec;
  const { separator = ',', delimiter = '"', terminator, backslashEscape = true } = source.csv ?? {};
  const { value: parsed, problems = [] } = parseSource(source);
  const secrets = [source.credentialsSecretRef?.name, spec.target.passwordSecretRef?.name];
  return [
    ...unless(
      SERVICE_NAME.test(name),
      'metadata.name',
      'names a Service too, so it must start with a letter, have no dot and be at most 63 characters',
    ),
    ...unless(
      !secrets.includes(name),
      'metadata.name',
      "names Lightning's Secret too, so it must differ from the Secrets that the spec refers to",
    ),
    ...unless(!spec.after?.includes(name), 'spec.after', `makes a cycle: ${name} would wait for itself`),
    ...problems,
    ...unless(
      parsed?.store !== 'gs' || !parsed.endpoint || source.credentialsSecretRef,
      fieldPath(source, 'endpoint'),
      'a GCS endpoint would receive a token, so it needs spec.source.credentialsSecretRef',
    ),
    ...unless(
      !delimiter || !(separator.startsWith(delimiter) || delimiter.startsWith(separator)),
      'spec.source.csv.separator',
      'neither it nor the delimiter may start with the other',
    ),
    ...unless(
      !backslashEscape || ![separator, delimiter, terminator].includes('\\'),
      'spec.source.csv.backslashEscape',
      'must be false where a backslash is the separator, delimiter or terminator',
    ),
    ...unless(
      !spec.routes || !source.files,
      'spec.routes',
      "Lightning takes no routes beside source.files; name the target in each rule's schema and table",
    ),
    ...unless(spec.image || !spec.version, 'spec.version', 'describes spec.image, which is absent'),
    ...Object.entries(resources.limits ?? {}).flatMap(([resource, limit]) =>
      unless(
        parseQuantity(resources.requests?.[resource] ?? '0') <= parseQuantity(limit),
        `spec.resources.requests.${resource}`,
        'is above its limit',
      ),
    ),
    ...ruleProblems(spec),
  ];
}

function ruleProblems({ source, filter = [], routes = [], caseSensitive }: Spec): Problem[] {
  const { compile, isSpent } = budgetedCompile();
  const each = <Rule>(rules: Rule[] | undefined, path: string, parse: (rule: Rule) => unknown, field = '') =>
    (rules ?? []).flatMap((rule, index) => {
      try {
        if (!isSpent()) parse(rule);
        return [];
      } catch (error) {
        if (error instanceof InvalidRule) return { path: `${path}[${index}]${field}`, message: error.message };
        throw error;
      }
    });
  return [
    ...each(filter, 'spec.filter', (rule) => parseRule(rule, caseSensitive, compile)),
    ...each(source.files, 'spec.source.files', (rule) => compileFileRule(rule, compile)),
    ...each(source.exclude, 'spec.source.exclude', (glob) => compileFileRule(exclusionOf(glob), compile)),
    ...(['schemaPattern', 'tablePattern'] as const).flatMap((field) =>
      each(routes, 'spec.routes', (route) => routePattern(route[field] ?? '*', caseSensitive, compile), `.${field}`),
    ),
  ];
}

function versionProblems(spec: Spec, cluster?: ImportCluster): Problem[] {
  const { version } = lightningOf(spec, cluster?.settings);
  // Offline, the default backend is not known.
  const isLocal = (cluster ? backendOf(spec, cluster) : spec.backend) === 'local';
  return [
    ...unless(!isLocal || spec.onDuplicate !== 'ignore', 'spec.onDuplicate', 'ignore needs the tidb backend'),
    ...unless(
      !isLocal || spec.onDuplicate !== 'replace' || supports(version, 'conflictSection'),
      'spec.onDuplicate',
      `replace needs the tidb backend, or Lightning ${firstVersionWith('conflictSection')} or later`,
    ),
    ...unless(
      supports(version, 'routeExpressions') ||
        !spec.routes?.some(({ schemaPattern, tablePattern }) => schemaPattern[0] === '~' || tablePattern?.[0] === '~'),
      'spec.routes',
      `a pattern with ~ needs Lightning ${firstVersionWith('routeExpressions')} or later`,
    ),
    ...unless(
      !spec.source.dataCharacterSet || supports(version, 'dataCharacterSet'),
      'spec.source.dataCharacterSet',
      `needs Lightning ${firstVersionWith('dataCharacterSet')} or later`,
    ),
  ];
}

const fieldsOf = ({ source: { exclude, ...source }, ...spec }: Spec) => ({
  ...spec,
  source,
  'source.exclude': exclude,
});

function changedFields(before: Record<string, unknown>, after: Record<string, unknown>): string[] {
  return Object.keys({ ...before, ...after }).filter(
    (field) => canonicalJson(before[field]) !== canonicalJson(after[field]),
  );
}

function frozenProblems(previous: Import, changed: string[]): Problem[] {
  const { status } = previous;
  // Once a retry is accepted, its precheck may be reading the spec.
  const isStopped = (status.phase === 'Failed' || status.phase === 'Cancelled') && !isRetryDue(previous);
  const anew = 'delete the Import, or apply one of another name';
  return changed.flatMap((field) => {
    const path = `spec.${field}`;
    if (ALWAYS_MUTABLE.includes(field) || (field === 'onDuplicate' && status.held && !status.plan)) return [];
    if (field === 'after') return unless(!status.plan || isStopped, path, 'cannot change once the import has begun');
    if (MUTABLE_WHEN_STOPPED.includes(field))
      return unless(isStopped, path, 'can change only while the import is Failed or Cancelled');
    if (MUTABLE_UNTIL_WRITTEN.includes(field) && isStopped)
      return unless(!hasWritten(status), path, `cannot change once rows have been imported; ${anew}`);
    return { path, message: `cannot change; ${anew}` };
  });
}
