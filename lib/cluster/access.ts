import type { AccessRule } from '../api/cluster.ts';
import type { Problem } from '../api/problems.ts';
import type { Manifest, ResourceRef } from '../api/resource.ts';
import { allowsNamespace } from '../kit/access.ts';
import type { ClusterView, KindDefinition, Reach } from '../kit/kind.ts';
import { matchesAny } from '../kit/patterns.ts';
import { ingressAnnotationsOf, isHarmlessAnnotation, rolesIn } from './annotations.ts';
import { podPolicyFor, podPolicyViolations } from './pod-policy.ts';
import { namedInSettings } from './settings.ts';

export interface HeldHost {
  host: string;
  namespace: string;
}

/** A sender without its session's name. */
export const principalOf = (sender: string): string => sender.split(':')[0] ?? '';

/** A command id that no other sender can take, as no command can name one with a space. */
export const privateId = (id: string, sender: string): string => `${id} ${principalOf(sender)}`;

function rulesFor({ spec }: ClusterView<unknown>, sender: string, kind = ''): AccessRule[] {
  const withoutRules = () => ({
    sourceRoles: namedInSettings(spec, kind, ['roleArn']),
    sourceEndpoints: namedInSettings(spec, kind, ['endpoint']).flatMap((url) => originOf(url) ?? []),
  });
  return (
    spec.access?.filter(
      ({ senders }) => !senders || matchesAny(senders, sender) || matchesAny(senders, principalOf(sender)),
    ) ?? [withoutRules()]
  );
}

/** Why `sender` may not touch this resource; nothing if one of the Cluster's rules allows all of it. */
export function accessProblems(
  cluster: ClusterView<unknown>,
  sender: string,
  ref: Pick<ResourceRef, 'kind' | 'namespace'>,
  reach: Reach = {},
): Problem[] {
  const rules = rulesFor(cluster, sender, ref.kind);
  if (rules.length === 0) return [{ path: '', message: `sender ${sender} has no access to cluster ${cluster.name}` }];

  const own = ref.namespace === undefined ? [] : [{ path: 'metadata.namespace', value: ref.namespace }];
  const inPods = (find: (value: unknown) => string[]) =>
    reach.pods?.flatMap(({ path, value }) => find(value).map((found) => ({ path, value: found })));
  const [roles, annotations] = [inPods(rolesIn), inPods(ingressAnnotationsOf)];
  const refusals = rules.map((rule) => {
    const allowsAnnotation = (key: string) =>
      isHarmlessAnnotation(key) || matchesAny(rule.ingressAnnotations ?? ['*'], key);
    const refuse = (noun: string, wanted: Reach['namespaces'], allows: (value: string) => boolean, list?: string) =>
      (wanted ?? [])
        .filter(({ value }) => !allows(value))
        .map(({ path, value }) => ({
          path,
          message: `${noun} "${value}" is not allowed on cluster ${cluster.name}${list ? `; an admin can list it in access[].${list}` : ''}`,
        }));
    return [
      ...refuse('kind', [{ path: 'kind', value: ref.kind }], (kind) => matchesAny(rule.kinds ?? ['*'], kind)),
      ...refuse('namespace', [...own, ...(reach.namespaces ?? [])], (name) => allowsNamespace(rule, name)),
      ...refuse('type', reach.guardedTypes, (type) => matchesAny(rule.objectTypes ?? [], type), 'objectTypes'),
      ...refuse('role', reach.sourceRoles, (arn) => matchesAny(rule.sourceRoles ?? [], arn), 'sourceRoles'),
      ...refuse('endpoint', reach.sourceEndpoints, (url) => allowsEndpoint(rule, url), 'sourceEndpoints'),
      ...refuse('host', reach.databaseHosts, (host) => matchesAny(rule.databaseHosts ?? ['*'], host), 'databaseHosts'),
      ...refuse('role', roles, (role) => matchesAny(rule.podRoles ?? ['*'], role), 'podRoles'),
      ...refuse('annotation', annotations, allowsAnnotation, 'ingressAnnotations'),
      ...refuse('host', reach.hosts, (host) => matchesAny(rule.hosts ?? ['*'], host), 'hosts'),
    ];
  });
  return refusals.reduce((fewest, problems) => (problems.length < fewest.length ? problems : fewest));
}

