// Groups of one name, in different namespaces of Lullplane, would write the same objects.
import { displayName, type Manifest, type Problem, when } from '../../kit/index.ts';
import { namespaceOf } from './group.ts';
import type { Spec } from './schema.ts';

export const remedyForNamesake = ({ projectNamespace }: Spec): string =>
  projectNamespace
    ? 'give this group another name or another spec.projectNamespace'
    : 'give this group another name or spec.type, or run it in a namespace of your choice with spec.projectNamespace';

export function refuseNamesake(manifest: Manifest<Spec>, namesake: Manifest<Spec>): Problem[] {
  const { projectNamespace, services } = manifest.spec;
  const namespace = namespaceOf(manifest);
  const overlaps = services.some(({ name }) => namesake.spec.services.some((other) => other.name === name));
  return when(
    namespace === namespaceOf(namesake) && (!projectNamespace || overlaps),
    'metadata.name',
    `${displayName({ kind: namesake.kind, ...namesake.metadata })} already runs in the namespace ${namespace}; ${remedyForNamesake(manifest.spec)}`,
  );
}
