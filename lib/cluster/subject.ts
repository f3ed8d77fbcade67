import type { Problem } from '../api/problems.ts';
import type { Manifest } from '../api/resource.ts';
import { type ClusterView, clusterView, type KindDefinition } from '../kit/kind.ts';

export interface Subject {
  kind: KindDefinition;
  manifest: Manifest;
  view: ClusterView<unknown>;
  /** Puts a problem where the sender wrote its field. */
  locate: (problem: Problem) => Problem;
}

/** What a Cluster's rules judge: the manifest that this one `applies`, or else this one. */
export function subjectOf(
  kind: KindDefinition,
  manifest: Manifest,
  view: ClusterView<unknown>,
  kinds: readonly KindDefinition[],
): Subject {
  const applied = kind.applies?.(manifest, kinds);
  if (!applied) return { kind, manifest, view, locate: (problem) => problem };
  return {
    ...applied,
    view: clusterView(applied.kind, view.name, view.spec),
    locate: ({ path, message }) => ({ path: path && `${applied.path}.${path}`, message }),
  };
}
