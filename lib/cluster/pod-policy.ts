import type { PodPolicy } from '../api/cluster.ts';
import { isRecord } from '../api/values.ts';
import { matchesAny } from './patterns.ts';

/** What Kubernetes' baseline Pod Security Standard lets a container add. */
const BASELINE_CAPABILITIES = new Set(
  'AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT'.split(
    ' ',
  ),
);
/** Maps whose keys are users' own words, not fields. */
const FREE_FORM = new Set(['labels', 'annotations', 'matchLabels', 'nodeSelector', 'data', 'stringData']);

/**
 * What `value` does against the policy. It looks at every depth, so it finds pod specs in workloads and in other
 * operators' resources alike.
 */
export function podPolicyViolations(policy: PodPolicy, value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  const found = Object.entries(value).flatMap(([field, inner]) =>
    FREE_FORM.has(field) ? [] : [...violationsOfField(policy, field, inner), ...podPolicyViolations(policy, inner)],
  );
  return [...new Set(found)];
}

function violationsOfField(policy: PodPolicy, field: string, value: unknown): string[] {
  const needs = (flag: Exclude<keyof PodPolicy, 'serviceAccounts'>, used: boolean) =>
    used && !policy[flag] ? [`${field} is not allowed unless the Cluster sets podPolicy.${flag}`] : [];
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
    case 'capabilities': {
      const added: unknown[] = isRecord(value) && Array.isArray(value.add) ? value.add : [];
      return needs(
        'allowPrivileged',
        added.some((name) => !BASELINE_CAPABILITIES.has(String(name))),
      );
    }
    case 'serviceAccount':
    case 'serviceAccountName': {
      const allowed =
        typeof value !== 'string' || matchesAny(['', 'default', ...(policy.serviceAccounts ?? ['*'])], value);
      return allowed ? [] : [`service account "${value}" is not in the Cluster's podPolicy.serviceAccounts`];
    }
    default:
      return [];
  }
}
