// The least RBAC for a set of kinds, derived from their declarations.
import type { RbacRule } from '../api/catalog.ts';
import type { ClusterSpec } from '../api/cluster.ts';
import { groupBy } from '../api/values.ts';
import { core, type KindDefinition, type StepDeclaration } from '../kit/kind.ts';

export interface Permission {
  apiGroup: string;
  resource: string;
  verb: string;
  name?: string;
  clusterWide: boolean;
  optional: boolean;
}

export interface RbacOptions {
  subject: { kind: 'Group' | 'User' | 'ServiceAccount'; name: string; namespace?: string };
  /** Confines Lullplane to these, as far as the kinds allow. */
  namespaces?: string[];
  name?: string;
}

const RBAC_GROUP = 'rbac.authorization.k8s.io';

/** Every step checks that it talks to the Kubernetes cluster that its resource is on. */
export const IDENTITY_RULE: RbacRule = {
  ...core(['namespaces'], ['get']),
  name: 'kube-system',
  clusterWide: true,
  optional: true,
};

/** A step's own rules, and what the engine reads on its behalf: why it is stuck, and which hosts are taken. */
export function stepRules({ rbac }: StepDeclaration): RbacRule[] {
  const uses = (...names: string[]) => rbac.some(({ resources }) => names.some((name) => resources.includes(name)));
  const ingresses = { apiGroups: ['networking.k8s.io'], resources: ['ingresses'], verbs: ['list'] };
  return [
    ...rbac,
    ...(uses('jobs', 'statefulsets', 'daemonsets') ? [{ ...core(['events', 'pods'], ['list']), optional: true }] : []),
    ...(uses('ingresses') ? [{ ...ingresses, clusterWide: true, optional: true }] : []),
  ];
}

const WRITES = new Set(['create', 'patch', 'delete']);
const WORKLOADS = new Set(['deployments', 'statefulsets', 'daemonsets', 'jobs', 'cronjobs']);
/** To try a workload's pods in a preview, and to show them and their logs. */
const FOR_PODS = [core(['pods'], ['create', 'list']), core(['pods/log'], ['get'])];

/** Previews are dry runs of what the steps do, and of a workload's pods, so `run-action` needs those rules too. */
export function rulesOf(kind: KindDefinition): RbacRule[] {
  const { steps, actionRbac = [] } = kind;
  const rules = Object.values(steps).flatMap(stepRules);
  const makesPods = rules.some(({ resources }) => resources.some((name) => WORKLOADS.has(name)));
  return [
    ...rules,
    ...(makesPods ? FOR_PODS.map((rule) => ({ ...rule, optional: true })) : []),
    ...actionRbac,
    ...watchRules(kind),
  ];
}

/** What the watcher needs: to watch what the kind lists and writes, and the nodes if it follows them. */
export const watchRules = (kind: KindDefinition): RbacRule[] =>
  Object.values(kind.steps)
    .flatMap(({ rbac }) => rbac)
    .filter(({ verbs, resources }) =>
      resources.includes('nodes')
        ? kind.followsNodes !== undefined
        : verbs.includes('list') && verbs.some((verb) => WRITES.has(verb)),
    )
    .map((rule) => ({ ...rule, verbs: ['list', 'watch'], optional: true }));

/** The rules that a Cluster's `settings` add to `rulesOf`, with what the engine needs beside them. */
export function rulesBySettings(kind: KindDefinition, settings: ClusterSpec['settings'] = {}): RbacRule[] {
  const rbac = kind.rbacFor?.(kind.settings.parse(settings[kind.kind] ?? {}));
  if (!rbac) return [];
  const steps = Object.fromEntries(Object.entries(kind.steps).map(([name, step]) => [name, { ...step, rbac }]));
  return rulesOf({ ...kind, steps, actionRbac: [] });
}

export function permissionsOf(rules: readonly RbacRule[]): Permission[] {
  const permissions = new Map<string, Permission>();
  for (const { apiGroups, resources, verbs, name, clusterWide = false, optional = false } of rules) {
    for (const [apiGroup, resource] of apiGroups.flatMap((group) => resources.map((each) => [group, each] as const))) {
      for (const verb of verbs) {
        const key = `${apiGroup} ${resource} ${verb} ${clusterWide} ${name}`;
        permissions.set(key, {
          apiGroup,
          resource,
          verb,
          name,
          clusterWide,
          optional: optional && (permissions.get(key)?.optional ?? true),
        });
      }
    }
  }
  return [...permissions].toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([, permission]) => permission);
}

export function rbacObjects(rules: readonly RbacRule[], { subject, namespaces, name = 'lullplane' }: RbacOptions) {
  const apiVersion = `${RBAC_GROUP}/v1`;
  const grant = (role: string, permissions: Permission[], scopes: (string | undefined)[]) => {
    if (permissions.length === 0) return [];
    const byResource = groupBy(permissions, (each) => `${each.apiGroup} ${each.resource} ${each.name}`);
    const roleRules = [...byResource.values()].map((group) => ({
      apiGroups: [group[0]?.apiGroup],
      resources: [group[0]?.resource],
      ...(group[0]?.name && { resourceNames: [group[0].name] }),
      verbs: [...new Set(group.map(({ verb }) => verb))],
    }));
    const bindings = scopes.map((namespace) => ({
      apiVersion,
      kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
      metadata: { name: role, ...(namespace && { namespace }) },
      roleRef: { apiGroup: RBAC_GROUP, kind: 'ClusterRole', name: role },
      subjects: [subject.kind === 'ServiceAccount' ? subject : { apiGroup: RBAC_GROUP, ...subject }],
    }));
    return [{ apiVersion, kind: 'ClusterRole', metadata: { name: role }, rules: roleRules }, ...bindings];
  };

  const permissions = permissionsOf(rules);
  if (!namespaces) return grant(name, permissions, [undefined]);
  return [
    ...grant(
      name,
      permissions.filter(({ clusterWide }) => clusterWide),
      [undefined],
    ),
    ...grant(
      `${name}-namespaced`,
      permissions.filter(({ clusterWide }) => !clusterWide),
      namespaces,
    ),
  ];
}
