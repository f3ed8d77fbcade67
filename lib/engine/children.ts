import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import type { CommandInput } from '../api/command.ts';
import type { Transition } from '../api/events.ts';
import { canonicalJson } from '../api/hash.ts';
import {
  ADOPT_ANNOTATION,
  clusterRef,
  FLEET,
  keyOf,
  type Manifest,
  refOf,
  refOfResource,
  type Resource,
} from '../api/resource.ts';
import { chunks } from '../api/values.ts';
import type { ChildFacts, Children, ClusterFacts } from '../kit/children.ts';
import type { KindDefinition } from '../kit/kind.ts';
import { CorruptItem, decodeResource, expiredResourceOf, freshnessOf } from '../store/decode.ts';
import { CLUSTERS_LIST_KEY, isLive, itemKeys, type ResourceItem, type ScheduleItem } from '../store/items.ts';
import { table } from './backend.ts';
import { NewsReader } from './child-news.ts';
import { sendAs } from './delegation.ts';
import { wake } from './schedule.ts';

interface Setting {
  owner: Resource;
  sender: string;
  kinds: readonly KindDefinition[];
  beforeWrite: () => void;
}

export function childrenOf({
  owner,
  sender,
  kinds,
  beforeWrite,
}: Setting): Children & { discardNews(): Promise<void> } {
  const parent = { key: keyOf(refOfResource(owner)), uid: owner.metadata.uid };
  const reader = new NewsReader(parent);
  const adopts = (manifest?: Manifest) =>
    [owner, manifest].some((each) => each?.metadata.annotations?.[ADOPT_ANNOTATION] === 'true');
  // An apply or a deletion that is repeated changes nothing, so no id needs to be.
  const newId = () => `${owner.metadata.name.slice(0, 100)}-${randomUUID()}`;
  const send = (command: CommandInput, manifest?: Manifest) => {
    beforeWrite();
    return sendAs(kinds, command, { sender, uid: parent.uid, claim: { ...parent, adopts: adopts(manifest) } });
  };
  return {
    clusters: readClusters,
    async allClusters(besides) {
      const listed = (await table().listKeys(CLUSTERS_LIST_KEY)).map((key) => refOf(key).cluster);
      return readClusters([...new Set([...listed, ...besides])].filter((name) => name !== FLEET));
    },
    async read(refs) {
      const items = await table().getAll<unknown[]>(
        refs.flatMap((ref) => [itemKeys.resource(keyOf(ref)), itemKeys.schedule(keyOf(ref))]),
      );
      return refs.map((ref, index) => {
        const kind = kinds.find((each) => each.kind === ref.kind);
        return factsOf(
          kind,
          items[2 * index] as ResourceItem | undefined,
          items[2 * index + 1] as ScheduleItem | undefined,
          canonicalJson(parent),
        );
      });
    },
    async check(cluster, manifest) {
      const { dryRun } = await import('./intake/dry-run.ts');
      return dryRun(kinds, { id: newId(), action: 'apply', cluster, manifest: { ...manifest } }, sender, {
        ...parent,
        adopts: adopts(manifest),
      });
    },
    apply: (cluster, manifest) => send({ id: newId(), action: 'apply', cluster, manifest: { ...manifest } }, manifest),
    send: (action, ref) => send({ id: newId(), action, ...ref }),
    wake: (ref) => wake(keyOf(ref)),
    news: (most) => reader.take(most),
    discardNews: () => reader.discard(),
  };
}

async function readClusters(names: string[]): Promise<Map<string, ClusterFacts>> {
  const read = async (some: string[]) => {
    const items = await table().getAll<ResourceItem[]>(some.map((name) => itemKeys.resource(keyOf(clusterRef(name)))));
    return some.map((name, index) => [name, clusterFactsOf(items[index])] as const);
  };
  return new Map((await pMap(chunks(names, 100), read, { concurrency: 2 })).flat());
}

function clusterFactsOf(item: ResourceItem | undefined): ClusterFacts {
  if (!isLive(item) || item.deletedAt) return { state: 'gone' };
  try {
    const { metadata, status } = decodeResource(item, undefined) as Resource<unknown, { reachable: boolean }>;
    return { state: 'registered', labels: metadata.labels ?? {}, isReachable: status.reachable !== false };
  } catch (error) {
    if (error instanceof CorruptItem) return { state: 'unreadable' };
    throw error;
  }
}

const expired = (uid: string, phase: string, hasRun: boolean): ChildFacts => ({
  state: 'expired',
  uid,
  phase,
  hasFailed: phase === 'Failed' || phase === 'Cancelled',
  hasRun,
});

function factsOf(
  kind: KindDefinition | undefined,
  item: ResourceItem | undefined,
  schedule: ScheduleItem | undefined,
  owner: string,
): ChildFacts {
  const { transitions = '[]' } = item ?? {};
  try {
    if (isLive(item)) {
      const resource = decodeResource(item, kind);
      return {
        state: 'live',
        isOurs: item.owner === owner,
        resource: { ...resource, metadata: { ...resource.metadata, ...freshnessOf(item, schedule) } },
      };
    }
    const remembered = expiredResourceOf(item, kind);
    if (remembered) return expired(remembered.metadata.uid, remembered.status.phase, true);
    const last = (JSON.parse(transitions) as Transition[]).at(-1);
    return last?.reason === 'Expired' ? expired(last.uid, last.from, false) : { state: 'absent' };
  } catch (error) {
    if (error instanceof CorruptItem) return { state: 'unreadable', message: error.message };
    throw error;
  }
}
