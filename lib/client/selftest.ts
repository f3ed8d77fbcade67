// The first real run of a stack: a tiny resource of each harmless kind, from its command to its deletion.
import { randomUUID } from 'node:crypto';
import { CLUSTER_KIND, type ResourceRef } from '../api/resource.ts';
import { messageOf } from '../api/values.ts';
import { NODE_DETAIL, type NodeRecord } from '../kinds/cluster/capacity.ts';
import type { TrialInputs } from '../kit/kind.ts';
import type { Lullplane } from './client.ts';
import { CommandRejected, LullplaneError, WaitFailed } from './errors.ts';
import { type PollOptions, polls } from './poll.ts';

export interface SelftestOptions extends PollOptions, Omit<TrialInputs, 'node'> {
  /** Every deployed kind when absent. */
  kinds?: string[];
}

export interface SelftestResult {
  kind: string;
  check: string;
  result: 'ok' | 'failed' | 'skipped';
  milliseconds?: number;
  message?: string;
}

/** Yields each result as it comes. What it has applied is deleted, even after a failure or an abort. */
export async function* selftest(client: Lullplane, options: SelftestOptions): AsyncGenerator<SelftestResult> {
  const name = `selftest-${randomUUID().slice(0, 8)}`;
  const deployed = client.outputs.Kinds.split(',').filter((kind) => kind !== CLUSTER_KIND);
  const refOf = (kind: string) => client.resolve({ kind, name, namespace: options.namespace });
  const node = deployed[0] && (await someWorker(client, refOf(deployed[0]).cluster));
  for (const kind of options.kinds ?? deployed) {
    const code = client.kinds.codeOf(kind);
    const trial = code ? (code.trial?.({ ...options, node }) ?? 'it has no harmless form') : 'run this in its project';
    if (options.signal?.aborted) return;
    if (typeof trial === 'string') yield { kind, check: 'apply', result: 'skipped', message: trial };
    else yield* tryKind(client, refOf(kind), trial, options);
  }
}

async function someWorker(client: Lullplane, name: string): Promise<string | undefined> {
  const cluster = await client.get({ kind: 'Cluster', name });
  if (!cluster) throw new LullplaneError(`no Cluster is named ${name}; "lullplane get clusters" lists them`);
  return [...(await client.details(cluster))]
    .flatMap(([key, node]) => (key.startsWith(NODE_DETAIL) ? [node as NodeRecord] : []))
    .find(({ ready, labels }) => ready && !('node-role.kubernetes.io/control-plane' in labels))?.name;
}

async function* tryKind(
  client: Lullplane,
  ref: ResourceRef,
  { spec, hasLogs }: { spec: Record<string, unknown>; hasLogs?: boolean },
  { timeoutMs, signal }: PollOptions,
): AsyncGenerator<SelftestResult> {
  const { kind, name, namespace } = ref;
  const timed = async (check: string, work: () => Promise<unknown>): Promise<SelftestResult> => {
    const started = performance.now();
    const failure = await work().then(
      () => undefined,
      (error: unknown) => ({ result: 'failed' as const, message: messageOf(error) }),
    );
    return { kind, check, result: 'ok', milliseconds: Math.round(performance.now() - started), ...failure };
  };
  let isRejected = false;
  const checks = {
    async apply() {
      const manifest = { kind, metadata: { name, namespace }, spec };
      const [outcome] = await client.execute([{ action: 'apply', manifest, ifGeneration: 0 }], { timeoutMs, signal });
      isRejected = outcome?.result === 'Rejected';
      if (outcome && isRejected) throw new CommandRejected(outcome);
    },
    ready: () => client.wait(ref, { timeoutMs, signal }),
    ...(hasLogs && { logs: () => client.logs(ref, { timeoutMs, signal }) }),
    async history() {
      for await (const _ of polls({ timeoutMs, signal })) if ((await client.history(ref)).length > 0) return;
      throw new WaitFailed('no transition has reached its history; see the log of publish-transitions');
    },
  };
  for (const [check, work] of Object.entries(checks)) {
    const result = await timed(check, work);
    yield result;
    if (result.result === 'failed') break;
  }
  if (isRejected) return;
  yield await timed('delete', async () => {
    await client.delete(ref, { timeoutMs });
    await client.waitForDeletion(ref, { timeoutMs });
  });
}
