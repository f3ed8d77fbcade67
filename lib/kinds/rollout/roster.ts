// Which clusters a Rollout has, and how each stands, in a letter. Pure.
import { hashOf } from '../../kit/index.ts';
import { NOTHING } from './release.ts';
import type { Run } from './schema.ts';
import type { Site } from './site.ts';

export const MARKS = {
  /** It has nothing, and its stage has completed no release. */
  blank: 'n',
  /** It is new, and is getting the last release that its stage completed. */
  joining: 'j',
  /** It has another release. */
  waiting: 'w',
  /** It has something to send. */
  due: 'm',
  updating: 'u',
  ready: 'r',
  /** Ready, but not looked at since its stage's bake ended. */
  unconfirmed: 'v',
  failed: 'f',
  /** Past its deadline, without an answer from the cluster. */
  unreachable: 'd',
  /** It lacks a label that the release needs. */
  unfit: 'x',
  skipped: 's',
} as const;
export type Mark = keyof typeof MARKS;

export interface Member {
  cluster: string;
  /** Absent if no stage selects it. */
  stage?: string;
  mark: Mark;
}

/** Changes seldom, and so is stored apart from the marks. */
export interface Roster {
  id: string;
  members: [cluster: string, stage?: string][];
}

export const ROSTER = 'roster';
export const siteName = (cluster: string): string => `cluster#${cluster}`;

const BY_LETTER = new Map(Object.entries(MARKS).map(([mark, letter]) => [letter as string, mark as Mark]));

export function pack(all: Member[]): { roster: Roster; marks: string } {
  const members = all.map(({ cluster, stage }): Roster['members'][number] => (stage ? [cluster, stage] : [cluster]));
  return { roster: { id: hashOf(members, 10), members }, marks: all.map(({ mark }) => MARKS[mark]).join('') };
}

export const unpack = ({ members }: Roster, marks: string): Member[] =>
  members.map(([cluster, stage], index) => ({ cluster, stage, mark: BY_LETTER.get(marks.charAt(index)) ?? 'waiting' }));

export const marked = (members: Member[], ...marks: Mark[]): Member[] =>
  members.filter(({ mark }) => marks.includes(mark));

export const isBlank = (site: Site | undefined): boolean => (site?.release ?? NOTHING) === NOTHING;

/** `completed` is the last release that its stage completed. */
export function markOf(
  { cluster, stage }: Omit<Member, 'mark'>,
  site: Site | undefined,
  run: Run,
  completed: string | undefined,
): Mark {
  if (run.skips.some((skip) => skip.cluster === cluster)) return 'skipped';
  const target = stage === undefined ? NOTHING : run.target;
  if (site?.unfit?.release === target) return 'unfit';
  if (site?.release !== target) {
    if (isBlank(site)) return completed === undefined ? 'blank' : 'joining';
    return site?.isJoining && site.release === completed ? 'joining' : 'waiting';
  }
  if (site.state === 'Failed') return 'failed';
  if (site.state === 'Unreachable') return 'unreachable';
  if (site.state === 'Updating') return site.dueSince === undefined ? 'updating' : 'due';
  const endedAt = run.bake?.stage === stage ? run.bake?.endedAt : undefined;
  return endedAt === undefined || site.confirmed === endedAt ? 'ready' : 'unconfirmed';
}
