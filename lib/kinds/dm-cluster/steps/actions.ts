import { defineActions } from '../../../engine/actions/actions.ts';
import { StatefulSets } from '../../../kube/builtin.ts';
import { desiredMasters, desiredWorkers } from '../decide/replicas.ts';
import { dmCluster } from '../definition.ts';
import { COMPONENTS, FIELD, MASTER, ordinalIn, setName } from '../names.ts';
import { partOf, renderPart, wantsSuspension } from '../plan/component.ts';
import { renderStatefulSet } from '../render/stateful-set.ts';
import { objectsIn } from './look.ts';
import { listPods, observeObjects } from './observe.ts';

export const dmClusterActions = defineActions(dmCluster, {
  /** Where the steps will end, not the next move on the way there. */
  async desiredObjects(here) {
    const { resource, objects } = here;
    const { spec, status, metadata } = resource;
    const observed = await observeObjects(here);
    if (metadata.deletionTimestamp) return [];
    if (spec.paused) {
      for (const { type, live } of objects.surplus()) objects.keep(type, live.metadata);
      return [];
    }
    return COMPONENTS.flatMap((component) => {
      const own = spec[FIELD[component]];
      if (!own) return [];
      const part = partOf(resource, component, own);
      const { services, configMaps, choice } = renderPart(part, observed);
      if (wantsSuspension(part)) return objectsIn({ services, configMaps: configMaps.slice(-1) });
      const replicas =
        component === MASTER
          ? desiredMasters(own.replicas, status.master?.failureMembers ?? {})
          : desiredWorkers(own.replicas, status.worker?.failureMembers ?? {});
      const settled = { ...choice, replicas, partition: component === MASTER ? replicas : 0 };
      const statefulSet = renderStatefulSet(part, settled, observed.components[component].live);
      return objectsIn({ services, configMaps: configMaps.slice(0, 1), statefulSet });
    });
  },

  /** The labels alone would also match the pods of a cluster of the same name that is not ours. */
  async pods(here) {
    const { name, namespace } = here.resource.metadata;
    const sets = await here.objects.observe(StatefulSets, namespace);
    const ours = COMPONENTS.map((c) => setName(name, c)).filter((set) => sets.some((s) => s.metadata.name === set));
    return (await listPods(here)).filter((pod) => ours.some((set) => ordinalIn(pod.metadata.name, set) !== undefined));
  },
});
