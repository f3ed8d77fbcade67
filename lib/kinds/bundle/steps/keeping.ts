// A kept object is free for another resource to adopt, and returns without that to a Bundle of the same name.
import { displayName, type Live, type ObjectType, OWNER_ANNOTATION, OWNER_LABEL } from '../../../kit/index.ts';
import type { Here } from './load.ts';
import type { Found } from './survey.ts';

const KEPT_ANNOTATION = 'lullplane.io/kept-from';

const ownName = ({ resource: { kind, metadata } }: Here) => displayName({ kind, ...metadata });

/** If the object is as it was seen: someone may be adopting it. */
const mark = ({ kube }: Here, type: ObjectType, { metadata }: Live, marks: object) =>
  kube.patch(type, metadata, { metadata: { ...marks, resourceVersion: metadata.resourceVersion } });

export const isSetAside = (here: Here, { metadata: { annotations = {} } }: Live): boolean =>
  annotations[KEPT_ANNOTATION] === ownName(here) && !(OWNER_ANNOTATION in annotations);

/** The label stays as long as the Bundle does, which so goes on reporting the object. */
export async function setAside(here: Here, { type, live }: Found): Promise<void> {
  await mark(here, type, live, {
    annotations: { [OWNER_ANNOTATION]: null, [KEPT_ANNOTATION]: ownName(here) },
    ...(here.resource.metadata.deletionTimestamp && { labels: { [OWNER_LABEL]: null } }),
  });
}

export async function takeBack(here: Here, type: ObjectType, live: Live): Promise<void> {
  await mark(here, type, live, {
    annotations: { [OWNER_ANNOTATION]: ownName(here), [KEPT_ANNOTATION]: null },
    labels: { [OWNER_LABEL]: here.resource.metadata.uid },
  });
}
