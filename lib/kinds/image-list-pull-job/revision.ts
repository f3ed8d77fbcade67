import { hashOf } from '../../kit/index.ts';
import { normaliseImage } from './image-reference.ts';
import type { Spec } from './schema.ts';

/** What each image's pull is made from: the spec without the fields whose change must restart nothing. */
export function templateOf({
  images: _images,
  backend: _backend,
  parallelism: _parallelism,
  completionPolicy,
  ...rest
}: Spec) {
  const { ttlSecondsAfterFinished: _ttl, ...completion } = completionPolicy;
  return { ...rest, completionPolicy: completion };
}

export const templateHash = (spec: Spec): string => hashOf(templateOf(spec));

export const revisionOf = (spec: Spec): string =>
  hashOf([templateHash(spec), spec.images.map((image) => normaliseImage(image) ?? image).toSorted()]);

/** The same inputs always give the same name, so no crash can leave a duplicate. */
export const childName = (parent: string, identity: unknown[]): string =>
  `${parent.slice(0, 46).replace(/(?<![-.])[-.]+$/, '')}-${hashOf(identity)}`;
