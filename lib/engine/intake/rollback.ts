import type { Revision } from '../../api/events.ts';
import { canonicalJson } from '../../api/hash.ts';
import type { Checked } from '../../api/problems.ts';
import type { Manifest } from '../../api/resource.ts';
import type { KindDefinition } from '../../kit/kind.ts';
import { checkManifest } from '../../kit/manifest.ts';

/** The manifest that a rollback applies. `revisions` end with the present one. */
export function rollbackTarget(
  kind: KindDefinition,
  revisions: Revision[],
  toGeneration: number | undefined,
): Checked<{ manifest: Manifest; generation: number }> {
  const present = revisions.at(-1);
  const { paused = null } = (present?.manifest.spec ?? {}) as { paused?: unknown };
  // Some kinds are paused by their spec, and a rollback never changes whether a resource is paused.
  const checked = ({ manifest }: Revision) =>
    checkManifest(kind, { ...manifest, spec: { ...(manifest.spec as object), paused } });
  const contentOf = (revision: Revision) => {
    const { value } = checked(revision);
    return canonicalJson(value && kind.releaseOf ? kind.releaseOf(value.spec) : value);
  };
  const differs = (revision: Revision) => present && contentOf(revision) !== contentOf(present);
  const target = revisions.findLast((each) =>
    toGeneration === undefined ? each.wasReady && differs(each) : each.generation === toGeneration,
  );
  if (!target) {
    const kept = revisions.map(({ generation }) => generation).join(', ');
    const cause =
      toGeneration === undefined
        ? 'no other revision was ever Ready, so name one'
        : `no revision of generation ${toGeneration} is kept`;
    return { problems: [{ path: 'toGeneration', message: `${cause}; those kept are ${kept}` }] };
  }
  const { value: manifest, problems } = checked(target);
  if (problems) return { problems };
  // With its earlier stages, a Rollout would lose sight of clusters that only the bad release has reached.
  const now = toGeneration === undefined && present && kind.releaseOf && checked(present).value;
  const restored = now ? { ...now, spec: { ...(now.spec as object), ...kind.releaseOf?.(manifest.spec) } } : manifest;
  return { value: { manifest: restored, generation: target.generation } };
}
