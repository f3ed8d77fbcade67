import type { ClusterSpec } from '../api/cluster.ts';
import { formatProblem } from '../api/problems.ts';
import {
  CLUSTER_KIND,
  clusterRef,
  displayName,
  isCluster,
  keyOf,
  refOf,
  refOfResource,
  type ResourceRef,
} from '../api/resource.ts';
import { chunksUpTo, groupBy } from '../api/values.ts';
import { fieldChanges } from '../kit/field-changes.ts';
import type { Lullplane } from './client.ts';
import { LullplaneError } from './errors.ts';
import { checkExport, type ClusterExport } from './export.ts';
import type { PollOptions } from './poll.ts';
import type { CommandDraft } from './types.ts';

const COMMAND_BYTES = 200_000;

/** Checks everything before it changes anything, and may be run again after an interruption. Returns what it restored. */
export async function restoreCluster(
  client: Lullplane,
  input: unknown,
  options: PollOptions = {},
): Promise<ResourceRef[]> {
  const exported = checkExport(input);
  const itemsByKey = groupBy(exported.items, ({ pk }) =>
    pk.startsWith('#') ? keyOf(clusterRef(exported.cluster)) : pk,
  );
  const resources = exported.items.filter(({ sk }) => sk === 'resource');
  const uids = new Map(resources.map(({ pk, uid }) => [pk, String(uid)]));
  const command = (key: string, stage: 'check' | 'store' | 'start', items?: ClusterExport['items']): CommandDraft => ({
    action: 'restore',
    ...refOf(key),
    uid: uids.get(key) ?? '',
    stage,
    items,
  });
  const run = async (commands: CommandDraft[], consequence: string) => {
    const outcomes = await client.execute(commands, { timeoutMs: 3_600_000, ...options });
    const refusals = outcomes.flatMap(({ problems = [] }, index) =>
      problems.map((problem) => `${displayName(commands[index] as ResourceRef)}: ${formatProblem(problem)}`),
    );
    if (refusals.length > 0) throw new LullplaneError(`${consequence}:\n${refusals.slice(0, 20).join('\n')}`);
  };

  const rules = await rulesToApply(client, exported);
  await run(
    resources.map((item) => command(item.pk, 'check', [item])),
    'nothing was restored',
  );
  await run(rules, 'nothing was restored');

  // Steps start last, when every resource finds its details, and those that it waits for.
  const unfinished = 'the restore is unfinished; mend this, and run it again';
  const beside = [...itemsByKey].flatMap(([key, items]) =>
    chunksUpTo(
      items.filter(({ sk }) => sk !== 'resource'),
      COMMAND_BYTES,
    ).map((some) => command(key, 'store', some)),
  );
  await run(beside, unfinished);
  await run(
    resources.map((item) => command(item.pk, 'store', [item])),
    unfinished,
  );
  await run(
    resources.map(({ pk }) => command(pk, 'start')),
    unfinished,
  );
  return resources.map(({ pk }) => refOf(pk));
}

/** Other settings would render other objects, so a Cluster that was only just added gets the export's. */
async function rulesToApply(client: Lullplane, exported: ClusterExport): Promise<CommandDraft[]> {
  const { cluster: name, identity } = exported;
  const cluster = await client.get({ kind: CLUSTER_KIND, name });
  if (!cluster)
    throw new LullplaneError(`register the cluster first, under the same name: lullplane cluster add ${name}`);
  if (!cluster.status.identity)
    throw new LullplaneError(`Cluster ${name} has not answered yet; "lullplane doctor ${name}" says why`);
  if (identity && identity !== cluster.status.identity)
    throw new LullplaneError(`Cluster ${name} leads to another Kubernetes cluster than the one that was exported`);

  const {
    connection,
    googleIdentity,
    paused,
    provider = (exported.clusterSpec as ClusterSpec).provider,
  } = cluster.spec;
  const spec = { ...exported.clusterSpec, connection, googleIdentity, paused, provider };
  const differences = fieldChanges({ spec: cluster.spec }, { spec }).map(({ path }) => path);
  if (differences.length === 0) return [];
  const keys = new Set(exported.items.map(({ pk }) => pk));
  const hasOthers = (await client.list({ cluster: name })).some(
    (each) => !isCluster(each) && !keys.has(keyOf(refOfResource(each))),
  );
  if (hasOthers || cluster.spec.access || Object.keys(cluster.spec.settings).length > 0)
    throw new LullplaneError(
      `Cluster ${name} has rules or resources of its own, and differs from the export's clusterSpec in ${differences.slice(0, 10).join(', ')}; make them the same first`,
    );
  const manifest = { kind: CLUSTER_KIND, metadata: cluster.metadata, spec };
  return [{ action: 'apply', manifest, ifGeneration: cluster.metadata.generation }];
}
