// How a run begins: with a new release, a rollback or a retry. Pure.
import { NOTHING, releaseId } from './release.ts';
import type { Rollout, Run, Status } from './schema.ts';

/** What a plan reads and changes of the status. */
export type Course = Required<Pick<Status, 'run' | 'completed' | 'proven'>>;

export function courseOf({ metadata, spec, status }: Rollout, now: number): Course {
  const { run, completed = {}, proven = [] } = status;
  const [release, retries] = [releaseId(spec), metadata.retries ?? 0];
  const fresh: Run = {
    release,
    target: release,
    round: (run?.round ?? 0) + 1,
    retries,
    checked: '',
    passed: [],
    approved: [],
    skips: [],
  };
  const course = { run: fresh, completed, proven };
  if (metadata.deletionTimestamp)
    return { run: run?.target === NOTHING ? run : { ...fresh, target: NOTHING, checked: true }, completed: {}, proven };
  if (run?.release !== release) {
    const earlier = metadata.rolledBackTo ? proven.find((each) => each.release === release) : undefined;
    return earlier ? goingBack({ ...course, run: { ...fresh, skips: run?.skips ?? [] } }, earlier) : course;
  }
  if (run.retries === retries) return { ...course, run };
  const again = run.target === release || run.back === 'going' ? run : { ...fresh, approved: run.approved };
  return { ...course, run: { ...again, round: fresh.round, retries, retriedAt: now, bake: undefined } };
}

/** The earlier release has passed its bakes and approvals, so every cluster may have it at once. */
export function goingBack(
  { run, completed, proven }: Course,
  { release, stages }: Course['proven'][number],
  cause?: string,
): Course {
  const names = [...Object.keys(completed), ...stages];
  return {
    run: {
      ...run,
      target: release,
      round: run.round + 1,
      retriedAt: undefined,
      back: 'going',
      cause,
      checked: true,
      invalid: undefined,
      passed: stages,
      // These return when they are back.
      skips: run.skips.filter(({ wasDown }) => wasDown),
      bake: undefined,
    },
    completed: Object.fromEntries(names.map((name) => [name, release])),
    // It is now the one to come back to.
    proven: [...proven.filter((each) => each.release !== release), { release, stages }],
  };
}
