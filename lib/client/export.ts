// All that a stack has stored of one cluster, in a form that another stack can take in.
import * as z from 'zod';
import { StoredItem } from '../api/command.ts';
import { hashOf } from '../api/hash.ts';
import { check, formatProblem } from '../api/problems.ts';
import { CLUSTER_KIND, clusterRef, keyOf } from '../api/resource.ts';
import { timestamp } from '../api/values.ts';
import { isLive, itemKeys, type ResourceItem, type ScheduleItem } from '../store/items.ts';
import type { Table } from '../store/table.ts';
import type { Lullplane } from './client.ts';
import { LullplaneError } from './errors.ts';
import { type PollOptions, polls } from './poll.ts';
import { tableOf } from './stack.ts';

const Export = z.strictObject({
  kind: z.literal('LullplaneExport'),
  version: z.literal(1),
  stack: z.string(),
  cluster: z.string(),
  time: z.string(),
  /** Of the Kubernetes cluster. */
  identity: z.string().optional(),
  clusterSpec: z.record(z.string(), z.unknown()),
  items: z.array(StoredItem),
  digest: z.string(),
});
export type ClusterExport = z.infer<typeof Export>;

/** No step outlasts Lambda's limit and its lease's margin. */
const LONGEST_STEP_MS = 930_000;

const digestOf = (content: object) => hashOf({ ...content, digest: undefined }, 64);

/** The Cluster must be paused, or this stack would go on to do what the export says is still to be done. */
export async function exportCluster(
  client: Lullplane,
  name: string,
  options: PollOptions = {},
): Promise<ClusterExport> {
  const cluster = await client.get({ kind: CLUSTER_KIND, name });
  if (!cluster) throw new LullplaneError(`no Cluster "${name}" is registered`);
  if (!cluster.spec.paused)
    throw new LullplaneError(
      `Cluster ${name} is not paused, so two stacks would act on it; add --pause, or set its spec.paused`,
    );
  const table = tableOf(client.outputs, client.aws);
  await outlastRunningSteps(table, name, { timeoutMs: LONGEST_STEP_MS, ...options });

  // An expired resource and a lock are in no index.
  const values = { resources: `${name}/`, locks: itemKeys.locksOf(name) };
  const found = await table.scan<z.infer<typeof StoredItem>>(
    'begins_with(#pk, :resources) OR begins_with(#pk, :locks)',
    values,
  );
  const kept = new Set(
    (found as unknown as ResourceItem[])
      .filter(
        (item) =>
          item.sk === 'resource' &&
          (isLive(item) || (item as ResourceItem).expired) &&
          item.pk !== keyOf(clusterRef(name)),
      )
      .map(({ pk }) => pk),
  );
  const items = found.filter(
    ({ pk, sk }) => pk.startsWith(values.locks) || (kept.has(pk) && sk !== 'schedule' && sk !== 'unchanged'),
  );
  const { identity } = cluster.status;
  const content = {
    kind: 'LullplaneExport',
    version: 1,
    stack: client.stack,
    cluster: name,
    time: timestamp(Date.now()),
    identity,
    clusterSpec: cluster.spec,
    items,
  } as const;
  return { ...content, digest: digestOf(content) };
}

/** A step that began before the pause may still write. */
async function outlastRunningSteps(table: Table, cluster: string, options: PollOptions): Promise<void> {
  const leases = async (keys: string[]) =>
    (await table.getAll<ScheduleItem[]>(keys.map(itemKeys.schedule))).flatMap((item) =>
      item && (item.leaseUntil ?? 0) > Date.now() ? [item] : [],
    );
  let running = await leases(await table.listKeys(cluster));
  for await (const _ of polls(options)) {
    const owners = new Set(running.map(({ leaseOwner }) => leaseOwner));
    running = (await leases(running.map(({ pk }) => pk))).filter(({ leaseOwner }) => owners.has(leaseOwner));
    if (running.length === 0) return;
  }
  throw new LullplaneError(`a step of ${running[0]?.pk} is still running; try again`);
}

export function checkExport(input: unknown): ClusterExport {
  const { value, problems } = check(Export, input);
  if (problems)
    throw new LullplaneError(
      `this is no export that this release can read: ${problems.slice(0, 3).map(formatProblem).join('; ')}`,
    );
  if (digestOf(value) !== value.digest)
    throw new LullplaneError('the export is damaged or was edited: its digest does not match');
  return value;
}
