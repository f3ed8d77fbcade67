// Who decides how many pods a workload has. Pure.
import { Deployments, type Live, type ObjectType, StatefulSets } from '../../kit/index.ts';
import type { Group, Piece } from './group.ts';
import type { Service } from './schema.ts';

export type Scalable = { spec?: { replicas?: number } };

export const scalesItself = ({ scale, autoscaling }: Service): boolean =>
  scale === 'external' || autoscaling !== undefined;

/** The replicas of a new workload. */
export const firstScale = ({ scale, autoscaling }: Service): number =>
  autoscaling?.min ?? (scale === 'external' ? 1 : scale);

export const leavesReplicas = ({ type, object }: Piece): boolean =>
  (type === Deployments || type === StatefulSets) && (object as Scalable).spec?.replicas === undefined;

export const targetId = (kind: string, name: string): string => `${kind}/${name}`;

/** `wanted` is what the workload should have now. `written` is absent where an autoscaler owns the number. */
export function replicasOf(
  { found }: Group,
  type: ObjectType<Scalable>,
  name: string,
  service: Service,
  stated = firstScale(service),
): { wanted: number; written?: number } {
  const live: Live<Scalable> | undefined = found.seen.findAny(type, name);
  const actual = live?.spec?.replicas;
  const isOthers = scalesItself(service) || found.autoscalers.has(targetId(type.kind, name));
  // A HorizontalPodAutoscaler does nothing for a workload without pods.
  const isDormant = actual === 0 && service.autoscaling !== undefined;
  return isOthers && actual !== undefined && !isDormant ? { wanted: actual } : { wanted: stated, written: stated };
}
