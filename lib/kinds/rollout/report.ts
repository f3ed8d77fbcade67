// A plan as a status. Pure.
import { plural, timestamp } from '../../kit/index.ts';
import { failures, type Plan, removalOf, unreached } from './plan.ts';
import { marked, type Member } from './roster.ts';
import type { Holdup, Spec, StageStatus } from './schema.ts';
import type { Site } from './site.ts';

const NAMED_HOLDUPS = 10;
const NAMED_DESELECTED = 20;

const STATES: Record<Member['mark'], string> = {
  blank: 'Waiting',
  joining: 'Waiting',
  waiting: 'Waiting',
  due: 'Updating',
  updating: 'Updating',
  ready: 'Ready',
  unconfirmed: 'Ready',
  failed: 'Failed',
  unreachable: 'Failed',
  unfit: 'Failed',
  skipped: 'Skipped',
};

/** The stage at work comes first, and failures within it. */
export const holdingUp = (members: Member[], { stage }: Plan): Member[] =>
  [...failures(members), ...marked(members, 'updating')]
    .toSorted((a, b) => Number(b.stage === stage) - Number(a.stage === stage))
    .slice(0, NAMED_HOLDUPS);

export function holdupOf({ cluster, stage, mark }: Member, site: Site | undefined): Holdup {
  const why = mark === 'unfit' ? { reason: 'MissingLabel', message: site?.unfit?.message ?? '' } : site?.why;
  return { cluster, stage, state: STATES[mark], reason: '', message: '', ...why };
}

function stageStatus(name: string, members: Member[], { course: { run }, phase, stage, until }: Plan): StageStatus {
  const skipped = marked(members, 'skipped').length;
  const isReturning = run.back === 'going' || run.target !== run.release;
  const rest = run.passed.includes(name) ? 'Completed' : 'Pending';
  return {
    name,
    phase: stage === name || isReturning ? phase : rest,
    total: members.length,
    updated: members.length - unreached(members).length - marked(members, 'unfit').length - skipped,
    ready: marked(members, 'ready', 'unconfirmed').length,
    failed: failures(members).length,
    skipped,
    ...(stage === name && until !== undefined && { bakesUntil: timestamp(until) }),
  };
}

export function reportOf(spec: Spec, planned: Plan, members: Member[], heldUpBy: Holdup[], isPaused: boolean) {
  const { course, phase, state, reason, stage } = planned;
  const deselected = members
    .filter((member) => member.stage === undefined && member.mark !== 'ready')
    .map(({ cluster }) => cluster);
  const removal = phase === 'Deleting' ? undefined : removalOf(spec, members).approval;
  const [first] = heldUpBy;
  const blame =
    first && `${first.cluster}: ${[first.resource, first.reason, first.message].filter(Boolean).join(': ')}`;
  const message =
    blame && state !== 'ready' && phase !== 'RolledBack' ? `${planned.message}; ${blame}` : planned.message;
  const holds = (type: string, why: string, text: string) => ({
    type,
    status: 'True' as const,
    reason: why,
    message: text,
  });
  const isHeld = isPaused && state === 'reconciling';
  const kept = `no stage selects ${plural(deselected.length, 'cluster')} with resources, such as ${deselected[0]}`;
  return {
    phase: isHeld ? 'Paused' : phase,
    // Each cluster has its own deadline, and a bake or an approval may take as long as it likes.
    health: { state, reason: isHeld ? 'Paused' : reason, message, patienceSeconds: Infinity },
    conditions: [
      ...(state === 'ready' && blame && first.state === 'Failed' ? [holds('Degraded', first.reason, blame)] : []),
      ...(removal ? [holds('Deselected', 'AwaitingApproval', `${kept}; "lullplane approve" empties them`)] : []),
      ...(!removal && deselected.length > 0
        ? [holds('Deselected', spec.onDeselect === 'Keep' ? 'Kept' : 'Emptying', kept)]
        : []),
    ],
    status: {
      ...course,
      release: course.run.release,
      stages: spec.stages.map(({ name }) =>
        stageStatus(
          name,
          members.filter((member) => member.stage === name),
          planned,
        ),
      ),
      heldUpBy,
      skipped: course.run.skips.map(({ cluster }) => cluster),
      deselected: { count: deselected.length, clusters: deselected.slice(0, NAMED_DESELECTED) },
      awaiting: phase === 'AwaitingApproval' ? { stage } : removal ? { removal } : undefined,
    },
  };
}
