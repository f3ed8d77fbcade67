import { servedTypes } from '../sandbox/cluster/crds.ts';
import { refOfResource } from '../../lib/api/resource.ts';
import * as builtin from '../../lib/kube/builtin.ts';
import type { Live, ObjectType } from '../../lib/kube/types.ts';
import type { KindDefinition } from '../../lib/kit/kind.ts';
import { withoutVolatileText } from './kills.ts';
import type { World } from './world.ts';

const { Events: _events, EndpointSlices: _slices, PersistentVolumes: _volumes, ...COMPARED } = builtin;
/** What the cluster makes up, differently on every run. */
const ALLOCATED = new Set(['clusterIP', 'clusterIPs', 'nodePort', 'healthCheckNodePort', 'volumeName']);

/** Kubernetes writes these only if it sees a claim before the sandbox's provisioner does. */
const RACED = /^volume(\.beta)?\.kubernetes\.io\/storage-provisioner$/;

type AnyObject = { status?: unknown; spec?: { containers?: { image: string }[] } };

export const stable = (value: unknown): unknown =>
  JSON.parse(
    withoutVolatileText(
      JSON.stringify(value, (key, inner: unknown) => (ALLOCATED.has(key) || RACED.test(key) ? undefined : inner)),
    ),
  );

/** Every object in the cluster, by `Kind namespace/name`, without status and whatever differs between equal runs. */
export async function clusterState<K extends KindDefinition>(world: World<K>): Promise<Record<string, unknown>> {
  await world.settle();
  const types = [...Object.values(COMPARED), ...world.crds.flatMap((crd) => servedTypes(crd).slice(0, 1))];
  const lists: Live<AnyObject>[][] = await Promise.all(
    types.map((type) => world.cluster.list(type as ObjectType<AnyObject>)),
  );
  const state: Record<string, unknown> = {};
  for (const object of lists.flat()) {
    const { metadata, status: _status, ...content } = object;
    const {
      name,
      namespace = '',
      generateName,
      labels,
      annotations,
      finalizers,
      ownerReferences,
      deletionTimestamp,
    } = metadata;
    if ((namespace || name).startsWith('kube-') || name === 'kube-root-ca.crt') continue;
    if (object.kind === 'Pod' && generateName && ownerReferences?.[0]?.kind !== 'StatefulSet') {
      const key = `Pods of ${namespace}/${generateName.replace(/-[a-z0-9]{6,10}-$/, '-')}`;
      state[key] = Number(state[key] ?? 0) + 1;
    } else {
      const body = object.kind === 'Pod' ? { images: content.spec?.containers?.map(({ image }) => image) } : content;
      state[`${object.kind} ${namespace}/${name}`] = stable({
        labels,
        annotations,
        finalizers,
        ownerReferences,
        deletionTimestamp,
        ...body,
      });
    }
  }
  return state;
}

export interface EndState {
  cluster: Record<string, unknown>;
  resources: Record<string, unknown>;
  unrepeatable: string[];
}

export async function endState<K extends KindDefinition>(world: World<K>): Promise<EndState> {
  const listed = await world.client.list({ cluster: '*' });
  const resources = await Promise.all(listed.map(async (each) => (await world.stored(refOfResource(each))) ?? each));
  return {
    cluster: await clusterState(world),
    resources: Object.fromEntries(
      resources.map(({ kind, metadata: { namespace = '', name, generation }, spec, status }) => [
        `${kind} ${namespace}/${name}`,
        // A Cluster's capacity and watch are as of its last look, which falls at another moment in each run.
        stable({
          generation,
          spec,
          status:
            kind === 'Cluster'
              ? {
                  ...status,
                  capacity: undefined,
                  watch: undefined,
                  conditions: status.conditions.filter(({ type }) => type !== 'Watching'),
                }
              : status,
        }),
      ]),
    ),
    unrepeatable: world.cluster.standIns.flatMap(({ unrepeatable = [] }) => unrepeatable.map(withoutVolatileText)),
  };
}
