import type { Outcome } from '../api/events.ts';
import { messageOf } from '../api/values.ts';
import type { Lullplane } from '../client/client.ts';
import { Reported } from './errors.ts';
import type { Flags } from './options.ts';
import { printable, printData, shortName } from './print.ts';
import { ProgressView } from './progress.ts';

export interface WaitFlags extends Flags {
  wait?: boolean;
}

function verbOf({ action, request, result, generation }: Outcome): string {
  if (result === 'Unchanged')
    return action === 'delete' ? (generation ? 'is being deleted already' : 'not found') : 'unchanged';
  const verbs: Record<string, string> = {
    apply: generation === 1 ? 'created' : 'configured',
    patch: 'patched',
    delete: 'deleted',
    reconcile: 'will be reconciled',
    retry: 'will be retried',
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
  if (!isData) for (const outcome of accepted) view.print(`${shortName(outcome.resource)} ${verbOf(outcome)}`);
  if (!wait) return;

  const follow = async ({ action, resource, uid }: (typeof accepted)[number]) => {
    const options = { uid, timeoutMs, onProgress: view.update.bind(view) };
    await (action === 'delete' ? client.waitForDeletion(resource, options) : client.wait(resource, options)).finally(
      () => view.finish(uid),
    );
    view.print(`${shortName(resource)} ${action === 'delete' ? 'is gone' : 'is ready'}`);
  };
  const failures = (await Promise.allSettled(accepted.map(follow))).filter((result) => result.status === 'rejected');
  for (const { reason } of failures) console.error(`error: ${printable(messageOf(reason))}`);
  if (failures.length > 0) throw new Reported();
}
