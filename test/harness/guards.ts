// Every guard behind the promises of docs/reliability.md, with a test that must fail without it.
import type { Plugin } from 'vite';
import { BUNDLE_GUARDS } from './bundle-guards.ts';
import { DM_GUARDS } from './dm-cluster-guards.ts';
import { DM_TASK_GUARDS } from './dm-task-guards.ts';
import type { Guard } from './guard.ts';
import { IMPORT_GUARDS } from './import-guards.ts';
import { ROLLOUT_GUARDS } from './rollout-guards.ts';

const guard = (promise: number, name: string, file: string, edit: Guard['edit'], test: Guard['test']): Guard => ({
  promise,
  name,
  file,
  edit,
  test,
});
const engine = (file: string, name: string): Guard['test'] => [`scenario/engine/${file}.test.ts`, name];

// prettier-ignore
export const GUARDS: Guard[] = [
  ...IMPORT_GUARDS,
  ...DM_GUARDS,
  ...DM_TASK_GUARDS,
  ...ROLLOUT_GUARDS,
  ...BUNDLE_GUARDS,
  guard(1, "the spec's revision", 'engine/intake/intake.ts',
    ["stored ? '#specRev = :specRev' : 'attribute_not_exists(#pk)'", 'undefined'], engine('stalls', 'twenty patches')),
  guard(1, 'the count of wake-ups', 'engine/schedule.ts',
    [' AND #wakes = :wakes', ''], engine('loss', 'last step is not lost')),
  guard(1, 'finishing the last command', 'engine/intake/intake.ts',
    ['stored && (await finishLastCommand(kind, stored, receipt.id))', 'undefined'], engine('crash', 'after every write')),
  guard(1, 'the limit on crashes', 'engine/run-step.ts',
    ['CRASH_LIMIT = 5', 'CRASH_LIMIT = Infinity'], engine('loss', 'dies every time')),
  guard(1, 'the limit on failures', 'engine/failure.ts',
    ['STALL_AFTER_ATTEMPTS = 8', 'STALL_AFTER_ATTEMPTS = Infinity'], engine('stalls', 'one API path')),
  guard(1, 'the limit on waiting', 'engine/progress.ts',
    ['PATIENCE_SECONDS = 900', 'PATIENCE_SECONDS = Infinity'], engine('stalls', 'gets nowhere')),
  guard(2, 'the ticket', 'engine/schedule.ts',
    ['`#ticket = :ticket AND (', '`attribute_exists(#ticket) AND ('], engine('loss', 'an outdated step message')),
  guard(2, 'the sweep', 'engine/sweep.ts',
    ['remainingMs() < RESERVE_MS', 'true'], engine('loss', 'purging every step queue')),
  guard(2, "a command's outcome", 'engine/intake/intake.ts',
    ['if (earlier) return', 'if (false) return'], engine('commands', 'a repeated command changes nothing')),
  guard(3, 'the lease', 'engine/schedule.ts',
    [' AND (${NO_LIVE_LEASE} OR #leaseOwner = :leaseOwner)', ''], engine('loss', 'starts no second step')),
  guard(3, "the lease's margin", 'engine/run-step.ts',
    ['LEASE_MARGIN_MS = 30_000', 'LEASE_MARGIN_MS = 0'], engine('loss', 'time to land')),
  guard(3, "the end of a step's requests", 'engine/run-step.ts',
    ['ended.abort();', ''], engine('loss', 'leaves no request behind')),
  guard(4, "the status's revision", 'engine/status-writer.ts',
    ['AND ${sameStatus}', ''], engine('loss', 'not written over')),
  guard(4, "transitions in the status's write", 'engine/status-writer.ts',
    ['transitions.length > 0 ?', 'false ?'], engine('loss', 'history and the bus catch up')),
  guard(4, 'announced actions', 'engine/run-step.ts',
    ['await audit.announce({ reason, message });', ''], engine('fidelity', 'still has a transition')),
  guard(5, 'the record of an expired resource', 'engine/run-step.ts',
    ['kind.hasRun?.(resource)', 'false'], engine('safe-defaults', 'an expired Import')),
  guard(5, 'the hold on an attached table', 'engine/stored-cluster.ts',
    ['attachment !== item.attachment', 'false'], engine('safe-defaults', 'attached to an existing table')),
  guard(5, "kill-pod's pin", 'engine/actions/pods.ts',
    ['if (!pin) {', 'await table().delete(key); {'], engine('fidelity', 'never kills the successor')),
  guard(6, 'the drift hash', 'kube/objects.ts',
    ['if (known && this.hashes[id] === driftHash(object, known))', 'if (false)'], engine('objects', 'a settled resource')),
  guard(6, 'skipping an equal status', 'engine/status-writer.ts',
    ['if (isSame && !intent) return;', ''], engine('objects', 'a settled resource')),
  guard(6, "today's defaults for a stored spec", 'store/decode.ts',
    ['return { ...stored, spec };', 'return stored;'], engine('commands', 'a later release added')),
  guard(7, 'the create-only apply', 'kube/objects.ts',
    ['{ resourceVersion: CREATE_ONLY }', '{}'], engine('objects', 'a foreign object')),
  guard(7, "a deletion's uid", 'kube/kube.ts',
    [', preconditions: { uid: target.uid }', ''], engine('loss', 'replaced since it was listed')),
  guard(7, "sparing a user's copy", 'kube/objects.ts',
    ['!isKnown && isLabelledByOthers(managedFields)', 'false'], engine('safe-defaults', 'lost its label')),
  guard(7, 'the look for unlabelled objects', 'engine/run-step.ts',
    ['await objects.refuseIfAnyLeft();', ''], engine('safe-defaults', 'lost its label')),
  guard(7, 'adopting only once', 'kube/objects.ts',
    [' && this.#idOf(live, live.metadata) in this.hashes)', ' && false)'], engine('safe-defaults', 'adopt one object')),
  guard(7, "each step's check of the cluster", 'kube/kube.ts',
    ['await this.#options.verify?.();', ''], engine('safe-defaults', 'notices another cluster')),
  guard(7, "the Cluster's identity", 'kinds/cluster/steps/sync-cluster.ts',
    ['if (resources > 0)', 'if (false)'], engine('safe-defaults', 'until an admin confirms')),
  guard(7, 'the pause', 'engine/surroundings.ts',
    ['spec.paused || ', ''], engine('cluster', 'a paused cluster')),
  guard(8, 'parking', 'engine/surroundings.ts',
    ['status.reachable === false', 'false'], engine('cluster', 'stop dialling')),
  guard(8, 'telling silence from failure', 'kube/kube.ts',
    ['return new ClusterUnreachable(`the API server cannot be reached', 'return new Error(`'], engine('cluster', 'stop dialling')),
  guard(9, 'the stale mark', 'store/decode.ts',
    ['> STALE_AFTER_SECONDS * 1000', '> Infinity'], engine('loss', 'looks stale')),
  guard(9, 'the count of overdue resources', 'engine/sweep.ts',
    ['overdue += 1', 'overdue += 0'], engine('loss', 'looks stale')),
  guard(10, 'refusing commands and files in a kubeconfig', 'cluster/kubeconfig.ts',
    ['if (refused) {', 'if (false) {'], ['unit/engine/access.test.ts', 'is refused']),
  guard(10, 'comparing endpoints by origin', 'cluster/access.ts',
    ['new URL(url).origin', "url.replace(/\\/$/, '')"], ['unit/engine/access.test.ts', 'access: ']),
  guard(10, "an answer apart from its outcome", 'engine/outcomes.ts',
    ['itemKeys.outcome(outcome.id), outcome)', 'itemKeys.outcome(outcome.id), { ...outcome, answer })'], engine('confinement', 'only its own answers')),
];

/** Removes one guard as its file is loaded, so that the soak changes nothing on disk. */
export function withoutGuard(name: string | undefined): Plugin {
  const removed = GUARDS.find((each) => each.name === name);
  return {
    name: 'without-guard',
    enforce: 'pre',
    transform: (code, id) =>
      removed && id.endsWith(`/lib/${removed.file}`) ? code.replace(removed.edit[0], () => removed.edit[1]) : undefined,
  };
}
