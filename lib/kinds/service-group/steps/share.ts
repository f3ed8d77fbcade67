// Keeps a project namespace's shared objects as the groups' shares demand. A share is added, and a shared object is
// changed, only under the namespace's lock, so a group that leaves always sees one that has arrived.
import {
  type Change,
  DaemonSets,
  Deployments,
  displayName,
  fieldChanges,
  type Kube,
  type Live,
  orAbsent,
  OWNER_ANNOTATION,
  OWNER_LABEL,
  patched,
  Services,
  Stall,
  unlessForbidden,
} from '../../../kit/index.ts';
import type { Group, Piece } from '../group.ts';
import { DestinationRules, PeerAuthentications } from '../operator-types.ts';
import {
  type Existing,
  portConflicts,
  renderShared,
  SHARED_LABEL,
  shareOf,
  sharesByApp,
  specPatch,
  tlsClashes,
} from '../sharing.ts';
import type { Context, Here } from './observe.ts';

/** As the owner's name, it makes every group refuse to adopt the object for itself. */
const SHARED_OWNER = { [OWNER_ANNOTATION]: 'the ServiceGroups of this namespace together' };

/** Without a piece, the object is deleted. */
type Write = { piece: Piece; live?: Existing['live'] } | (Existing & { piece?: undefined });

interface Plan {
  writes: Write[];
  /** A foreign object has a name that this group needs, or the group cannot join a Service. */
  refusal?: { kind: string; name: string; note: string };
  portConflicts: string[];
  /** Why a Service on which this group demands mutual TLS does not have it. */
  plainText: string[];
}

export type Shared = { busyWith: string } | ({ busyWith?: undefined } & Pick<Plan, 'portConflicts' | 'plainText'>);

interface Joining {
  /** This group's Services, as they will be. */
  pieces: Piece[];
  apply(): Promise<void>;
}

/** `join` adds or changes this group's shares; without it, the lock is taken only if something is amiss. */
export async function syncShared(context: Context, group: Group, join?: Joining): Promise<Shared> {
  let plan = join ? undefined : await planShared(context, group);
  if (!plan || plan.writes.length > 0) {
    const taken = await context.locks.during(`namespace/${group.namespace}`, async (): Promise<Plan | Stall> => {
      try {
        if (join) throwIfRefused(group, await planShared(context, group, join.pieces));
        await join?.apply();
      } catch (error) {
        // Nothing is in flight after a refusal, so other groups need not wait for our lease to end.
        if (error instanceof Stall) return error;
        throw error;
      }
      const fresh = await planShared(context, group);
      for (const write of fresh.writes) await carryOut(context.kube, write);
      return fresh;
    });
    if (!taken.held) return { busyWith: displayName(taken.holder) };
    if (taken.value instanceof Stall) throw taken.value;
    plan = taken.value;
  }
  throwIfRefused(group, plan);
  return plan;
}

function throwIfRefused({ namespace }: Group, { refusal }: Plan): void {
  if (refusal) throw new Stall('Conflict', `${refusal.kind} ${namespace}/${refusal.name} ${refusal.note}`);
}

/** What would become of the shared objects, if the group's own were `pieces`. */
export async function previewShared(here: Here, group: Group, pieces: Piece[]): Promise<Change[]> {
  if (!group.spec.projectNamespace) return [];
  const { namespace } = group;
  const { writes, refusal } = await planShared(here, group, pieces);
  const note = 'shared by the groups of this namespace';
  const changes = writes.map((write): Change => {
    if (!write.piece)
      return { action: 'delete', kind: write.type.kind, namespace, name: write.live.metadata.name, note };
    const { piece, live } = write;
    const subject = { kind: piece.type.kind, namespace, name: piece.object.metadata.name, note };
    if (!live) return { action: 'create', ...subject };
    const spec = patched(live.spec, specPatch(piece, live) ?? {});
    return { action: 'change', ...subject, fields: fieldChanges({ spec: live.spec }, { spec }) };
  });
  return refusal ? [...changes, { action: 'conflict', namespace, ...refusal }] : changes;
}

