import type { AccessRule } from '../api/cluster.ts';
import { matchesAny } from './patterns.ts';

export function allowsNamespace({ namespaces = ['*'] }: AccessRule, namespace: string): boolean {
  return namespace.startsWith('kube-') ? namespaces.includes(namespace) : matchesAny(namespaces, namespace);
}
