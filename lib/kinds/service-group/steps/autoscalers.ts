// Replicas that an autoscaler owns are never written.
import { FIELD_MANAGER, HorizontalPodAutoscalers, type Kube, pathOf, unlessForbidden } from '../../../kit/index.ts';
import { appOf, type Group, type Piece, workloadName } from '../group.ts';
import { targetId } from '../replicas.ts';
import type { Here } from './observe.ts';

/** Observes our own, and returns the names of others' by their target. */
export async function observeAutoscalers({ kube, objects }: Here, { namespace }: Group): Promise<Map<string, string>> {
  const all = (await unlessForbidden(kube.list(HorizontalPodAutoscalers, { namespace }))) ?? [];
  const hasOurs = all.some((live) => objects.owns(live));
  const ours = hasOurs ? await objects.observe(HorizontalPodAutoscalers, namespace) : [];
  // KEDA copies labels from what it is asked to scale.
  const isOurs = (uid: string) => ours.some(({ metadata }) => metadata.uid === uid && !metadata.ownerReferences);
  const others = all.filter(({ metadata }) => !isOurs(metadata.uid));
  for (const { metadata } of others) objects.keep(HorizontalPodAutoscalers, metadata);
  return new Map(
    others.map(({ metadata, spec }) => [
      targetId(spec?.scaleTargetRef.kind ?? '', spec?.scaleTargetRef.name ?? ''),
      metadata.name,
    ]),
  );
}

/** For each service whose `scale` or `autoscaling` somebody else's autoscaler overrules, a sentence that says so. */
export function overruledServices(group: Group): string[] {
  const { spec, found } = group;
  return spec.services.flatMap((service) => {
    const isSet = spec.mode === 'Stateful' || service.workload === 'Stateful';
    const name = spec.mode === 'Stateful' ? appOf(group, service) : workloadName(group, service);
    const autoscaler = found.autoscalers.get(targetId(isSet ? 'StatefulSet' : 'Deployment', name));
    if (!autoscaler || service.scale === 'external') return [];
    const effect = service.autoscaling ? 'Kubernetes stops both autoscalers' : 'its scale has no effect';
    return `HorizontalPodAutoscaler ${autoscaler} scales ${service.name}, so ${effect}`;
  });
}

/** An apply that leaves out a field which only we own resets it, here to one pod. So we first stop owning it. */
export async function disownReplicas(kube: Kube, { type, object: { metadata } }: Piece): Promise<void> {
  const managers = (await kube.get(type, metadata))?.metadata.managedFields ?? [];
  const index = managers.findIndex(({ manager, operation }) => manager === FIELD_MANAGER && operation === 'Apply');
  const owned = managers[index]?.fieldsV1 as { 'f:spec'?: object } | undefined;
  if (!('f:replicas' in (owned?.['f:spec'] ?? {}))) return;
  const entry = `/metadata/managedFields/${index}`;
  await kube.json({
    method: 'PATCH',
    path: pathOf(type, metadata),
    query: { fieldManager: FIELD_MANAGER },
    contentType: 'application/json-patch+json',
    body: [
      { op: 'test', path: `${entry}/manager`, value: FIELD_MANAGER },
      { op: 'remove', path: `${entry}/fieldsV1/f:spec/f:replicas` },
    ],
  });
}
