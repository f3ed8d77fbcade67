// For previews: what a spec does to volumes, which no dry run of the StatefulSet shows.
import type { Change } from '../../../kit/index.ts';
import { isSmaller } from '../decide/storage.ts';
import { type Component, FIELD } from '../names.ts';
import { type Observed, setView } from '../observed.ts';
import { needsRecreation } from '../render/stateful-set.ts';
import type { DmCluster } from '../status.ts';
import { partOf, renderPart, wantsSuspension } from './component.ts';

export const keptClaims = (
  { metadata: { namespace } }: DmCluster,
  { components }: Pick<Observed, 'components'>,
): Change[] =>
  Object.values(components)
    .flatMap(({ slots }) => slots.flatMap(({ claim }) => (claim && !claim.terminating ? claim.name : [])))
    .map((name) => ({ action: 'keep', kind: 'PersistentVolumeClaim', namespace, name, note: 'with its data' }));

/** `replicas`: where the steps will end. */
export function storageChanges(
  resource: DmCluster,
  component: Component,
  observed: Omit<Observed, 'membership'>,
  replicas: number,
): Change[] {
  const { namespace } = resource.metadata;
  const { live, slots } = observed.components[component];
  const own = resource.spec[FIELD[component]];
  const part = own && partOf(resource, component, own);
  if (!live || (part && wantsSuspension(part))) return [];

  const changes = slots.flatMap(({ claim, ordinal }): Change[] => {
    if (!claim || claim.terminating) return [];
    const subject = { kind: 'PersistentVolumeClaim', namespace, name: claim.name };
    if (ordinal >= replicas)
      return resource.spec.enablePVReclaim && (claim.retired || ordinal < setView(live).replicas)
        ? [{ action: 'delete', ...subject, note: 'with its data, as enablePVReclaim is set' }]
        : [];
    if (claim.retired && ordinal >= setView(live).replicas)
      return [{ action: 'delete', ...subject, note: 'it is left from an earlier scale-in; the new pod starts empty' }];
    if (!own || claim.retired || !isSmaller(claim.requested, own.storageSize)) return [];
    const fields = [{ path: 'spec.resources.requests.storage', from: claim.requested, to: own.storageSize }];
    return [{ action: 'change', ...subject, fields, note: 'it cannot shrink again' }];
  });
  if (!part) return changes;
  // As the apply will leave them: they say whether an adopted template stays.
  const { annotations } = renderPart(part, observed).choice;
  if (!needsRecreation(part, { ...live, metadata: { ...live.metadata, annotations } })) return changes;
  const note = 'is replaced, for its volume template or podManagementPolicy; its pods keep running';
  return [...changes, { action: 'change', kind: 'StatefulSet', namespace, name: live.metadata.name, note }];
}
