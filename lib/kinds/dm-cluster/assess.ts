// The status that an observation implies. It decides nothing: phases and failure members are the plan's.
import { parseQuantity, timestamp } from '../../kit/index.ts';
import { isSmaller } from './decide/storage.ts';
import type { Slot } from './decide/types.ts';
import { type Component, FIELD, MADE_FOR, MASTER, ordinalIn, setName, WORKER } from './names.ts';
import type { Observed, ObservedComponent } from './observed.ts';
import type { DmCluster, MasterMember, MasterStatus, Status, WorkerStatus } from './status.ts';

export type Assessment = Pick<Status, 'bootstrapped' | 'master'> & { worker: WorkerStatus };

const keyed = <Value>(entries: [string, Value][]) => Object.fromEntries(entries);

export function assess(resource: DmCluster, observed: Observed, now: number): Assessment {
  const masters = observed.components[MASTER];
  // Volumes that our pods did not make may hold a cluster, even if none of them is running.
  const mayHoldCluster = masters.slots.some((slot) => slot.claim && !wasMadeEmpty(slot, resource, masters));
  return {
    bootstrapped: resource.status.bootstrapped || mayHoldCluster || observed.membership.masters !== undefined,
    master: assessMasters(resource, observed, timestamp(now)),
    worker: assessWorkers(resource, observed, timestamp(now)),
  };
}

function wasMadeEmpty({ claim, ordinal }: Slot, { metadata, status }: DmCluster, { live, isOurs }: ObservedComponent) {
  if (claim?.unfounded || claim?.madeFor === metadata.uid) return true;
  // An adopted or older StatefulSet cannot be given our mark, but no claim preceded the first look.
  const { replicas = 0, volumeClaimTemplates: [template] = [] } = (isOurs && live?.spec) || {};
  return (
    status.bootstrapped === false &&
    ordinal < replicas &&
    claim?.madeFor === template?.metadata?.annotations?.[MADE_FOR]
  );
}

function assessMasters(resource: DmCluster, { components, membership }: Observed, time: string): MasterStatus {
  const before = resource.status.master;
  const { slots } = components[MASTER];
  const { masters, leader } = membership;
  const slotOf = (name: string) => slots.find((slot) => slot.name === name.toLowerCase());

  const named = masters
    ?.filter(({ name }) => name)
    .map(({ name, memberID: id, alive: health, clientURLs: [clientURL = ''] }): [string, MasterMember] => {
      const was = before?.members[name]?.id === id ? before.members[name] : undefined;
      const lastTransitionTime = was?.health === health ? was.lastTransitionTime : time;
      // Without a claim on record, a member could never count as lost, nor the cluster be founded again.
      const pvcUID = (health ? undefined : was?.pvcUID) ?? slotOf(name)?.claim?.uid;
      return [name, { name, id, clientURL, health, lastTransitionTime, pvcUID }];
    });
  const nameless = masters
    ?.filter(({ name }) => !name)
    .map(({ memberID, peerURLs: [peerURL = ''] }): [string, { peerURL: string; createdAt: string }] => [
      memberID,
      { peerURL, createdAt: before?.namelessMembers[memberID]?.createdAt ?? time },
    ]);
  const members = named ? keyed(named) : (before?.members ?? {});

  const joined = new Set(Object.keys(members).map((name) => name.toLowerCase()));
  const unjoined = slots
    .filter(({ name, pod }) => pod && !joined.has(name) && (masters || before?.unjoinedMembers[name]))
    .map(({ name, pod, claim }): [string, MasterStatus['unjoinedMembers'][string]] => {
      const { createdAt = time, grantedAt = time } = before?.unjoinedMembers[name] ?? {};
      const pvcUIDSet = claim ? { [claim.uid]: {} } : {};
      return [name, { podName: name, pvcUIDSet, createdAt, grantedAt: pod?.grant ? grantedAt : undefined }];
    });
  return {
    ...assessComponent(resource, MASTER, components[MASTER], masters !== undefined, time),
    members,
    silentSince: masters ? undefined : (before?.silentSince ?? time),
    leader: masters ? members[leader ?? ''] : before?.leader,
    namelessMembers: nameless ? keyed(nameless) : (before?.namelessMembers ?? {}),
    unjoinedMembers: keyed(unjoined),
    failureMembers: before?.failureMembers ?? {},
    evicted: before?.evicted,
  };
}

function assessWorkers(resource: DmCluster, { components, membership }: Observed, time: string): WorkerStatus {
  const before = resource.status.worker;
  const listed = membership.workers
    ?.filter(({ name }) => ordinalIn(name, setName(resource.metadata.name, WORKER)) !== undefined)
    .map(({ name, addr, stage }): [string, WorkerStatus['members'][string]] => {
      const was = before?.members[name];
      return [name, { name, addr, stage, lastTransitionTime: was?.stage === stage ? was.lastTransitionTime : time }];
    });
  return {
    ...assessComponent(resource, WORKER, components[WORKER], listed !== undefined, time),
    members: listed ? keyed(listed) : (before?.members ?? {}),
    failureMembers: before?.failureMembers ?? {},
    failoverUID: before?.failoverUID,
  };
}

function assessComponent(
  { spec, status }: DmCluster,
  component: Component,
  { live, slots }: ObservedComponent,
  synced: boolean,
  time: string,
) {
  const before = status[FIELD[component]];
  const size = spec[FIELD[component]]?.storageSize;
  const { replicas = 0, readyReplicas = 0, updatedReplicas = 0, currentRevision, updateRevision } = live?.status ?? {};
  // A new template may be the cure, so a master that is down gets time to start with it before it loses its volume.
  const isRevised = component === MASTER && updateRevision !== before?.statefulSet?.updateRevision;
  const unbrokenSince = isRevised ? undefined : before?.syncedSince;
  return {
    synced,
    syncedSince: synced ? (unbrokenSince ?? time) : undefined,
    phase: before?.phase ?? 'Normal',
    image: live?.spec?.template.spec?.containers.find(({ name }) => name === component)?.image,
    statefulSet: live && { replicas, readyReplicas, updatedReplicas, currentRevision, updateRevision },
    failedBefore: before?.failedBefore,
    recreating: before?.recreating,
    ...(size && assessVolumes(component, slots, size)),
  };
}

function assessVolumes(name: Component, slots: Slot[], size: string): Pick<WorkerStatus, 'volumes' | 'conditions'> {
  const claims = slots.flatMap(({ claim }) => (claim?.capacity && !claim.retired && !claim.terminating ? claim : []));
  const capacities = claims
    .map(({ capacity = '0' }) => capacity)
    .toSorted((a, b) => parseQuantity(a) - parseQuantity(b));
  const resizedCount = capacities.filter((capacity) => !isSmaller(capacity, size)).length;
  const larger = claims.find(({ requested }) => isSmaller(size, requested));
  const condition =
    resizedCount < claims.length
      ? { status: 'True', reason: 'Growing', message: `${resizedCount} of ${claims.length} volumes hold ${size}` }
      : larger && { status: 'False', reason: 'CannotShrink', message: `${larger.name} stays at ${larger.requested}` };
  return {
    volumes: {
      [name]: { name, boundCount: claims.length, resizedCount, currentCapacity: capacities[0], resizedCapacity: size },
    },
    conditions: condition && [{ type: 'ComponentVolumeResizing', ...condition }],
  };
}