/** What the Cluster holds against a manifest. `byDefault` marks what no admin has forbidden, but a default. */
export function objections(
  kind: KindDefinition,
  manifest: Manifest,
  cluster: ClusterView<unknown>,
  sender: string,
  reach = kind.reach?.(manifest, cluster) ?? {},
): (Problem & { byDefault: boolean })[] {
  const policy = podPolicyFor(cluster.spec, manifest);
  const ref = { kind: kind.kind, namespace: manifest.metadata.namespace };
  const access = kind.checksAccess ? accessProblems(cluster, sender, ref, reach) : [];
  // Tolerating one object of a guarded type would let any sender add more.
  const byDefault = cluster.spec.access === undefined && !reach.guardedTypes?.length;
  return [
    ...access.map((problem) => ({ ...problem, byDefault })),
    ...(reach.pods ?? []).flatMap(({ path, value }) =>
      podPolicyViolations(policy, value).map((violation) => ({ path, ...violation })),
    ),
  ];
}

/** What a stored resource uses although the defaults refuse it. It is reported, and left running. */
export function toleratedUses(kind: KindDefinition, stored: Manifest, cluster: ClusterView<unknown>): string[] {
  return objections(kind, stored, cluster, '').flatMap(({ byDefault, message }) => (byDefault ? [message] : []));
}

/** Everything that the Cluster holds against a manifest: `access`, then `podPolicy`. */
export function admissionProblems(
  kind: KindDefinition,
  manifest: Manifest,
  cluster: ClusterView<unknown>,
  sender: string,
  stored?: Manifest,
): Problem[] {
  const tolerated = stored ? toleratedUses(kind, stored, cluster) : [];
  return objections(kind, manifest, cluster, sender).flatMap(({ path, message }) =>
    tolerated.includes(message) ? [] : [{ path, message }],
  );
}

const originOf = (url: string) => (URL.canParse(url) ? new URL(url).origin : undefined);

/** Compares origins, or `https://evil.test/.example.com` would match `https://*.example.com`. */
function allowsEndpoint({ sourceEndpoints = [] }: AccessRule, url: string): boolean {
  const origin = originOf(url);
  const patterns = sourceEndpoints.map((pattern) => pattern.replace(/\/$/, ''));
  return origin !== undefined && matchesAny(patterns, origin);
}

/** Kubernetes lets a wildcard cover one label, but some ingress controllers let it cover any number. */
export function overlaps(a: string, b: string): boolean {
  const covers = (wide: string, narrow: string) => wide.startsWith('*.') && narrow.endsWith(wide.slice(1));
  // A rule for every host gets only what no other names.
  return (a === b && a !== '*') || covers(a, b) || covers(b, a);
}

/** Why `sender` may not serve a host, given those that are `held`. It does not say by whom. */
export function hostRefusal(
  cluster: ClusterView<unknown>,
  sender: string,
  { host, namespace }: HeldHost,
  held: readonly HeldHost[],
): string | undefined {
  const rules = rulesFor(cluster, sender);
  if (rules.some((rule) => allowsNamespace(rule, namespace) && matchesAny(rule.hosts ?? [], host))) return undefined;
  const isForeign = (other: string) => other !== namespace && !rules.some((rule) => allowsNamespace(rule, other));
  return held.some((other) => overlaps(host, other.host) && isForeign(other.namespace))
    ? `host "${host}" overlaps one in a namespace that its sender may not use; choose another, or an admin can list it in access[].hosts`
    : undefined;
}
