import type { Change } from '../../../api/answers.ts';
import { defineActions, type Desired } from '../../../engine/actions/actions.ts';
import {
  DaemonSets,
  Deployments,
  Namespaces,
  PersistentVolumeClaims,
  Pods,
  StatefulSets,
} from '../../../kube/builtin.ts';
import { serviceGroup } from '../definition.ts';
import { groupOf, type Piece, setsOf } from '../group.ts';
import { precheck, refusalOf } from '../precheck.ts';
import { renderNamespace } from '../render/index.ts';
import { isRetainedBy, retypedSecret } from './apply.ts';
import { desire, listNodeLabels, observe, podQuery } from './observe.ts';
import { previewShared } from './share.ts';

const WORKLOADS = new Set<Piece['type']>([Deployments, DaemonSets, StatefulSets]);

export const serviceGroupActions = defineActions(serviceGroup, {
  async desiredObjects(here) {
    const { kube, objects } = here;
    const observation = await observe(here);
    const { group, seen } = observation;
    if (here.resource.metadata.deletionTimestamp) return previewShared(here, group, []);
    const [{ pieces }, nodes] = await Promise.all([desire(here, observation), listNodeLabels(kube)]);

    const desired: (Desired | Change)[] = group.spec.projectNamespace ? [] : [renderNamespace(group)];
    for (const piece of pieces) {
      const { type, object } = piece;
      const claim = type === PersistentVolumeClaims ? await kube.get(type, object.metadata) : undefined;
      if (claim && isRetainedBy(objects, claim)) {
        objects.keep(type, claim.metadata);
        continue;
      }
      if (retypedSecret(seen, piece)) {
        const { namespace, name } = object.metadata;
        objects.keep(type, object.metadata);
        desired.push({ action: 'change', kind: type.kind, namespace, name, note: 'is replaced, as its type changes' });
        continue;
      }
      const app = WORKLOADS.has(type) ? object.metadata.labels?.app : undefined;
      const service =
        type === StatefulSets
          ? setsOf(group).find(({ name }) => name === app)?.members[0]
          : group.spec.services.find(({ name }) => name === app);
      desired.push({ ...piece, note: service && nodes && refusalOf(precheck(service, nodes)) });
    }
    return [...desired, ...(await previewShared(here, group, pieces))];
  },

  async pods({ resource, cluster, kube, objects }) {
    const group = groupOf(resource, cluster.settings);
    const namespace = await kube.get(Namespaces, { name: group.namespace });
    return kube.list(Pods, podQuery(group, namespace !== undefined && objects.owns(namespace)));
  },
});
