// Approvals and skips. Intake has pinned each to the release that it was meant for.
import type { StepContext } from '../../../kit/index.ts';
import type { rollout } from '../definition.ts';
import type { Run } from '../schema.ts';

type Context = StepContext<typeof rollout>;

const inputsOf = ({ requests }: Context, name: string, { release }: Run) =>
  requests.flatMap(({ request, input }) => (request === name && input.release === release ? [input] : []));

export async function withRequests(context: Context, run: Run): Promise<Run> {
  const stages = inputsOf(context, 'approve', run).flatMap(({ stage }) => (typeof stage === 'string' ? stage : []));
  const asked = inputsOf(context, 'skip', run);
  const clusters = await context.children.clusters(asked.map(({ cluster }) => String(cluster)));
  const skips = new Map(run.skips.map((skip) => [skip.cluster, skip]));
  for (const input of asked) {
    const cluster = String(input.cluster);
    const facts = clusters.get(cluster);
    if (input.undo) skips.delete(cluster);
    else if (facts?.state === 'gone') context.record('NothingSkipped', `no Cluster "${cluster}" is registered`);
    else skips.set(cluster, { cluster, wasDown: facts?.state === 'registered' && !facts.isReachable });
  }
  return { ...run, approved: [...new Set([...run.approved, ...stages])], skips: [...skips.values()] };
}

export const isRemovalApproved = (context: Context, run: Run, removal: string): boolean =>
  inputsOf(context, 'approve', run).some((input) => input.removal === removal);
