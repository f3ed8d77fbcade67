// How far a release may go, given how its clusters stand. Pure.
import { groupBy, hashOf, plural } from '../../kit/index.ts';
import { NOTHING } from './release.ts';
import { marked, type Member } from './roster.ts';
import { type Course, goingBack } from './run.ts';
import type { Spec, Stage } from './schema.ts';

/** As many as a resource keeps revisions. */
const MAX_PROVEN = 20;

export interface Situation {
  spec: Spec;
  course: Course;
  members: Member[];
  isPaused: boolean;
  now: number;
}

export interface Plan {
  /** If it differs from the situation's, the clusters' marks may too, and the plan is to be made again. */
  course: Course;
  phase:
    | 'Progressing'
    | 'Baking'
    | 'AwaitingApproval'
    | 'Completed'
    | 'Halted'
    | 'RollingBack'
    | 'RolledBack'
    | 'Deleting';
  state: 'ready' | 'reconciling' | 'stalled';
  reason: string;
  message: string;
  /** The stage that the phase is about. */
  stage?: string;
  /** The stages whose clusters may be sent the target. */
  open: Member['stage'][];
  /** The clusters that it reaches now. */
  admit: Member[];
  /** When the bake ends. */
  until?: number;
}

const share = (amount: number | string, total: number) =>
  typeof amount === 'number' ? amount : Math.floor((Number.parseInt(amount, 10) * total) / 100);

export const isUnderWay = ({ stages }: Spec, { run }: Course): boolean =>
  run.back !== 'going' && run.target === run.release && stages.some(({ name }) => !run.passed.includes(name));

export const unreached = (members: Member[]): Member[] => marked(members, 'blank', 'joining', 'waiting');
export const failures = (members: Member[]): Member[] => marked(members, 'failed', 'unreachable', 'unfit');

function freeTurns({ maxConcurrent }: Stage, members: Member[]): Member[] {
  const free = Math.max(1, share(maxConcurrent, members.length)) - marked(members, 'due', 'updating').length;
  return unreached(members).slice(0, Math.max(0, free));
}

export function plan(situation: Situation): Plan {
  const { spec, course, members } = situation;
  const { run } = course;
  const byStage = groupBy(members, ({ stage }) => stage);
  const of = ({ name }: Stage) => byStage.get(name) ?? [];
  const hasPassed = ({ name }: Stage) => run.passed.includes(name);
  if (run.target === NOTHING) return planDeletion(situation);
  if (run.back === 'going') return planReturn(situation);

  const passed = spec.stages.filter(hasPassed);
  const steady = {
    course,
    open: passed.map(({ name }) => name),
    admit: passed.flatMap((stage) => freeTurns(stage, of(stage))),
  };
  if (run.target !== run.release) {
    const message = `back on release ${run.target}, as ${run.cause}; apply a mended release, or retry this one`;
    return { ...steady, phase: 'RolledBack', state: 'stalled', reason: 'RolledBack', message };
  }
  const current = spec.stages.find((stage) => !hasPassed(stage));
  if (!current) {
    const phase = run.back ? 'RolledBack' : 'Completed';
    return {
      ...steady,
      phase,
      state: 'ready',
      reason: phase,
      message: `release ${run.release} has passed every stage`,
    };
  }

  const halt = (reason: string, message: string, stage?: Stage): Plan => ({
    course,
    phase: 'Halted',
    state: 'stalled',
    reason,
    message,
    stage: stage?.name,
    open: [],
    admit: [],
  });
  const empty = spec.stages.find((stage) => !hasPassed(stage) && !stage.optional && of(stage).length === 0);
  if (empty)
    return halt(
      'NoClusters',
      `stage ${empty.name} selects no cluster; mend its selector or the Clusters' labels, or make it optional`,
      empty,
    );
  if (run.invalid) return halt('InvalidChild', run.invalid);

  // An outage in a stage that has passed says nothing about the release, and a later stage has yet to get it.
  const counted = (stage: Stage) =>
    stage === current
      ? failures(of(stage))
      : marked(of(stage), 'unfit', ...(hasPassed(stage) ? (['failed'] as const) : []));
  const broken = spec.stages.find((stage) => counted(stage).length > share(stage.maxFailed, of(stage).length));
  if (broken) {
    const cause = `${plural(counted(broken).length, 'cluster')} failed in stage ${broken.name}`;
    const mayReturn =
      spec.onFailure === 'Rollback' && !situation.isPaused && counted(broken).some(({ mark }) => mark !== 'unfit');
    const earlier = course.proven.at(-1);
    if (mayReturn && earlier && earlier.release !== run.release)
      return { ...halt('ClustersFailed', cause, broken), course: goingBack(course, earlier, cause) };
    return halt(
      'ClustersFailed',
      mayReturn ? `${cause}, and there is no earlier release to go back to` : cause,
      broken,
    );
  }
  if (run.checked !== true)
    return {
      ...halt('Checking', 'checking the resources for each cluster'),
      phase: 'Progressing',
      state: 'reconciling',
    };
  return planStage(situation, current, of(current), steady);
}

