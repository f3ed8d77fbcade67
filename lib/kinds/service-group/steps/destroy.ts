// Deletes a group: its workloads, then its data unless that is retained, then its namespace if nothing else is in it.
import { type Change, type Health, Namespaces, OWNER_ANNOTATION, OWNER_LABEL } from '../../../kit/index.ts';
import { GROUP_LABEL } from '../group.ts';
import { ORIGIN_ANNOTATION, STORAGE_CLASS_ANNOTATION } from '../render/index.ts';
import { audited } from './audit.ts';
import { discard, previewData, retain, secureData, stopWriters, unusedData } from './data.ts';
import { type Namespace, reasonToKeep, waitingForNamespace } from './namespace.ts';
import type { Context, Here, Observation } from './observe.ts';
import { nameOf, podsMounting } from './ownership.ts';
import { waitingForLock, waitingToGo, waitingToLetGo } from './pace.ts';
import { previewShared, syncShared } from './share.ts';

const REASON = 'Deleting';

/** What the deletion waits for; nothing once it is complete. */
export async function destroy(context: Context, observation: Observation): Promise<Health | undefined> {
  const { kube, objects } = context;
  const { group, ownNamespace, claims } = observation;
  if (ownNamespace?.metadata.deletionTimestamp) return waitingForNamespace(REASON, ownNamespace);
  const unsafe = await secureData(context, observation);
  if (unsafe.length > 0) return waitingToLetGo(REASON, unsafe.map(nameOf));

  const left = [...(await stopWriters(context)), ...(await objects.prune())];
  const shared = group.spec.projectNamespace ? await syncShared(context, group) : undefined;
  if (shared?.busyWith) return waitingForLock(shared.busyWith);
  if (left.length > 0) return waitingToGo(REASON, left.map(nameOf));
  // An operator's pods outlast its resource. Each has its name at the end of its claim's.
  const names = claims.map(({ live }) => live.metadata.name);
  const stopping = (await podsMounting(kube, group.namespace, names)).filter(
    ({ metadata: { name, deletionTimestamp, ownerReferences } }) =>
      deletionTimestamp ?? (ownerReferences && names.some((claim) => claim.endsWith(`-${name}`))),
  );
  if (stopping.length > 0) return waitingToGo(REASON, stopping.map(nameOf));

  const data = unusedData(context, observation, []);
  const discarded = await discard(context, data);
  if (discarded.length > 0) return waitingToGo(REASON, discarded.map(nameOf));
  await retain(context, data);
  if (data.length > 0) context.record('DataRetained', `kept ${data.map(({ live }) => nameOf(live)).join(', ')}`);
  if (!ownNamespace) return undefined;

  const reason = await reasonToKeep(context, ownNamespace, data);
  if (!reason) {
    await objects.delete(Namespaces, ownNamespace);
    return waitingForNamespace(REASON, ownNamespace);
  }
  await audited(context, 'NamespaceKept', `kept ${nameOf(ownNamespace)}: ${reason}`, () =>
    data.length === 0 && observation.origin === 'adopted'
      ? giveBack(context, ownNamespace)
      : retain(context, [{ type: Namespaces, live: ownNamespace }]),
  );
  return undefined;
}

async function giveBack({ kube }: Context, { metadata }: Namespace): Promise<void> {
  const labels = { [OWNER_LABEL]: null, [GROUP_LABEL]: null };
  const annotations = { [OWNER_ANNOTATION]: null, [ORIGIN_ANNOTATION]: null, [STORAGE_CLASS_ANNOTATION]: null };
  await kube.patch(Namespaces, metadata, { metadata: { uid: metadata.uid, labels, annotations } });
}

/** What a deletion does besides pruning. */
export async function previewDestruction(here: Here, observation: Observation): Promise<Change[]> {
  const { group, ownNamespace } = observation;
  const data = unusedData(here, observation, []);
  const changes = [...previewData(here, observation, data), ...(await previewShared(here, group, []))];
  if (!ownNamespace || ownNamespace.metadata.deletionTimestamp) return changes;
  const reason = await reasonToKeep(here, ownNamespace, data);
  const note = reason ?? 'the group created it, and it holds nothing else';
  return [...changes, { action: reason ? 'keep' : 'delete', kind: Namespaces.kind, name: group.namespace, note }];
}
