import {
  type Change,
  CronJobs,
  DaemonSets,
  defineActions,
  Deployments,
  type Desired,
  Jobs,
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
import { leavesReplicas, type Scalable } from '../replicas.ts';
import { retypedSecret } from './apply.ts';
import { mismatchOf, previewGrowth } from './claim-size.ts';
import { previewData, unusedData } from './data.ts';
import { previewDestruction } from './destroy.ts';
import { takenNamespace } from './namespace.ts';
import { desire, type Here, listNodeLabels, type Observation, observe, podQuery } from './observe.ts';
import { refuseClaim } from './ownership.ts';
import { previewShared } from './share.ts';

const WORKLOADS = new Set<Piece['type']>([Deployments, DaemonSets, StatefulSets, Jobs, CronJobs]);

/** An existing claim is never applied. */
async function previewClaim(here: Here, { claims }: Observation, piece: Piece): Promise<(Desired | Change)[]> {
  const { namespace, name } = piece.object.metadata;
  const own = claims.find(({ live }) => live.metadata.name === name)?.live;
  const live = own ?? (await here.kube.get(PersistentVolumeClaims, { namespace, name }));
  if (!live) return [piece];
  const subject = { kind: live.kind, namespace, name };
  const refusal = own && !here.objects.owns(own) ? undefined : await refuseClaim(here, piece.object, live);
  const conflict = refusal ?? mismatchOf(piece, live);
  if (conflict) return [{ action: 'conflict', ...subject, note: conflict }];
  if (own || here.objects.owns(live)) return previewGrowth(here.kube, piece, live);
  return [{ action: 'change', ...subject, note: 'is taken over, with its data' }];
}

/** The step gives up the replicas before it leaves them out. A dry run cannot, and would show them being reset. */
function withLiveReplicas({ seen }: Observation, piece: Piece): Piece {
  const { type, object } = piece;
  if (!leavesReplicas(piece)) return piece;
  const replicas = (seen.find(type, object.metadata.name) as Scalable | undefined)?.spec?.replicas;
  return { type, object: { ...object, spec: { ...object.spec, replicas } } };
}

export const serviceGroupActions = defineActions(serviceGroup, {
  async desiredObjects(here) {
    const { kube, objects } = here;
    const observation = await observe(here);
    const { group, seen, origin, retained } = observation;
    if (here.resource.metadata.deletionTimestamp) return previewDestruction(here, observation);
    const taken = !group.spec.projectNamespace && takenNamespace(here, observation.anyNamespace);
    if (taken) return [{ action: 'conflict', kind: Namespaces.kind, name: group.namespace, note: taken }];
    const [{ pieces }, nodes] = await Promise.all([desire(here, observation), listNodeLabels(kube)]);

    const desired: (Desired | Change)[] = [];
    for (const piece of [...(group.spec.projectNamespace ? [] : [renderNamespace(group, origin)]), ...pieces]) {
      const { type, object } = piece;
      const subject = { kind: type.kind, namespace: object.metadata.namespace, name: object.metadata.name };
      if (type === PersistentVolumeClaims) {
        desired.push(...(await previewClaim(here, observation, piece)));
        continue;
      }
      if (type === Jobs && seen.find(Jobs, subject.name)) {
        objects.keep(type, object.metadata);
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
        group.spec.mode === 'Stateful'
          ? setsOf(group).find(({ name }) => name === app)?.members[0]
          : group.spec.services.find(({ name }) => name === app);
      desired.push({
        ...withLiveReplicas(observation, piece),
        note: service && nodes && refusalOf(precheck(service, nodes)),
      });
    }
    const unused = previewData(here, observation, unusedData(here, observation, pieces));
    return [...desired, ...unused, ...(await previewShared(here, group, pieces))];
  },

  // The newest pod that has started: in a rollout or a Job that fails, that is the one with the news.
  podOfPart(wanted, pods, { resource, cluster }) {
    const group = groupOf(resource, cluster.settings);
    if (!group.spec.services.some(({ name }) => name === wanted)) return undefined;
    const classify = podClassifier(group);
    const rank = ({ metadata, status }: (typeof pods)[number]) =>
      `${Number(!metadata.deletionTimestamp && status?.phase !== 'Pending')} ${metadata.creationTimestamp}`;
    const [best] = pods
      .filter(({ metadata }) => classify(metadata).service === wanted)
      .toSorted((a, b) => (rank(a) < rank(b) ? 1 : -1));
    if (!best) throw new Error(`the service ${wanted} has no pods`);
    return best;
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
