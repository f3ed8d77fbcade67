// A resource has one owner, and the owner of many has no Cluster whose rules could guard it.
import pMap from 'p-map';
import { Stall } from '../../api/errors.ts';
import { canonicalJson } from '../../api/hash.ts';
import { type Problem, when } from '../../api/problems.ts';
import { clusterRef, displayName, keyOf, refOf } from '../../api/resource.ts';
import { chunks, groupBy } from '../../api/values.ts';
import { accessProblems, principalOf } from '../../cluster/access.ts';
import { subjectOf } from '../../cluster/subject.ts';
import { clusterView } from '../../kit/kind.ts';
import type { Request } from '../../kit/request.ts';
import { authorOf } from '../../store/decode.ts';
import {
  type ChildItem,
  CLUSTERS_LIST_KEY,
  FORMAT,
  isLive,
  itemKeys,
  type Owner,
  type Parent,
  type ResourceItem,
} from '../../store/items.ts';
import { ownerOf } from '../../store/owners.ts';
import { table } from '../backend.ts';
import { incarnation, readable } from '../neighbours.ts';
import { decodeCluster } from '../stored-cluster.ts';

/** A resource that owns others, sending a command. */
export interface Claim extends Parent {
  adopts: boolean;
}

export interface Ownership {
  /** Why the command may not change the resource. */
  refusals: Problem[];
  /** What an apply stores. */
  owner: string | undefined;
}

const CHANGES = new Set(['apply', 'patch', 'delete', 'rollback']);

export async function ownershipOf(
  { command, kinds, ref }: Request,
  item: ResourceItem | undefined,
  claim: Claim | undefined,
): Promise<Ownership> {
  if (!CHANGES.has(command.action)) return { refusals: [], owner: item?.owner };
  const set = 'set' in command ? command.set : undefined;
  const claimant: Owner | undefined = claim ? { key: claim.key, uid: claim.uid } : set ? { set } : undefined;
  const wanted = claimant && canonicalJson(claimant);
  const refuse = (message: string) => ({
    refusals: [{ path: set ? 'set' : 'name', message: `${displayName(ref)} ${message}` }],
    owner: item?.owner,
  });
  if (!item || wanted === item.owner) return { refusals: [], owner: wanted };

  const holder = ownerOf(item);
  // An owner that is gone, as after a deletion with orphan, has freed its children.
  const parent = holder && 'key' in holder ? await incarnation(holder.key, holder.uid) : undefined;
  if (parent) {
    const kind = kinds.find((each) => each.kind === refOf(parent.pk).kind);
    const isLetGo = !claimant && readable(kind, parent).some((owner) => kind?.letsGo?.(owner, ref.cluster));
    if (isLetGo) return { refusals: [], owner: item.owner };
    return refuse(`belongs to ${displayName(refOf(parent.pk))}; change that, or have it skip cluster ${ref.cluster}`);
  }
  const heldSet = holder && 'set' in holder && !item.deletedAt ? holder.set : undefined;
  if (command.action === 'delete' && claimant) return refuse(`does not belong to ${set ? `set ${set}` : 'the sender'}`);
  if (claim && !claim.adopts && !item.deletedAt)
    return refuse('exists; to take it over, annotate it or its owner lullplane.io/adopt: "true"');
  if (set && heldSet) return refuse(`belongs to set ${heldSet}; apply it with --leave-set first`);
  return { refusals: [], owner: wanted ?? (heldSet && set !== null ? item.owner : undefined) };
}

/** Before the child is written, so that the list of an owner's children is never short of one. */
export async function listChild(
  { kind, kinds, ref, manifest }: Request,
  uid: string,
  parent: Parent,
  clusterItem: ResourceItem | undefined,
): Promise<void> {
  if (!manifest) return;
  const view = clusterView(kind, ref.cluster, decodeCluster(clusterItem, ref.cluster).spec);
  const subject = subjectOf(kind, manifest, view, kinds);
  const { namespaces = [] } = subject.kind.reach?.(subject.manifest, subject.view) ?? {};
  const child: ChildItem = {
    ...itemKeys.child(parent, keyOf(ref), uid),
    format: FORMAT,
    key: keyOf(ref),
    kind: subject.kind.kind,
    namespaces: namespaces.map(({ value }) => value).join(),
  };
  await table().put(child);
}

/** Nothing for its author's role, nor for a sender who could write every child directly. */
export async function refuseStranger(
  { kind, kinds, ref }: Request,
  item: ResourceItem,
  sender: string,
): Promise<Problem[]> {
  if (principalOf(authorOf(item)) === principalOf(sender)) return [];
  const children = await table().below<ChildItem>(itemKeys.child({ key: item.pk, uid: item.uid }));
  const byCluster = groupBy(children, ({ key }) => refOf(key).cluster);
  const distinct = [
    ...new Map(children.map((child) => [child.key.replace(/^[^/]*/, child.namespaces), child])).values(),
  ];
  const registered = (await table().listKeys(CLUSTERS_LIST_KEY)).map((key) => refOf(key).cluster);
  const [owner] = readable(kind, item);
  const mayWriteAllOn = (name: string, clusterItem: ResourceItem | undefined) => {
    try {
      const { metadata, spec } = decodeCluster(clusterItem, name);
      const view = clusterView(kind, name, spec);
      // An approval also sends the children to clusters that have none yet.
      const isSelected = owner && kind.selects?.(owner.spec, metadata.labels ?? {});
      return (isSelected ? distinct : (byCluster.get(name) ?? [])).every(({ key, kind: judged, namespaces }) => {
        // What such a child reaches does not show in its manifest.
        if (kinds.some((each) => each.kind === judged && each.holds !== undefined)) return false;
        const reach = { namespaces: namespaces.split(',').flatMap((value) => (value ? [{ path: '', value }] : [])) };
        return accessProblems(view, sender, { ...refOf(key), kind: judged }, reach).length === 0;
      });
    } catch (error) {
      if (error instanceof Stall) return !isLive(clusterItem) && !byCluster.has(name);
      throw error;
    }
  };
  const verdicts = await pMap(
    chunks([...new Set([...byCluster.keys(), ...registered])], 100),
    async (names) => {
      const items = await table().getAll<ResourceItem[]>(
        names.map((name) => itemKeys.resource(keyOf(clusterRef(name)))),
      );
      return names.every((name, index) => mayWriteAllOn(name, items[index]));
    },
    { concurrency: 4 },
  );
  return when(
    children.length === 0 || verdicts.includes(false),
    '',
    `only the author of ${displayName(ref)}, or a sender who may write all of its children, may do this`,
  );
}
