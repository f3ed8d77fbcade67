// Takes in what another stack has stored of a resource, with its uid, so that its objects are ours as they are.
import pMap from 'p-map';
import type { Command } from '../../api/command.ts';
import { displayName, keyOf } from '../../api/resource.ts';
import type { Request } from '../../kit/request.ts';
import { authorOf, CorruptItem, decodeResource, expiredResourceOf } from '../../store/decode.ts';
import { isLive, type ItemKey, itemKeys, listKeyOf, type ResourceItem } from '../../store/items.ts';
import { table } from '../backend.ts';
import { BLANK_INCARNATION } from '../status-writer.ts';
import type { Decision } from './decide.ts';

type Restore = Extract<Command, { action: 'restore' }>;

const BESIDE_A_RESOURCE = /^(history|detail|change|revision)#/;

export async function restore(
  { kind, ref }: Request,
  { uid, items = [], stage }: Restore,
  stored: ResourceItem | undefined,
  clusterItem: ResourceItem | undefined,
): Promise<Decision> {
  const reject = (path: string, message: string): Decision => ({ do: 'reject', problems: [{ path, message }] });
  if (!isLive(clusterItem) || clusterItem.deletedAt)
    return reject('cluster', `no Cluster "${ref.cluster}" is registered`);
  const isOwn = ({ pk, sk }: ItemKey) =>
    kind.registry
      ? pk.startsWith(itemKeys.locksOf(ref.cluster))
      : pk === keyOf(ref) && (sk === 'resource' || BESIDE_A_RESOURCE.test(sk));
  const foreign = items.findIndex((item) => !isOwn(item));
  if (foreign >= 0) return reject(`items[${foreign}]`, `is no item of ${displayName(ref)}`);

  const present = !kind.registry && (stored?.listKey ?? stored?.expired) ? stored : undefined;
  if (present && present.uid !== uid)
    return reject('name', `another ${displayName(ref)} is on cluster ${ref.cluster}; delete it first`);
  const unchanged = { uid, generation: present?.generation };
  if (present)
    return stage === 'start' && isLive(present)
      ? { do: 'wake', uid, generation: present.generation }
      : { do: 'nothing', ...unchanged };

  const item = items.find(({ sk }) => sk === 'resource') as ResourceItem | undefined;
  try {
    if (item && (item.uid !== uid || !Number.isInteger(item.generation)))
      throw new CorruptItem(`${item.pk} has no fitting uid or generation`);
    if (item && !expiredResourceOf(item, kind)) decodeResource(item, kind, { strict: true });
  } catch (error) {
    if (error instanceof CorruptItem) return reject('items', error.message);
    throw error;
  }
  if (stage !== 'store') return { do: 'nothing', ...unchanged };

  // A lock may have been taken here, and history is never rewritten. All else that is there is older than the export.
  const stays = ({ sk }: ItemKey) => kind.registry !== undefined || sk.startsWith('history#');
  await pMap(
    items.filter((each) => each.sk !== 'resource'),
    (each) => table().put(each, stays(each) ? { when: 'attribute_not_exists(#pk)' } : undefined),
    { concurrency: 16 },
  );
  if (!item) return { do: 'nothing', ...unchanged };
  const { pk: _pk, sk: _sk, ...attributes } = item;
  const generation = item.generation + 1;
  const listKey = item.expired ? undefined : listKeyOf(ref);
  const sequence = await lastSequence(item);
  return {
    do: 'write',
    uid,
    generation,
    changes: { ...BLANK_INCARNATION, ...attributes, author: authorOf(item), listKey, generation, sequence },
  };
}

/** One that comes back to this stack goes on after its deletion here, or consumers would skip its transitions. */
async function lastSequence({ pk, uid, sequence }: ResourceItem): Promise<number | undefined> {
  let last = sequence;
  while (await table().get(itemKeys.history(pk, uid, (last ?? 0) + 1))) last = (last ?? 0) + 1;
  return last;
}
