import pMap from 'p-map';
import type { Change, FieldChange, PreviewAnswer } from '../../api/answers.ts';
import { limits } from '../../api/limits.ts';
import type { Manifest, Resource, ResourceRef } from '../../api/resource.ts';
import { jsonBytes, plural } from '../../api/values.ts';
import type { Actions } from '../../kit/actions.ts';
import { fieldChanges } from '../../kit/field-changes.ts';
import type { KindDefinition } from '../../kit/kind.ts';
import type { Surroundings } from '../../kit/step.ts';
import { hasStatus } from '../../kube/errors.ts';
import type { KubeObject, Live, ObjectName, ObjectType } from '../../kube/types.ts';
import { pendingStatus } from '../../store/decode.ts';
import type { ActionMessage } from './message.ts';
import { podOf, tryPod } from './pod-admission.ts';

type Here = Surroundings<KindDefinition>;

const HIDDEN = '(hidden)';
const UNBORN_UID = '00000000-0000-0000-0000-000000000000';

export const asDeleted = (resource: Resource, deletionTimestamp: string): Resource => ({
  ...resource,
  metadata: { ...resource.metadata, deletionTimestamp },
});

/** The resource as the command would leave it. */
export function proposedResource(
  { command, manifest, receipt }: ActionMessage,
  cluster: string,
  current?: Resource,
): Resource | undefined {
  if (command.action === 'delete') return current && asDeleted(current, receipt.time);
  if (!manifest) return current;
  const living = current?.metadata.deletionTimestamp ? undefined : current;
  const { uid = UNBORN_UID, generation = 0, creationTimestamp = receipt.time, retries } = living?.metadata ?? {};
  const metadata = { ...manifest.metadata, cluster, uid, generation: generation + 1, creationTimestamp, retries };
  return { ...manifest, metadata, status: living?.status ?? pendingStatus(receipt.time) };
}

export function previewResource(
  { kind, namespace, name }: ResourceRef,
  current?: Resource,
  proposed?: Resource,
): Change | undefined {
  const subject = { kind, namespace, name };
  if (!proposed) return undefined;
  if (proposed.metadata.deletionTimestamp) return { action: 'delete', ...subject };
  if (current?.metadata.uid !== proposed.metadata.uid) return { action: 'create', ...subject };
  const written = ({ apiVersion, metadata: { labels, annotations }, spec }: Manifest) => ({
    apiVersion,
    metadata: { labels, annotations },
    spec,
  });
  const fields = fieldChanges(written(current), written(proposed));
  return fields.length > 0 ? { action: 'change', ...subject, fields } : undefined;
}

/** Asks the API server what each apply would do, so its defaults and rewritten values never show as changes. */
export async function previewObjects(actions: Actions, here: Here): Promise<Change[]> {
  const entries = (await actions.desiredObjects?.(here)) ?? [];
  const desired = entries.filter((entry) => 'object' in entry);
  for (const { type, object } of desired) here.objects.keep(type, object.metadata);
  const accounts = new Set(
    desired.flatMap(({ type, object: { metadata } }) =>
      type.kind === 'ServiceAccount' ? `${metadata.namespace}/${metadata.name}` : [],
    ),
  );
  const applies = await pMap(
    desired,
    async ({ type, object, note }) => {
      const change = await previewApply(here, type, object, accounts);
      return change && note ? { ...change, note: [note, change.note].filter(Boolean).join('; ') } : change;
    },
    { concurrency: 8 },
  );
  const deletes = here.objects
    .surplus()
    .filter(({ live }) => !live.metadata.deletionTimestamp)
    .map(({ type, live }): Change => ({ action: 'delete', ...subjectOf(type, live.metadata) }));
  const others = entries.filter((entry) => 'action' in entry);
  return [...applies.filter((change) => change !== undefined), ...deletes, ...others];
}

/** `accounts` are the service accounts that the same change applies. */
async function previewApply(
  { kube, objects }: Here,
  type: ObjectType<unknown>,
  object: KubeObject,
  accounts: ReadonlySet<string>,
): Promise<Change | undefined> {
  const subject = subjectOf(type, object.metadata);
  const live = await kube.get(type, object.metadata);
  const refusal = live && !objects.owns(live) ? objects.refuseAdoption(live) : undefined;
  if (refusal) return { action: 'conflict', ...subject, note: refusal };
  try {
    const after = await kube.apply(type, objects.owned(object), { dryRun: true });
    const fields = live
      ? fieldChanges(comparable(live), comparable(after)).map((field) => (type.kind === 'Secret' ? hide(field) : field))
      : undefined;
    const isSame = fields?.length === 0;
    const violation = isSame ? undefined : objects.policyViolation(type, object);
    if (violation) return { action: 'conflict', ...subject, note: violation };
    // A Job that exists has had its pods. Any other workload needs new ones sooner or later, changed or not.
    const pod = live && type.kind === 'Job' ? undefined : podOf(after, accounts);
    const { isRefusal, note } = (pod && (await tryPod(kube, pod))) ?? {};
    if (isSame && !isRefusal) return undefined;
    const action = isRefusal ? 'conflict' : live ? 'change' : 'create';
    return { action, ...subject, ...(fields && !isSame && { fields }), ...(note && { note }) };
  } catch (error) {
    if (hasStatus(error, 404))
      return { action: 'create', ...subject, note: 'not checked: its namespace or type does not exist yet' };
    if (hasStatus(error, 400, 403, 422)) return { action: 'conflict', ...subject, note: error.message };
    throw error;
  }
}

const subjectOf = ({ kind }: ObjectType<unknown>, { namespace, name }: ObjectName) => ({ kind, namespace, name });

function comparable({ metadata: { labels, annotations }, status: _status, ...content }: Live & { status?: unknown }) {
  return { ...content, metadata: { labels, annotations } };
}

/** Shows fewer fields of each object, until the answer fits. */
export function fitPreview(answer: PreviewAnswer): PreviewAnswer {
  let fitted = answer;
  for (const most of [50, 10, 3, 1, 0]) {
    if (jsonBytes(fitted) <= limits.resultBytes) break;
    const cut = (change: Change): Change => {
      const { fields = [], note } = change;
      if (fields.length <= most) return change;
      const hidden = `${plural(fields.length - most, 'more field')} not shown`;
      return { ...change, fields: fields.slice(0, most), note: note ? `${note}; ${hidden}` : hidden };
    };
    fitted = { resource: answer.resource && cut(answer.resource), objects: answer.objects.map(cut) };
  }
  return fitted;
}

/** Annotations too: kubectl copies a Secret's data into one. */
function hide({ path, from, to }: FieldChange): FieldChange {
  return { path, ...(from !== undefined && { from: HIDDEN }), ...(to !== undefined && { to: HIDDEN }) };
}
