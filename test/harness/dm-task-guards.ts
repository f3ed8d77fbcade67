import { type Guard, guardOf } from './guard.ts';

const guard = guardOf('dm-task');

// prettier-ignore
export const DM_TASK_GUARDS: Guard[] = [
  guard(5, 'creating a DM task only until it has started', 'steps/sync-dm-task.ts',
    ['startTime ? await', 'false ? await'], ['changes', 'a lost task stays lost']),
  guard(5, "the intent before a DM task's start", 'steps/task-look.ts',
    ["await this.intend('Starting', why);", ''], ['changes', 'once its deletion is accepted']),
  guard(5, 'leaving a failed DM task to the retry', 'steps/follow.ts',
    [' && !states.some(hasFailed)', ''], ['changes', 'only a retry starts']),
  guard(5, "the age of a dump's metadata", 'steps/dump.ts',
    ['modifiedAt > importedAt + CLOCK_SLACK_MS', 'false'], ['refusals', 'one that was replaced']),
  guard(1, 'restarting a worker that would skip an edit', 'steps/edit.ts',
    [" || stage === 'Stopped'", ''], ['changes', 'a worker that restarted meanwhile']),
  guard(9, "the cutover mark's generation", 'steps/follow.ts',
    ['status.markedGeneration === metadata.generation', 'true'], ['migration', 'cutover waits for every source']),
  guard(7, "a DMCluster's wait for its tasks", 'kinds/dm-cluster/steps/clean-up.ts',
    ['if (migration) return', 'if (false) return'], ['migration', 'deletes cleanly']),
  guard(10, "the redaction of DM's words", 'steps/secrets.ts',
    ['redactor([...this.#known])', 'redactor([])'], ['changes', 'none is stored or logged']),
  guard(10, 'keeping lent keys from DM', 'steps/secrets.ts',
    ['this.#holdsLentKeys(name, secret.metadata.labels)', 'false'], ['refusals', "none of the Cluster's keys"]),
];
