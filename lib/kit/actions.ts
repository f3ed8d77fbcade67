import type { V1Pod } from '@kubernetes/client-node';
import type { Change, Finding } from '../api/answers.ts';
import type { KubeObject, Live, ObjectType } from '../kube/types.ts';
import type { KindDefinition } from './kind.ts';
import type { Surroundings } from './step.ts';

export interface Desired {
  type: ObjectType<unknown>;
  object: KubeObject;
  /** Shown with the object's change. */
  note?: string;
}

/** What a kind tells `run-action`. Nothing here may write. */
export interface Actions<K extends KindDefinition = KindDefinition> {
  kind: K;
  /**
   * For previews: observes every type that the kind owns, through `objects.observe`, and returns what its steps would
   * apply for `resource`, which is the proposed one. What was observed and is not returned (or kept, by `objects.keep`)
   * shows as deleted. When a deletion is previewed, `deletionTimestamp` is set. What the steps would do besides
   * applying and pruning, such as growing a volume, is returned as a `Change`.
   */
  desiredObjects?(surroundings: Surroundings<K>): Promise<(Desired | Change)[]>;
  /**
   * The resource's own pods: the only ones that `logs` and `kill-pod` can reach. `wanted` is the name in the command.
   * Without it, `logs` reaches the pods of the resource's workloads, and `kill-pod` none.
   */
  pods?(surroundings: Surroundings<K>, wanted?: string): Promise<Live<V1Pod>[]>;
  /** The pod that `logs` reads when `wanted` names none of `pods`, but a part of the resource, such as a service. */
  podOfPart?(wanted: string, pods: Live<V1Pod>[], surroundings: Surroundings<K>): Live<V1Pod> | undefined;
  /** The container that `logs` reads unless told another: the kind's own, even if a sidecar was injected before it. */
  container?(pod: Live<V1Pod>, surroundings: Surroundings<K>): string | undefined;
  /** The log that was kept of a pod that is gone. */
  storedLog?(surroundings: Surroundings<K>): Promise<{ pod: string; log: string } | undefined>;
  /** What `doctor` should say of this kind on a cluster. */
  diagnose?(
    surroundings: Pick<Surroundings<K>, 'cluster' | 'kube' | 'pods' | 'cloud' | 'kinds' | 'log'>,
  ): Promise<Finding[]>;
  /** Removes secrets from a log before it is stored in the outcome. */
  redact?(log: string, surroundings: Surroundings<K>): Promise<string>;
}

export const defineActions = <K extends KindDefinition>(kind: K, actions: Omit<Actions<K>, 'kind'>): Actions<K> => ({
  kind,
  ...actions,
});