/** `proposed` stands in for the group's live objects. */
async function planShared({ kube, objects, resource }: Here, group: Group, proposed?: Piece[]): Promise<Plan> {
  const { namespace } = group;
  const [services, rules, authentications] = await Promise.all([
    kube.list(Services, { namespace }),
    unlessForbidden(orAbsent(kube.list(DestinationRules, { namespace }))),
    unlessForbidden(orAbsent(kube.list(PeerAuthentications, { namespace }))),
  ]);
  // In the order of deletion.
  const listed = new Map<Existing['type'], Existing['live'][] | undefined>([
    [PeerAuthentications, authentications],
    [DestinationRules, rules],
    [Services, services],
  ]);
  const stays = (live: Live) => !proposed || !objects.owns(live);
  const sharing = [...services.filter(stays), ...(proposed ?? []).map(({ object }) => object)];
  const shares = sharesByApp(sharing.flatMap((service) => shareOf(service) ?? []));
  const needed = resource.metadata.deletionTimestamp ? [] : group.spec.services.filter(({ ports }) => ports?.length);
  const ours = new Set(needed.map(({ name }) => name));
  const wanted = renderShared(namespace, shares).filter(({ type }) => listed.get(type));
  const isShared = ({ metadata }: Existing['live']) => metadata.labels?.[SHARED_LABEL] === 'true';

  const unwanted = [...listed].flatMap(([type, all = []]) =>
    all
      .filter((live) => isShared(live) && !live.metadata.deletionTimestamp)
      .filter(
        ({ metadata }) => !wanted.some((each) => each.type === type && each.object.metadata.name === metadata.name),
      )
      .map((live) => ({ type, live })),
  );
  const unclaimed = unwanted.map(({ live }) => live.metadata.name).filter((app) => !shares.has(app));
  const stillServed = await appsWithPorts(kube, namespace, unclaimed, stays);
  const clashes = tlsClashes(group, shares);
  // Groups that are there already must be able to change one after the other, so only a newcomer is turned away.
  const joined = new Set(services.filter((live) => objects.owns(live)).map((live) => shareOf(live)?.app));
  const intrusion = proposed && clashes.find(({ app }) => !joined.has(app));
  const plan: Plan = {
    writes: unwanted.filter(({ live }) => !stillServed.has(live.metadata.name)),
    refusal: intrusion && { kind: Services.kind, name: intrusion.app, note: intrusion.note },
    portConflicts: portConflicts(group, shares),
    plainText: clashes.flatMap(({ app, isMutual, note }) => (isMutual ? `Service ${namespace}/${app} ${note}` : [])),
  };

  // A Service comes before its Istio objects, which must not be aimed at a foreign one.
  const foreign = new Set<string>();
  for (const each of wanted) {
    const { name } = each.object.metadata;
    if (foreign.has(name)) continue;
    const live = listed.get(each.type)?.find(({ metadata }) => metadata.name === name);
    if (live && !isShared(live) && live.metadata.annotations?.[OWNER_ANNOTATION] !== SHARED_OWNER[OWNER_ANNOTATION]) {
      const refusal = live.metadata.labels?.[OWNER_LABEL]
        ? `belongs to ${live.metadata.annotations?.[OWNER_ANNOTATION]}`
        : objects.refuseAdoption(live);
      if (refusal && ours.has(name)) plan.refusal ??= { kind: each.type.kind, name, note: refusal };
      if (refusal || !ours.has(name)) {
        foreign.add(name);
        continue;
      }
    }
    if (!live || !isShared(live) || specPatch(each, live)) plan.writes.push({ piece: each, live });
  }
  return plan;
}

function carryOut(kube: Kube, write: Write): Promise<unknown> {
  if (!write.piece) return kube.delete(write.type, write.live.metadata);
  const { piece, live } = write;
  const { type, object } = piece;
  const metadata = { ...object.metadata, annotations: SHARED_OWNER };
  if (!live) return kube.apply(type, { ...object, metadata });
  return kube.patch(type, metadata, {
    metadata: { ...metadata, uid: live.metadata.uid, ownerReferences: null },
    spec: specPatch(piece, live),
  });
}

/** Which of these service names some workload still serves, although no group has a share in it. */
async function appsWithPorts(
  kube: Kube,
  namespace: string,
  apps: string[],
  stays: (live: Live) => boolean,
): Promise<Set<string | undefined>> {
  if (apps.length === 0) return new Set();
  const query = { namespace, labelSelector: `app in (${[...new Set(apps)].join()})` };
  const workloads = (await Promise.all([kube.list(Deployments, query), kube.list(DaemonSets, query)])).flat();
  return new Set(
    workloads
      .filter(stays)
      .filter(
        ({ metadata, spec }) =>
          !metadata.deletionTimestamp && spec?.template.spec?.containers.some(({ ports }) => ports?.length),
      )
      .map(({ metadata }) => metadata.labels?.app),
  );
}
