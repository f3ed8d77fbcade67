import { ConfigMaps, defineActions, StatefulSets } from '../../../kit/index.ts';
import { desiredReplicas } from '../decide/replicas.ts';
import { dmCluster } from '../definition.ts';
import { type Component, COMPONENTS, FIELD, MASTER, ordinalIn, setName } from '../names.ts';
import { partOf, renderPart, wantsSuspension } from '../plan/component.ts';
import { keptClaims, storageChanges } from '../plan/storage-changes.ts';
import { isOnDelete, renderStatefulSet } from '../render/stateful-set.ts';
import type { DmCluster } from '../status.ts';
import { objectsIn } from './look.ts';
import { listPods, observeObjects } from './observe.ts';

const finalReplicas = ({ spec, status }: DmCluster, component: Component): number =>
  component === MASTER
    ? desiredReplicas(spec.master.replicas, status.master?.failureMembers ?? {})
    : desiredReplicas(spec.worker?.replicas ?? 0, (spec.worker && status.worker?.failureMembers) ?? {});

export const dmClusterActions = defineActions(dmCluster, {
  /** Where the steps will end, not the next move on the way there. */
  async desiredObjects(here) {
    const { resource, objects } = here;
    const { spec, metadata } = resource;
    const observed = await observeObjects(here);
    if (metadata.deletionTimestamp) return keptClaims(resource, observed);
    if (spec.paused) {
      for (const { type, live } of objects.surplus()) objects.keep(type, live.metadata);
      return [];
    }
    const desired = COMPONENTS.flatMap((component) => {
      const own = spec[FIELD[component]];
      if (!own) return [];
      const part = partOf(resource, component, own);
      const { network, configMaps, choice } = renderPart(part, observed);
      if (wantsSuspension(part)) {
        const maps = objects
          .surplus()
          .filter(
            ({ type, live }) => type === ConfigMaps && live.metadata.name.startsWith(setName(metadata.name, component)),
          );
        for (const { live } of maps) objects.keep(ConfigMaps, live.metadata);
        return objectsIn({ ...network, configMaps: [] });
      }
      const replicas = finalReplicas(resource, component);
      const statefulSet = renderStatefulSet(part, { ...choice, replicas }, observed.components[component].live);
      const note = choice.changed && !isOnDelete(part) ? 'its pods restart, one at a time' : undefined;
      return [
        ...objectsIn({ ...network, configMaps: configMaps.slice(0, 1) }),
        { type: StatefulSets, object: statefulSet, note },
      ];
    });
    const storage = COMPONENTS.flatMap((component) =>
      storageChanges(resource, component, observed, finalReplicas(resource, component)),
    );
    return [...desired, ...storage];
  },

  container: ({ metadata }) => COMPONENTS.find((name) => name === metadata.labels?.['app.kubernetes.io/component']),

  /** The labels alone would also match the pods of a cluster of the same name that is not ours. */
  async pods(here) {
    const { name, namespace } = here.resource.metadata;
    const sets = await here.objects.observe(StatefulSets, namespace);
    const ours = COMPONENTS.map((c) => setName(name, c)).filter((set) => sets.some((s) => s.metadata.name === set));
    return (await listPods(here)).filter((pod) => ours.some((set) => ordinalIn(pod.metadata.name, set) !== undefined));
  },
});
