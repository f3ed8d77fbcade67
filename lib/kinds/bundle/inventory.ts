// What a Bundle has applied, or is about to. Its label alone does not tell: controllers copy labels to what they make.
import { groupBy, hashOf, type KubeObject } from '../../kit/index.ts';
import type { Place } from './schema.ts';
import { type Typed, typeName } from './types.ts';

const placeKey = (place: Typed & { namespace?: string }): string => `${typeName(place)} ${place.namespace ?? ''}`;

export const nameHash = ({ metadata }: KubeObject): string => hashOf(metadata.name, 8);

/** Of two versions of a type, the first counts. */
export function inventoryOf(objects: KubeObject[], others: Place[] = []): Place[] {
  const places = objects.map((object) => {
    const { apiVersion, kind, metadata } = object;
    return { apiVersion, kind, namespace: metadata.namespace, names: [nameHash(object)] };
  });
  return [...groupBy([...places, ...others], placeKey)]
    .toSorted(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([, same]) =>
      same
        .slice(0, 1)
        .map((place) => ({ ...place, names: [...new Set(same.flatMap(({ names }) => names))].toSorted() })),
    );
}
