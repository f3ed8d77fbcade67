import {
  type Change,
  DaemonSets,
  defineActions,
  Deployments,
  type Desired,
  Namespaces,
  PersistentVolumeClaims,
  Pods,
  StatefulSets,
} from '../../../kit/index.ts';
import { serviceGroup } from '../definition.ts';
import { groupOf, type Piece, setsOf } from '../group.ts';
import { precheck, refusalOf } from '../precheck.ts';
import { podClassifier } from '../readiness.ts';
import { renderNamespace } from '../render/index.ts';
import { retypedSecret } from './apply.ts';
import { previewData, unusedData } from './data.ts';
import { previewDestruction } from './destroy.ts';
import { desire, type Here, listNodeLabels, type Observation, observe, podQuery } from './observe.ts';
import { refuseClaim } from './ownership.ts';
import { previewShared } from './share.ts';

const WORKLOADS = new Set<Piece['type']>([Deployments, DaemonSets, StatefulSets]);

/** An existing claim is never applied. */
async function previewClaim(here: Here, { claims }: Observation, piece: Piece): Promise<(Desired | Change)[]> {
  const { namespace, name } = piece.object.metadata;
  const own = claims.find(({ live }) => live.metadata.name === name)?.live;
  const live = own ?? (await here.kube.get(PersistentVolumeClaims, { namespace, name }));
  if (!live) return [piece];
  const subject = { kind: live.kind, namespace, name };
  const refusal = own && !here.objects.owns(own) ? undefined : await refuseClaim(here, piece.object, live);
  if (refusal) return [{ action: 'conflict', ...subject, note: refusal }];
  return own || here.objects.owns(live) ? [] : [{ action: 'change', ...subject, note: 'is taken over, with its data' }];
}

export const serviceGroupActions = defineActions(serviceGroup, {
  async desiredObjects(here) {
    const { kube, objects } = here;
    const observation = await observe(here);
    const { group, seen, origin, retained } = observation;
    if (here.resource.metadata.deletionTimestamp) return previewDestruction(here, observation);
    const [{ pieces }, nodes] = await Promise.all([desire(here, observation), listNodeLabels(kube)]);

    const desired: (Desired | Change)[] = [];
    for (const piece of [...(group.spec.projectNamespace ? [] : [renderNamespace(group, origin)]), ...pieces]) {
      const { type, object } = piece;
      const subject = { kind: type.kind, namespace: object.metadata.namespace, name: object.metadata.name };
      if (type === PersistentVolumeClaims) {
        desired.push(...(await previewClaim(here, observation, piece)));
        continue;
      }
      if (retained.some((each) => each.type === type && each.live.metadata.name === subject.name)) {
        desired.push({ action: 'change', ...subject, note: 'was retained, and is used again' });
        continue;
      }
      if (retypedSecret(seen, piece)) {
        objects.keep(type, object.metadata);
        desired.push({ action: 'change', ...subject, note: 'is replaced, as its type changes' });
        continue;
      }
      const app = WORKLOADS.has(type) ? object.metadata.labels?.app : undefined;
      const service =
        type === StatefulSets
          ? setsOf(group).find(({ name }) => name === app)?.members[0]
          : group.spec.services.find(({ name }) => name === app);
      desired.push({ ...piece, note: service && nodes && refusalOf(precheck(service, nodes)) });
    }
    const unused = previewData(here, observation, unusedData(here, observation, pieces));
    return [...desired, ...unused, ...(await previewShared(here, group, pieces))];
  },

  container({ metadata, spec }, { resource, cluster }) {
    const { container } = podClassifier(groupOf(resource, cluster.settings))(metadata);
    return spec?.containers.find(({ name }) => name === container)?.name;
  },

  async pods({ resource, cluster, kube, objects }) {
    const group = groupOf(resource, cluster.settings);
    const namespace = await kube.get(Namespaces, { name: group.namespace });
    return kube.list(Pods, podQuery(group, namespace !== undefined && objects.owns(namespace)));
  },
});
