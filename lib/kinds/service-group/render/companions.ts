// The objects beside a workload: its files, its autoscaler, its disruption budget and its service account.
import { ConfigMaps, HorizontalPodAutoscalers, PodDisruptionBudgets, ServiceAccounts } from '../../../kit/index.ts';
import { appOf, type Group, metadataFor, metadataOf, type Piece, piece, selectorOf } from '../group.ts';
import type { Service } from '../schema.ts';
import { filesOf } from './volumes.ts';

export function renderFiles(group: Group, service: Service): Piece[] {
  const files = filesOf(group, service);
  return files ? [piece(ConfigMaps, metadataFor(group, service, files.name), { data: files.data })] : [];
}

export function renderAutoscaler(group: Group, service: Service, { type, object }: Piece): Piece[] {
  if (!service.autoscaling) return [];
  const { min, max, memory, cpu = memory ? undefined : 80 } = service.autoscaling;
  const metrics = Object.entries({ cpu, memory }).flatMap(([name, averageUtilization]) =>
    averageUtilization
      ? { type: 'Resource', resource: { name, target: { type: 'Utilization', averageUtilization } } }
      : [],
  );
  const { name } = object.metadata;
  const scaleTargetRef = { apiVersion: type.apiVersion, kind: type.kind, name };
  const spec = { scaleTargetRef, minReplicas: min, maxReplicas: max, metrics };
  return [piece(HorizontalPodAutoscalers, metadataFor(group, service, name), { spec })];
}

export function renderBudget(group: Group, service: Service, name: string): Piece[] {
  if (!service.disruptionBudget) return [];
  const spec = {
    ...service.disruptionBudget,
    selector: { matchLabels: selectorOf(group, appOf(group, service)) },
    // Or a pod that crashes would block every drain of its node.
    unhealthyPodEvictionPolicy: 'AlwaysAllow',
  };
  return [piece(PodDisruptionBudgets, metadataFor(group, service, name), { spec })];
}

/**
 * Nobody else can have made an account in a new namespace, so there the group makes every one that it names.
 * One that it has made stays its own while it is named, and so loses a role that the spec no longer gives it.
 */
export function renderServiceAccounts(group: Group): Piece[] {
  const accounts = new Map<string, Record<string, string> | undefined>();
  for (const { serviceAccountName: name, serviceAccountAnnotations: annotations } of group.spec.services) {
    if (!name || name === 'default') continue;
    if (annotations || !group.spec.projectNamespace || group.found.seen.find(ServiceAccounts, name))
      accounts.set(name, annotations ?? accounts.get(name));
  }
  return [...accounts].map(([name, annotations]) =>
    piece(ServiceAccounts, { ...metadataOf(group, name), annotations }),
  );
}
