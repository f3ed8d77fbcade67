import { canonicalJson } from '../../api/hash.ts';
import { parseQuantity } from '../../api/kubernetes.ts';
import { type Problem, unless } from '../../api/problems.ts';
import type { Manifest } from '../../api/resource.ts';
import { messageOf } from '../../api/values.ts';
import { parseRule } from './filter.ts';
import { backendOf, nodePlaceOf } from './plan.ts';
import type { Spec } from './schema.ts';
import { fieldPath, parseSource, sourceOf } from './source.ts';
import type { Import, ImportCluster } from './status.ts';
import { trustProblems } from './trust.ts';
import { firstVersionWith, lightningOf, supports } from './version.ts';

const SERVICE_NAME = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;
const ALWAYS_MUTABLE = ['cancel', 'ttlSecondsAfterFinished'];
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
];

export function validate(
  manifest: Manifest<Spec>,
  { previous, cluster }: { previous?: Import; cluster?: ImportCluster },
): Problem[] {
  const { spec } = manifest;
  const changed = previous ? changedFields(previous.spec, spec) : [];
  // Whatever has become of the Cluster, an import can be stopped.
  if (previous && changed.every((field) => ALWAYS_MUTABLE.includes(field))) return [];
  const own = [...ownProblems(manifest), ...(previous ? frozenProblems(previous, changed) : [])];
  return own.length > 0 ? own : cluster ? clusterProblems(manifest, cluster) : versionProblems(spec);
}

/** Checked again before anything is created, as the Cluster may have changed since. */
export function clusterProblems(manifest: Manifest<Spec>, cluster: ImportCluster): Problem[] {
  const { spec } = manifest;
  const { settings } = cluster;
  const { store, roleArn } = sourceOf(spec, settings);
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
  const { separator = ',', delimiter = '"' } = source.csv ?? {};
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
    ...unless(spec.image || !spec.version, 'spec.version', 'describes spec.image, which is absent'),
    ...Object.entries(resources.limits ?? {}).flatMap(([resource, limit]) =>
      unless(
        parseQuantity(resources.requests?.[resource] ?? '0') <= parseQuantity(limit),
        `spec.resources.requests.${resource}`,
        'is above its limit',
      ),
    ),
    ...(spec.filter ?? []).flatMap((rule, index) => ruleProblems(rule, `spec.filter[${index}]`)),
  ];
}

function ruleProblems(rule: string, path: string): Problem[] {
  try {
    parseRule(rule);
    return [];
  } catch (error) {
    return [{ path, message: messageOf(error) }];
  }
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
      !spec.source.dataCharacterSet || supports(version, 'dataCharacterSet'),
      'spec.source.dataCharacterSet',
      `needs Lightning ${firstVersionWith('dataCharacterSet')} or later`,
    ),
  ];
}

function changedFields(before: Record<string, unknown>, after: Record<string, unknown>): string[] {
  return Object.keys({ ...before, ...after }).filter(
    (field) => canonicalJson(before[field]) !== canonicalJson(after[field]),
  );
}

function frozenProblems({ status }: Import, changed: string[]): Problem[] {
  const isStopped = status.phase === 'Failed' || status.phase === 'Cancelled';
  return changed.flatMap((field) =>
    MUTABLE_WHEN_STOPPED.includes(field)
      ? unless(isStopped, `spec.${field}`, 'can change only while the import is Failed or Cancelled')
      : unless(
          ALWAYS_MUTABLE.includes(field),
          `spec.${field}`,
          'cannot change; delete the Import, or apply one of another name',
        ),
  );
}
