import type { ClusterSpec, PodPolicy } from '../api/cluster.ts';
import type { Manifest } from '../api/resource.ts';
import { isRecord } from '../api/values.ts';
import { matchesAny } from '../kit/patterns.ts';
import {
  INJECTOR_ANNOTATIONS,
  ingressAnnotationsOf,
  isHarmlessAnnotation,
  rolesIn,
  rolesNamedBy,
} from './annotations.ts';
import { namedInSettings } from './settings.ts';

export interface Violation {
  message: string;
  /** No admin has forbidden it, so only commands are refused for it, and what already runs is left running. */
  byDefault: boolean;
}

/** `lent` are the service accounts and priority classes that the kind's settings name. */
type Policy = PodPolicy & { lent?: Partial<Record<List, string[]>>; namespace?: string };
type Flag = 'allowHostPath' | 'allowHostNetwork' | 'allowPrivileged' | 'allowControlPlane' | 'allowExternalServices';
type List =
  | 'serviceAccounts'
  | 'priorityClasses'
  | 'runtimeClasses'
  | 'externalIPs'
  | 'podRoles'
  | 'ingressAnnotations';

/** What Kubernetes' baseline Pod Security Standard lets a container add. */
const BASELINE_CAPABILITIES = new Set(
  'AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT'.split(
    ' ',
  ),
);
const BASELINE_SELINUX_TYPES = new Set([
  '',
  'container_t',
  'container_init_t',
  'container_kvm_t',
  'container_engine_t',
]);
const BASELINE_SYSCTLS = new Set([
  'kernel.shm_rmid_forced',
  ...`ip_local_port_range ip_local_reserved_ports ip_unprivileged_port_start ping_group_range tcp_fin_timeout
      tcp_keepalive_intvl tcp_keepalive_probes tcp_keepalive_time tcp_rmem tcp_syncookies tcp_wmem`
    .split(/\s+/)
    .map((name) => `net.ipv4.${name}`),
]);
const CONTROL_PLANE = /node-role\.kubernetes\.io\/(control-plane|master)"/;
/** The node attaches these with its own rights, whoever owns them. */
const DISKS_BY_ADDRESS = new Set(
  `awsElasticBlockStore azureDisk cephfs cinder fc flexVolume gcePersistentDisk gitRepo glusterfs iscsi nfs portworxVolume
   rbd vsphereVolume`.split(/\s+/),
);
/** Maps whose keys are users' own words, not fields. */
const FREE_FORM = new Set(['labels', 'annotations', 'matchLabels', 'nodeSelector', 'data', 'stringData']);

export const podPolicyFor = (spec: ClusterSpec, { kind, metadata }: Manifest): Policy => ({
  ...spec.podPolicy,
  namespace: metadata.namespace,
  lent: {
    serviceAccounts: namedInSettings(spec, kind, ['serviceAccountName', 'serviceAccount']),
    priorityClasses: namedInSettings(spec, kind, ['priorityClassName']),
    podRoles: rolesIn(spec.settings[kind]),
  },
});

/**
 * What `value` does against the policy. It looks at every depth, so it finds pod specs in workloads and in other
 * operators' resources alike.
 */
export function podPolicyViolations(policy: Policy, value: unknown): Violation[] {
  // A CRD's schemas name a pod's fields, and run nothing. The rest is judged, as a patch could call itself a CRD.
  const isCrd =
    isRecord(value) && value.kind === 'CustomResourceDefinition' && value.apiVersion === 'apiextensions.k8s.io/v1';
  return violationsIn(
    policy,
    isCrd && isRecord(value.spec) ? { ...value, spec: { ...value.spec, versions: [] } } : value,
  );
}

/** Another operator's resource may well have a pod template in a field named `data`. */
const isFreeForm = (field: string, map: object) =>
  FREE_FORM.has(field) && Object.values(map).every((inner) => typeof inner === 'string' || (inner ?? null) === null);

function violationsIn(policy: Policy, value: unknown): Violation[] {
  if (typeof value !== 'object' || value === null) return [];
  const found = Object.entries(value).flatMap(([field, inner]) => [
    ...violationsOfField(policy, field, inner),
    ...(isRecord(inner) && isFreeForm(field, inner) ? [] : violationsIn(policy, inner)),
  ]);
  const annotations = ingressAnnotationsOf(value).filter((key) => !isHarmlessAnnotation(key));
  found.push(...unlisted(policy, 'ingressAnnotations', 'annotation', annotations));
  return [...new Map(found.map((violation) => [violation.message, violation])).values()];
}

/** `isHarmless` decides where the Cluster has no such list. */
function unlisted(
  policy: Policy,
  list: List,
  noun: string,
  names: unknown[],
  isHarmless: (name: string) => boolean = () => false,
): Violation[] {
  return names
    .filter((name): name is string => typeof name === 'string' && name !== '' && !policy.lent?.[list]?.includes(name))
    .filter((name) => !(policy[list] ? matchesAny(policy[list], name) : isHarmless(name)))
    .map((name) => ({
      message: `${noun} "${name}" is not in the Cluster's podPolicy.${list}`,
      byDefault: policy[list] === undefined,
    }));
}

