import {
  ADOPT_ANNOTATION,
  type Applied,
  FIELD_MANAGER,
  isRecord,
  type KubeObject,
  type Live,
  type ObjectType,
} from '../../../kit/index.ts';
import type { Context } from './look.ts';

export async function applyOrAdopt<T>(context: Context, type: ObjectType<T>, object: KubeObject): Promise<Applied<T>> {
  const { resource, objects, kube } = context;
  const adopted = ['Adopted', `took over ${type.kind} ${object.metadata.name}`] as const;
  if (resource.metadata.annotations?.[ADOPT_ANNOTATION] === 'true' && objects.needsApply(type, object)) {
    const live = await kube.get(type, object.metadata);
    if (live && !objects.owns(live) && !objects.refuseAdoption(live)) {
      await context.announce(...adopted);
      await inheritFields(context, type, live);
    }
  }
  const applied = await objects.apply(type, object);
  if (applied.action === 'adopted') context.record(...adopted);
  return applied;
}

/**
 * Server-side apply never removes a field that another manager has set, so a sidecar or an annotation from
 * tidb-operator's time would stay for ever. Its fields become ours; those of load balancers and the like stay theirs.
 */
async function inheritFields(
  { kube }: Context,
  type: ObjectType<unknown>,
  { metadata, apiVersion }: Live,
): Promise<void> {
  const { managedFields = [], uid, resourceVersion } = metadata;
  const isOurs = ({ manager, operation }: (typeof managedFields)[number]) =>
    manager === FIELD_MANAGER && operation === 'Apply';
  const inherited = managedFields.filter((entry) => {
    const fields = (entry.fieldsV1 ?? {}) as Record<string, Record<string, unknown> | undefined>;
    const spec = fields['f:spec'] ?? {};
    return isOurs(entry) || 'f:data' in fields || 'f:selector' in spec || 'f:template' in spec;
  });
  if (inherited.every(isOurs)) return;
  const fieldsV1 = inherited.map((entry): unknown => entry.fieldsV1).reduce(union);
  const ours = { manager: FIELD_MANAGER, operation: 'Apply', apiVersion, fieldsType: 'FieldsV1', fieldsV1 };
  const others = managedFields.filter((entry) => !inherited.includes(entry));
  await kube.patch(type, metadata, { metadata: { uid, resourceVersion, managedFields: [...others, ours] } });
}

function union(one: unknown, other: unknown): unknown {
  if (!isRecord(one) || !isRecord(other)) return one ?? other;
  return Object.fromEntries(Object.keys({ ...one, ...other }).map((key) => [key, union(one[key], other[key])]));
}