function planStage(
  { spec, course, now }: Situation,
  stage: Stage,
  members: Member[],
  steady: Pick<Plan, 'open' | 'admit'>,
): Plan {
  const { run } = course;
  const { name } = stage;
  const at = (phase: Plan['phase'], message: string, more: Partial<Plan> = {}): Plan => ({
    course,
    phase,
    state: 'reconciling',
    reason: phase,
    message: `stage ${name}: ${message}`,
    stage: name,
    open: [...steady.open, name],
    admit: steady.admit,
    ...more,
  });
  const withBake = (bake: Course['run']['bake']) => ({ course: { ...course, run: { ...run, bake } } });
  const pass = () => at('Progressing', 'passed', { course: passing(spec, course, name) });
  if (members.length === 0) return pass();
  if (stage.approval && !run.approved.includes(name))
    return at('AwaitingApproval', 'waiting for "lullplane approve"', { open: steady.open });

  const bake = run.bake?.stage === name ? run.bake : undefined;
  const bakedMs = (bake?.ms ?? 0) + now - (bake?.since ?? now);
  if (unreached(members).length + marked(members, 'due', 'updating').length > 0) {
    const ready = marked(members, 'ready', 'unconfirmed').length;
    return at('Progressing', `${ready} of ${plural(members.length, 'cluster')} ready`, {
      admit: [...freeTurns(stage, members), ...steady.admit],
      ...(bake?.since !== undefined && withBake({ stage: name, ms: bakedMs })),
    });
  }
  if (stage.bakeSeconds === 0) return pass();
  if (bake?.since === undefined) return at('Baking', 'baking', withBake({ stage: name, ms: bakedMs, since: now }));
  const until = bake.since + stage.bakeSeconds * 1000 - bake.ms;
  if (now < until)
    return at('Baking', `baking for ${plural(stage.bakeSeconds, 'second')}`, {
      until,
      ...(bake.endedAt !== undefined && withBake({ ...bake, endedAt: undefined })),
    });
  if (bake.endedAt === undefined) return at('Baking', 'baked', withBake({ ...bake, endedAt: now }));
  return marked(members, 'unconfirmed').length > 0 ? at('Baking', 'checking every resource once more') : pass();
}

function passing({ stages }: Spec, { run, completed, proven }: Course, stage: string): Course {
  const passed = [...run.passed, stage];
  const isLast = stages.every(({ name }) => passed.includes(name));
  const others = proven.filter(({ release }) => release !== run.release);
  const still = Object.entries(completed).filter(([name]) => !isLast || passed.includes(name));
  return {
    run: { ...run, passed, bake: undefined },
    completed: { ...Object.fromEntries(still), [stage]: run.release },
    proven: isLast ? [...others, { release: run.release, stages: passed }].slice(-MAX_PROVEN) : proven,
  };
}

function planReturn({ spec, course, members: all }: Situation): Plan {
  const { run } = course;
  const members = all.filter(({ stage }) => stage !== undefined);
  const admit = marked(members, 'joining', 'waiting');
  const [left, failed] = [admit.length + marked(members, 'due', 'updating').length, failures(members).length];
  const going: Plan = {
    course,
    phase: 'RollingBack',
    state: 'reconciling',
    reason: 'RollingBack',
    message: `${plural(left, 'cluster')} still to return to release ${run.target}${run.cause ? `, as ${run.cause}` : ''}`,
    open: spec.stages.map(({ name }) => name),
    admit,
  };
  if (left > 0) return going;
  if (failed === 0) return { ...going, course: { ...course, run: { ...run, back: 'done' } } };
  const message = `${plural(failed, 'cluster')} did not return to release ${run.target}`;
  return { ...going, phase: 'Halted', state: 'stalled', reason: 'RollbackFailed', message };
}

/** The last stage goes first. It is ready once nothing is left. */
function planDeletion({ spec, course, members }: Situation): Plan {
  const left = marked(members, 'waiting', 'due', 'updating', 'failed', 'unreachable');
  const order = [undefined, ...spec.stages.map(({ name }) => name).toReversed()];
  const open = order.filter((name) => left.some(({ stage }) => stage === name)).slice(0, 1);
  const turn = left.filter(({ stage }) => open.includes(stage));
  const isStuck = failures(turn).length > 0;
  return {
    course,
    phase: 'Deleting',
    state: left.length === 0 ? 'ready' : isStuck ? 'stalled' : 'reconciling',
    reason: isStuck ? 'DeletionFailed' : 'Deleting',
    message: `${plural(left.length, 'cluster')} still to empty`,
    stage: open[0],
    open,
    admit: marked(turn, 'waiting'),
  };
}

/** The clusters that no stage selects and that are to be emptied, with what an approval of that must name. */
export function removalOf({ onDeselect }: Spec, members: Member[]): { clusters: Member[]; approval?: string } {
  const deselected = onDeselect === 'Delete' ? members.filter(({ stage }) => stage === undefined) : [];
  const clusters = marked(deselected, 'waiting');
  const isLarge = clusters.length > 0 && deselected.length > Math.max(1, members.length / 4);
  return {
    clusters,
    approval: isLarge
      ? hashOf(
          deselected.map(({ cluster }) => cluster),
          10,
        )
      : undefined,
  };
}
