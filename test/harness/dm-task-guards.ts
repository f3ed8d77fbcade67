import type { Guard } from './guards.ts';

const guard = (
  promise: number,
  name: string,
  file: string,
  edit: Guard['edit'],
  suite: string,
  test: string,
): Guard => ({
  promise,
  name,
  file: `kinds/${file}.ts`,
  edit,
  test: [`scenario/dm-task/${suite}.test.ts`, test],
});

// prettier-ignore
export const DM_TASK_GUARDS: Guard[] = [
  guard(5, 'creating a DM task only until it has started', 'dm-task/steps/sync-dm-task',
    ['startTime ? await', 'false ? await'], 'changes', 'a lost task stays lost'),
  guard(5, "the intent before a DM task's start", 'dm-task/steps/task-look',
    ["await this.intend('Starting', why);", ''], 'changes', 'once its deletion is accepted'),
  guard(5, 'leaving a failed DM task to the retry', 'dm-task/steps/follow',
    [' && !states.some(hasFailed)', ''], 'changes', 'only a retry starts'),
  guard(5, "the age of a dump's metadata", 'dm-task/steps/dump',
    ['modifiedAt > importedAt + CLOCK_SLACK_MS', 'false'], 'refusals', 'one that was replaced'),
  guard(1, 'restarting a worker that would skip an edit', 'dm-task/steps/edit',
    [" || stage === 'Stopped'", ''], 'changes', 'a worker that restarted meanwhile'),
  guard(9, "the cutover mark's generation", 'dm-task/steps/follow',
    ['status.markedGeneration === metadata.generation', 'true'], 'migration', 'cutover waits for every source'),
  guard(7, "a DMCluster's wait for its tasks", 'dm-cluster/steps/clean-up',
    ['if (migration) return', 'if (false) return'], 'migration', 'deletes cleanly'),
  guard(10, "the redaction of DM's words", 'dm-task/steps/secrets',
    ['redactor([...this.#known])', 'redactor([])'], 'changes', 'none is stored or logged'),
  guard(10, 'keeping lent keys from DM', 'dm-task/steps/secrets',
    ['this.#holdsLentKeys(name, secret.metadata.labels)', 'false'], 'refusals', "none of the Cluster's keys"),
];
