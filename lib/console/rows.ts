// How one resource reads in a list.
import {
  conditionOf,
  isCluster,
  keyOf,
  type ObservedResource,
  OWNER_LABELS,
  refOfResource,
  SCHEDULE_LABEL,
} from '../api/resource.ts';
import { codeFor, columnsOf, progressOf, standingOf, verdictOf } from '../client/presentation.ts';
import type { ResourceView, Row } from './shapes.ts';

export type Summary = Omit<Row, 'columns' | 'progress' | 'runs'>;

/** `cluster` may know that it is unreachable before the resource's own step has found that out. */
export function summaryOf(resource: ObservedResource, cluster: ObservedResource | undefined): Summary {
  const { metadata, status } = resource;
  const ready = conditionOf(status, 'Ready');
  const { reason, message } = verdictOf(resource);
  const own: Summary = {
    ...refOfResource(resource),
    key: keyOf(refOfResource(resource)),
    standing: standingOf(resource),
    phase: status.phase,
    reason,
    message,
    paused: metadata.paused,
    labels: metadata.labels ?? {},
    since: ready?.lastTransitionTime ?? metadata.creationTimestamp,
  };
  if (own.standing === 'stalled') return own;
  if (isCluster(resource)) return ready?.status === 'Unknown' ? { ...own, standing: 'unknown' } : own;
  const connection = cluster && conditionOf(cluster.status, 'Ready');
  const isWatched = metadata.nextReconcileTime !== undefined;
  const cause = [ready, isWatched ? connection : undefined].find((it) => it?.reason === 'ClusterUnreachable');
  if (!cause) return own;
  return {
    ...own,
    standing: 'unknown',
    phase: 'Unknown',
    reason: cause.reason,
    message: `${cause.message}. It was ${status.phase} when last seen`,
    since: cause.lastTransitionTime,
  };
}

export const rowOf = (resource: ObservedResource, summary: Summary): Row => ({
  ...summary,
  columns: columnsOf(resource).filter(({ value }) => value !== undefined && value !== ''),
  progress: summary.standing === 'unknown' ? undefined : progressOf(resource),
});

export const startsRuns = (resource: ObservedResource): boolean => codeFor(resource)?.kind.applies !== undefined;

export function offspringOf(resource: ObservedResource, spansClusters = false): ResourceView['offspring'] {
  const { cluster, namespace, name } = resource.metadata;
  if (spansClusters)
    return {
      title: 'Its resources',
      search: `label:${OWNER_LABELS.parent}=${name} label:${OWNER_LABELS.parentNamespace}=${namespace}`,
    };
  if (!startsRuns(resource)) return undefined;
  return { title: 'Kept runs', search: `cluster:${cluster} namespace:${namespace} label:${SCHEDULE_LABEL}=${name}` };
}
