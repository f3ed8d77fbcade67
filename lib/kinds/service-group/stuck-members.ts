// Kubernetes 1.35 began by counting a broken pod of an old revision against an update's budget, so that the update
// which would mend it never starts (https://github.com/kubernetes/kubernetes/issues/137409). Pure.
import type { V1StatefulSet } from '@kubernetes/client-node';
import type { Live } from '../../kit/index.ts';
import type { PodRecord } from './pod-records.ts';
import { isCurrent } from './readiness.ts';

/** The broken, outdated pod that is next in line. As in any update, a new pod that is not ready holds back the rest. */
export function stuckMember(set: Live<V1StatefulSet>, pods: PodRecord[]): PodRecord | undefined {
  const revision = set.status?.updateRevision;
  if (!revision || !isCurrent(set)) return undefined;
  // Below a partition, a pod would only come back as it was.
  const lowest = set.spec?.updateStrategy?.rollingUpdate?.partition ?? 0;
  for (let ordinal = (set.spec?.replicas ?? 0) - 1; ordinal >= lowest; ordinal -= 1) {
    const pod = pods.find(({ name }) => name === `${set.metadata.name}-${ordinal}`);
    if (pod?.ready) continue;
    const isBroken = pod?.trouble !== undefined || pod?.phase === 'Pending';
    return isBroken && pod?.revision !== revision ? pod : undefined;
  }
  return undefined;
}
