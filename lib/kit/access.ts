import type { AccessRule } from '../api/cluster.ts';
import { matchesAny } from './patterns.ts';

export function allowsNamespace({ namespaces = ['*'] }: AccessRule, namespace: string): boolean {
  return namespace.startsWith('kube-') ? namespaces.includes(namespace) : matchesAny(namespaces, namespace);
}

const HOST_ANNOTATIONS = [
  'nginx.ingress.kubernetes.io/server-alias',
  'external-dns.alpha.kubernetes.io/hostname',
  'cert-manager.io/alt-names',
  'cert-manager.io/common-name',
];

/** The further hosts that an Ingress serves, or gets DNS records or certificates for. They belong in `reach.hosts`. */
export const hostsInAnnotations = (annotations: Record<string, string> = {}): string[] =>
  HOST_ANNOTATIONS.flatMap((key) => annotations[key]?.toLowerCase().match(/[^\s,]+/g) ?? []);
