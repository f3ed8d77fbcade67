import { PreviewAnswer } from '../api/answers.ts';
import type { KindSummary } from '../api/catalog.ts';
import type { Outcome } from '../api/events.ts';
import { messageOf } from '../api/values.ts';
import type { Lullplane } from '../client/client.ts';
import { Reported } from './errors.ts';
import type { Flags } from './options.ts';
import { printable, printData, shortName } from './print.ts';
import { ProgressView } from './progress.ts';
import { changeLines } from './views.ts';

export interface WaitFlags extends Flags {
  wait?: boolean;
}

function verbOf({ action, request, result, generation }: Outcome, { retries }: KindSummary): string {
  if (result === 'Unchanged')
    return action === 'delete' ? (generation ? 'is being deleted already' : 'not found') : 'unchanged';
  const verbs: Record<string, string> = {
    apply: generation === 1 ? 'created' : 'configured',
    patch: 'patched',
    delete: 'deleted',
    reconcile: 'will be reconciled',
    retry: retries ? 'will be retried' : 'will be reconciled, as it has no attempts to repeat',
    rollback: 'rolled back',
    pause: 'paused',
    resume: 'resumed',
    request: `has taken "${request}"`,
  };
  return verbs[action ?? ''] ?? result;
}

/** Prints accepted commands as kubectl would and, with `--wait`, follows each to its end. */
export async function report(
  client: Lullplane,
  outcomes: Outcome[],
  { output, wait, timeout: timeoutMs }: WaitFlags,
): Promise<void> {
  const isData = printData(outcomes.length === 1 ? outcomes[0] : outcomes, output);
  const view = new ProgressView(isData ? process.stderr : process.stdout);
  const accepted = outcomes.flatMap((outcome) =>
    outcome.resource && outcome.result !== 'Rejected' ? [{ ...outcome, resource: outcome.resource }] : [],
  );
  if (!isData)
    for (const outcome of accepted)
      view.print(`${shortName(outcome.resource)} ${verbOf(outcome, client.kinds.named(outcome.resource.kind))}`);
  if (!wait) return;

  const follow = async ({ action, resource, uid, time }: (typeof accepted)[number]) => {
    // These may leave the generation as it is.
    const after = action === 'reconcile' || action === 'retry' ? time : undefined;
    const options = { uid, after, timeoutMs, onProgress: view.update.bind(view) };
    await (action === 'delete' ? client.waitForDeletion(resource, options) : client.wait(resource, options)).finally(
      () => view.finish(uid),
    );
    view.print(`${shortName(resource)} ${action === 'delete' ? 'is gone' : 'is ready'}`);
  };
  await allOrReport(accepted.map(follow));
}

/** One wait that fails does not end the others. */
export async function allOrReport(waits: Promise<void>[]): Promise<void> {
  const failures = (await Promise.allSettled(waits)).filter((result) => result.status === 'rejected');
  for (const { reason } of failures) console.error(`error: ${printable(messageOf(reason))}`);
  if (failures.length > 0) throw new Reported();
}

const DRY_VERBS: Record<string, string> = { create: 'created', change: 'configured', delete: 'deleted' };

/** Prints previews as the commands themselves would be reported, and fails on what the cluster would refuse. */
export function reportDryRun(outcomes: Outcome[], { output }: Flags): void {
  const isData = printData(outcomes.length === 1 ? outcomes[0] : outcomes, output);
  const conflicts = outcomes.flatMap(({ resource, result, action, answer }) => {
    if (!resource || result !== 'Answered') return [];
    const preview = PreviewAnswer.parse(answer);
    const verb = DRY_VERBS[preview.resource?.action ?? ''] ?? (action === 'delete' ? 'not found' : 'unchanged');
    if (!isData) console.log(`${shortName(resource)} ${verb} (dry run)`);
    return preview.objects.filter((change) => change.action === 'conflict');
  });
  for (const conflict of conflicts) console.error(changeLines(conflict));
  if (conflicts.length > 0) throw new Reported();
}
