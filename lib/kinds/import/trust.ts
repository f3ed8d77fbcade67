// Under access rules, senders are tenants: what belongs to the Cluster or the stack is not theirs to point anywhere.
import { allowsNamespace, type Manifest, type Problem, type Reach } from '../../kit/index.ts';
import type { Spec } from './schema.ts';
import { fieldPath, locationOf, parseSource } from './source.ts';
import type { ImportCluster } from './status.ts';

/** A patch of these decides where the pod runs, and not what it does. */
const PLACEMENT = new Set([
  'nodeSelector',
  'tolerations',
  'affinity',
  'topologySpreadConstraints',
  'priorityClassName',
]);

export function reachOf({ spec }: Manifest<Spec>): Reach {
  // A source that does not parse is refused by validation.
  const source = parseSource(spec.source).value;
  const named = (field: 'roleArn' | 'endpoint') => {
    const value = spec.source[field] ?? source?.[field];
    return value ? [{ path: fieldPath(spec.source, field), value }] : [];
  };
  return {
    sourceRoles: named('roleArn'),
    sourceEndpoints: named('endpoint'),
    pods: [
      { path: 'spec.podPatch', value: spec.podPatch },
      { path: 'spec.serviceAccountName', value: { serviceAccountName: spec.serviceAccountName } },
    ],
  };
}

export function trustProblems({ metadata, spec }: Manifest<Spec>, cluster: ImportCluster): Problem[] {
  const source = parseSource(spec.source).value;
  if (!source) return [];
  const { settings } = cluster;
  const { namespace = '' } = metadata;
  const problems: Problem[] = [];
  const refuse = (path: string, message: string) => problems.push({ path, message });

  if (source.endpoint && source.endpoint !== settings.source.endpoint && !spec.source.credentialsSecretRef)
    refuse(
      fieldPath(spec.source, 'endpoint'),
      "the stack's and the Cluster's credentials go to no other endpoint; give spec.source.credentialsSecretRef",
    );
  if (!cluster.spec.access) return problems;

  if (!source.roleArn && !spec.source.credentialsSecretRef) {
    const remedy = 'give spec.source.roleArn or spec.source.credentialsSecretRef';
    const shared = settings.source.sharedPrefixes.map((prefix) => prefix.replaceAll('{namespace}', namespace));
    if (!shared.some((prefix) => locationOf(source).startsWith(prefix)))
      refuse('spec.source.uri', `is outside settings.Import.source.sharedPrefixes of ${cluster.name}; ${remedy}`);
  }

  const lent = settings.source.credentialsSecretRef;
  const references = {
    'spec.source.credentialsSecretRef': spec.source.credentialsSecretRef,
    'spec.target.passwordSecretRef': spec.target.passwordSecretRef,
  };
  for (const [path, ref] of Object.entries(references))
    if (lent && ref?.name === lent.name && (lent.namespace ?? namespace) === namespace)
      refuse(path, "names the Cluster's own credentials");

  if (
    lent &&
    !spec.source.credentialsSecretRef &&
    !settings.allowCustomPods &&
    exposesCopy(cluster, lent.namespace ?? namespace, namespace)
  )
    refuse(
      'spec.source.credentialsSecretRef',
      `is needed, as other kinds' pods in ${namespace} could read the keys that ${cluster.name} lends; or limit that namespace's access rules to kinds: [Import]`,
    );

  const lendsIdentity =
    lent ?? settings.serviceAccountName ?? settings.source.roleArn ?? settings.nodeGroup ?? settings.podPatch;
  if (lendsIdentity && !settings.allowCustomPods) {
    const why = `could use the credentials of ${cluster.name}, which needs settings.Import.allowCustomPods`;
    const patched = [
      ...Object.keys(spec.podPatch?.spec ?? {}).flatMap((key) => (PLACEMENT.has(key) ? [] : `spec.${key}`)),
      ...Object.keys(spec.podPatch?.metadata ?? {}).flatMap((key) => (key === 'labels' ? [] : `metadata.${key}`)),
    ];
    if (spec.image) refuse('spec.image', `another image ${why}`);
    for (const field of patched) refuse(`spec.podPatch.${field}`, `a pod changed here ${why}`);
  }
  return problems;
}

/** Any pod can mount Lightning's Secret, so keys are copied only where whoever can run one could have them anyway. */
function exposesCopy({ spec: { access = [] } }: ImportCluster, from: string, to: string): boolean {
  return access.some(
    (rule) =>
      (rule.kinds ?? ['*']).some((kind) => kind !== 'Import') &&
      allowsNamespace(rule, to) &&
      !allowsNamespace(rule, from),
  );
}
