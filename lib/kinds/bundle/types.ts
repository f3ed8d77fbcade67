// Types of object, as the Cluster's settings and access rules name them: `ConfigMap`, `Deployment.apps`.
import { groupOf, MANAGE, type RbacRule } from '../../kit/index.ts';
import type { Settings } from './schema.ts';

export interface Typed {
  apiVersion: string;
  kind: string;
}

const RBAC_GROUP = 'rbac.authorization.k8s.io';
export const CRD = 'CustomResourceDefinition.apiextensions.k8s.io';
export const CLUSTER_ROLE = `ClusterRole.${RBAC_GROUP}`;
export const INGRESS = 'Ingress.networking.k8s.io';
export const JOB = 'Job.batch';

const inGroup = (group: string, kinds: string) => kinds.split(/\s+/).map((kind) => `${kind}.${group}`);

/** They call pods, which must be there first. */
const INTERCEPTORS = new Set([
  'APIService.apiregistration.k8s.io',
  ...inGroup('admissionregistration.k8s.io', 'MutatingWebhookConfiguration ValidatingWebhookConfiguration'),
]);
const CLUSTER_WIDE = new Set([
  ...'Namespace Node PersistentVolume'.split(' '),
  CRD,
  ...INTERCEPTORS,
  ...inGroup(RBAC_GROUP, 'ClusterRole ClusterRoleBinding'),
  ...inGroup(
    'admissionregistration.k8s.io',
    'MutatingAdmissionPolicy MutatingAdmissionPolicyBinding ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding',
  ),
  ...inGroup('storage.k8s.io', 'StorageClass CSIDriver VolumeAttributesClass'),
  ...inGroup('flowcontrol.apiserver.k8s.io', 'FlowSchema PriorityLevelConfiguration'),
  'IngressClass.networking.k8s.io',
  'PriorityClass.scheduling.k8s.io',
  'RuntimeClass.node.k8s.io',
]);
const WORKLOADS = new Set([
  'Pod',
  'ReplicationController',
  ...inGroup('apps', 'Deployment StatefulSet DaemonSet ReplicaSet'),
  ...inGroup('batch', 'Job CronJob'),
]);

/** Without the version: an object is the same object in every version of its type. */
export const typeName = (typed: Typed): string => [typed.kind, groupOf(typed)].filter(Boolean).join('.');

export const isRbac = (typed: Typed): boolean => groupOf(typed) === RBAC_GROUP;

/** Objects are applied from the lowest tier up, and deleted from the highest down. */
export const TIERS = { containers: 0, others: 1, bindings: 2, workloads: 3, custom: 4, interceptors: 5 } as const;

export function tierOf(typed: Typed): number {
  const name = typeName(typed);
  if (name === 'Namespace' || name === CRD) return TIERS.containers;
  if (INTERCEPTORS.has(name)) return TIERS.interceptors;
  if (WORKLOADS.has(name)) return TIERS.workloads;
  // The API server reads a binding's role, to see what it grants.
  if (isRbac(typed) && typed.kind.endsWith('Binding')) return TIERS.bindings;
  // Another project's objects may have finalizers, which need its workloads.
  return /^[a-z]*$|^[a-z]+(\.authorization)?\.k8s\.io$/.test(groupOf(typed)) ? TIERS.others : TIERS.custom;
}

const allowedTypes = ({ allow }: Settings) =>
  allow.map((entry): Exclude<typeof entry, string> => (typeof entry === 'string' ? { type: entry } : entry));

export const isAllowed = (settings: Settings, typed: Typed): boolean =>
  allowedTypes(settings).some(({ type }) => type === typeName(typed));

/** Intake has no cluster to ask. The step holds this against discovery before it writes. */
export const isClusterWide = (settings: Settings | undefined, name: string): boolean =>
  (settings && allowedTypes(settings).find(({ type }) => type === name)?.clusterWide) ?? CLUSTER_WIDE.has(name);

function pluralOf(kind: string): string {
  const word = kind.toLowerCase();
  if (word === 'endpoints') return word;
  return /(s|x|z|ch|sh)$/.test(word) ? `${word}es` : `${word.replace(/(?<=[^aeiou])y$/, 'ie')}s`;
}

export const rbacFor = (settings: Settings): RbacRule[] =>
  allowedTypes(settings).map(({ type, plural, escalate }) => {
    const [kind = '', ...group] = type.split('.');
    return {
      apiGroups: [group.join('.')],
      resources: [plural ?? pluralOf(kind)],
      clusterWide: isClusterWide(settings, type),
      verbs: [...MANAGE, ...(escalate ? ['bind', 'escalate'] : [])],
    };
  });

interface Defining extends Typed {
  spec?: { group?: unknown; scope?: unknown; names?: { kind?: unknown; plural?: unknown } };
}

/** The `allow` that these objects need. Only a CRD among them can tell a custom type's scope and plural. */
export function allowFor(objects: Defining[]): Settings['allow'] {
  const crds = objects.filter((object) => typeName(object) === CRD);
  return [...new Map(objects.map((object) => [typeName(object), object]))]
    .toSorted(([a], [b]) => (a < b ? -1 : 1))
    .map(([type, object]) => {
      const { names, scope } =
        crds.find(({ spec }) => spec?.group === groupOf(object) && spec.names?.kind === object.kind)?.spec ?? {};
      const particulars = {
        ...(typeof names?.plural === 'string' && names.plural !== pluralOf(object.kind) && { plural: names.plural }),
        ...(scope === 'Cluster' && { clusterWide: true }),
      };
      return Object.keys(particulars).length > 0 ? { type, ...particulars } : type;
    });
}