const itemsOf = (list: unknown) => (Array.isArray(list) ? list.filter(isRecord) : []);
const toleratesEverything = ({ key, effect }: Record<string, unknown>) => !key && (!effect || effect === 'NoSchedule');
const selectsControlPlane = ({ key, operator }: Record<string, unknown>) =>
  CONTROL_PLANE.test(JSON.stringify(key ?? '')) && (operator === 'In' || operator === 'Exists');

function violationsOfField(policy: Policy, field: string, value: unknown): Violation[] {
  const needs = (flag: Flag, used: boolean, byDefault = false, what = field): Violation[] =>
    used && !policy[flag]
      ? [{ message: `${what} is not allowed unless the Cluster sets podPolicy.${flag}`, byDefault }]
      : [];
  const listed = (list: List, noun: string, isHarmless: (name: string) => boolean): Violation[] =>
    unlisted(policy, list, noun, [value].flat(), isHarmless);
  const fields = isRecord(value) ? value : {};

  switch (field) {
    case 'hostPath':
      return needs('allowHostPath', isRecord(value));
    case 'hostNetwork':
    case 'hostPID':
    case 'hostIPC':
    case 'hostPort':
      return needs('allowHostNetwork', Boolean(value));
    case 'privileged':
    case 'hostProcess':
      return needs('allowPrivileged', value === true);
    case 'capabilities':
      return needs(
        'allowPrivileged',
        Array.isArray(fields.add) && fields.add.some((name) => !BASELINE_CAPABILITIES.has(String(name))),
      );
    case 'seccompProfile':
    case 'appArmorProfile':
      return needs('allowPrivileged', fields.type === 'Unconfined', true, `an Unconfined ${field}`);
    case 'annotations': {
      const isUnconfined = Object.entries(fields).some(
        ([key, profile]) =>
          key.startsWith('container.apparmor.security.beta.kubernetes.io/') && profile === 'unconfined',
      );
      return [
        ...needs('allowPrivileged', isUnconfined, true, 'an Unconfined appArmorProfile'),
        ...INJECTOR_ANNOTATIONS.flatMap(([key, flag]) => needs(flag, key in fields, true, `the annotation ${key}`)),
        ...unlisted(policy, 'podRoles', 'role', rolesNamedBy(fields)),
      ];
    }
    // The kubelet makes these calls, from the node's network.
    case 'httpGet':
    case 'tcpSocket':
      return needs('allowHostNetwork', Boolean(fields.host), true, `${field}.host`);
    case 'sysctls':
      return itemsOf(value).flatMap(({ name }) =>
        needs('allowPrivileged', !BASELINE_SYSCTLS.has(String(name)), true, `the sysctl ${String(name)}`),
      );
    case 'type': {
      const isForbidden = policy.allowExternalServices === false && (value === 'LoadBalancer' || value === 'NodePort');
      return needs('allowExternalServices', isForbidden, false, `a Service of the type ${String(value)}`);
    }
    case 'procMount':
      return needs('allowPrivileged', value === 'Unmasked', true);
    case 'seLinuxOptions': {
      const { user, role, type = '' } = fields;
      return needs('allowPrivileged', Boolean(user ?? role) || !BASELINE_SELINUX_TYPES.has(String(type)), true);
    }
    // A toleration without a key is common, and harms nobody where no control-plane node takes pods, as on EKS and GKE.
    case 'tolerations':
    case 'nodeSelector': {
      const namesIt = CONTROL_PLANE.test(JSON.stringify(value ?? ''));
      const coversIt = policy.allowControlPlane === false && itemsOf(value).some(toleratesEverything);
      return needs('allowControlPlane', namesIt || coversIt, true, `reaching the control plane by ${field}`);
    }
    case 'matchExpressions':
      return needs(
        'allowControlPlane',
        itemsOf(value).some(selectsControlPlane),
        true,
        'an affinity for the control plane',
      );
    // The scheduler holds it against the other namespaces' pods too.
    case 'podAntiAffinity': {
      const terms = itemsOf(fields.requiredDuringSchedulingIgnoredDuringExecution);
      const reachesOut = terms.some(
        ({ namespaces = [], namespaceSelector }) =>
          namespaceSelector ?? [namespaces].flat().some((name) => name !== policy.namespace),
      );
      return needs('allowPrivileged', reachesOut, true, 'a required anti-affinity to other namespaces');
    }
    case 'nodeName':
      return needs('allowControlPlane', Boolean(value), true, 'nodeName, which passes by every NoSchedule taint,');
    case 'serviceAccount':
    case 'serviceAccountName':
      return value === 'default' ? [] : listed('serviceAccounts', 'service account', () => false);
    case 'priorityClassName':
      return listed('priorityClasses', 'priority class', (name) => !name.startsWith('system-'));
    case 'runtimeClassName':
      return listed('runtimeClasses', 'runtime class', () => true);
    case 'externalIPs':
      return listed('externalIPs', 'external IP', () => false);
    default:
      return needs('allowHostPath', DISKS_BY_ADDRESS.has(field) && isRecord(value), true, `an inline ${field} volume`);
  }
}
