// Which resources a command is about.
import type { LabelSelector } from '../api/kubernetes.ts';
import { unknownName } from '../api/problems.ts';
import { CLUSTER_KIND, displayName, type ObservedResource, refOfResource } from '../api/resource.ts';
import type { Lullplane } from '../client/client.ts';
import { LullplaneError } from '../client/errors.ts';
import { unlessDenied } from '../client/reader.ts';
import type { Target } from '../client/types.ts';
import { UsageError } from './errors.ts';
import { type FileFlags, readManifests } from './files.ts';
import { connect, type Flags, targetsOf } from './options.ts';

export interface SelectionFlags extends Flags, FileFlags {
  selector?: LabelSelector;
}

/** For when nothing was found, which must not pass for the truth about a cluster whose name is mistyped. */
export async function refuseUnknownCluster(client: Lullplane, kind?: string, name = client.cluster): Promise<void> {
  const summary = kind === undefined ? undefined : client.kinds.named(kind);
  if (!name || name === '*' || summary?.spansClusters || summary?.kind === CLUSTER_KIND) return;
  const cluster = { kind: CLUSTER_KIND, name };
  const otherNames = async () => {
    if ((await client.get(cluster)) || (await client.history(cluster)).length > 0) return undefined;
    return (await client.list({ kind: CLUSTER_KIND })).map(({ metadata }) => metadata.name);
  };
  // A tenant may not read Clusters. Its own reads of a mistyped one are denied.
  const known = await unlessDenied(otherNames());
  if (known) throw new LullplaneError(unknownName('cluster', name, known));
}

export async function getOrFail(client: Lullplane, target: Target): Promise<ObservedResource> {
  const resource = await client.get(target);
  if (resource) return resource;
  const ref = client.resolve(target);
  await refuseUnknownCluster(client, ref.kind, ref.cluster);
  throw new LullplaneError(
    `${displayName(ref)} not found on cluster ${ref.cluster}; "lullplane get ${ref.kind} -A" lists what there is`,
  );
}

/** From names, from files, or from a kind and labels. */
export async function selectTargets(args: string[], flags: SelectionFlags): Promise<Target[]> {
  const { filename, selector } = flags;
  const [kind = ''] = args;
  const isClear = filename
    ? args.length === 0 && !selector
    : selector
      ? args.length === 1 && !kind.includes('/')
      : kind;
  if (!isClear) throw new UsageError('name either KIND NAME, KIND -l LABELS or -f FILE');
  if (filename) return (await readManifests(flags, () => connect(flags))).map(({ target }) => target);
  if (!selector) return targetsOf(args, flags);

  const client = await connect(flags);
  const summary = kind === 'all' ? undefined : client.kinds.named(kind);
  // Without a cluster, the list would be of every one.
  if (!client.cluster && !summary?.spansClusters && summary?.kind !== CLUSTER_KIND)
    throw new UsageError('-l needs a cluster: pass --cluster or set LULLPLANE_CLUSTER');
  const namespace = summary?.scope === 'cluster' ? undefined : (flags.namespace ?? 'default');
  const found = await client.list({ kind: summary?.kind, namespace, selector });
  if (found.length === 0) {
    await refuseUnknownCluster(client, summary?.kind);
    sayNoneFound(namespace);
  }
  return found.map(refOfResource);
}

export const sayNoneFound = (namespace?: string): void =>
  console.error(`No resources found${namespace ? ` in namespace ${namespace}` : ''}.`);
