import type { AccessRule } from '../api/cluster.ts';
import { type ClusterView, type KindDefinition, type Reach } from '../api/kind.ts';
import type { Problem } from '../api/problems.ts';
import type { Manifest, ResourceRef } from '../api/resource.ts';
import { matchesAny } from './patterns.ts';
import { podPolicyViolations } from './pod-policy.ts';

const OPEN: AccessRule = { sourceRoles: ['*'], sourceEndpoints: ['*'] };

/** A sender without its session's name. */
export const principalOf = (sender: string): string => sender.split(':')[0] ?? '';

/** A command id that no other sender can take, as no command can name one with a space. */
export const privateId = (id: string, sender: string): string => `${id} ${principalOf(sender)}`;

/** Why `sender` may not touch this resource; nothing if one of the Cluster's rules allows all of it. */
export function accessProblems(
  cluster: ClusterView<unknown>,
  sender: string,
  ref: ResourceRef,
  reach: Reach = {},
): Problem[] {
  const rules = (cluster.spec.access ?? [OPEN]).filter(
    ({ senders }) => !senders || matchesAny(senders, sender) || matchesAny(senders, principalOf(sender)),
  );
  if (rules.length === 0) return [{ path: '', message: `sender ${sender} has no access to cluster ${cluster.name}` }];

  const own = ref.namespace === undefined ? [] : [{ path: 'metadata.namespace', value: ref.namespace }];
  const refusals = rules.map((rule) => {
    const refuse = (noun: string, wanted: Reach['namespaces'], allows: (value: string) => boolean) =>
      (wanted ?? [])
        .filter(({ value }) => !allows(value))
        .map(({ path, value }) => ({ path, message: `${noun} "${value}" is not allowed on cluster ${cluster.name}` }));
    return [
      ...refuse('kind', [{ path: 'kind', value: ref.kind }], (kind) => matchesAny(rule.kinds ?? ['*'], kind)),
      ...refuse('namespace', [...own, ...(reach.namespaces ?? [])], (name) => allowsNamespace(rule, name)),
      ...refuse('role', reach.sourceRoles, (arn) => matchesAny(rule.sourceRoles ?? [], arn)),
      ...refuse('endpoint', reach.sourceEndpoints, (url) => allowsEndpoint(rule, url)),
    ];
  });
  return refusals.reduce((fewest, problems) => (problems.length < fewest.length ? problems : fewest));
}

/** Everything that the Cluster holds against a manifest: `access`, then `podPolicy`. */
export function admissionProblems(
  kind: KindDefinition,
  manifest: Manifest,
  cluster: ClusterView<unknown>,
  sender: string,
): Problem[] {
  const reach = kind.reach?.(manifest, cluster) ?? {};
  const ref = {
    cluster: cluster.name,
    kind: kind.kind,
    namespace: manifest.metadata.namespace,
    name: manifest.metadata.name,
  };
  const pods = (reach.pods ?? []).flatMap(({ path, value }) =>
    podPolicyViolations(cluster.spec.podPolicy, value).map((message) => ({ path, message })),
  );
  return [...(kind.scope === 'namespace' ? accessProblems(cluster, sender, ref, reach) : []), ...pods];
}

export function allowsNamespace({ namespaces = ['*'] }: AccessRule, namespace: string): boolean {
  return namespace.startsWith('kube-') ? namespaces.includes(namespace) : matchesAny(namespaces, namespace);
}

/** Compares origins, or `https://evil.test/.example.com` would match `https://*.example.com`. */
function allowsEndpoint({ sourceEndpoints = [] }: AccessRule, url: string): boolean {
  const patterns = sourceEndpoints.map((pattern) => pattern.replace(/\/$/, ''));
  return URL.canParse(url) && matchesAny(patterns, new URL(url).origin);
}
