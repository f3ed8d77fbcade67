import type { Column, Health, Section, Stage } from '../../kit/index.ts';
import { holdupOf } from './report.ts';
import { type Member, ROSTER, type Roster, siteName, unpack } from './roster.ts';
import type { Rollout, StageStatus } from './schema.ts';
import type { Site } from './site.ts';

const sum = ({ status: { stages = [] } }: Rollout, count: (stage: StageStatus) => number) =>
  stages.reduce((total, stage) => total + count(stage), 0);

const stageAtWork = ({ status }: Rollout) =>
  status.run?.back ? undefined : status.stages?.find(({ phase }) => phase !== 'Completed' && phase !== 'Pending');

export const columns: Column<Rollout>[] = [
  { header: 'STAGE', value: (it) => stageAtWork(it)?.name },
  { header: 'CLUSTERS', value: (it) => `${sum(it, ({ ready }) => ready)}/${sum(it, ({ total }) => total)}` },
  { header: 'FAILED', value: (it) => sum(it, ({ failed }) => failed) },
  { header: 'RELEASE', wide: true, path: 'status.release' },
];

export function progress(rollout: Rollout): { percent: number; text: string } | undefined {
  const wanted = sum(rollout, ({ total, skipped }) => total - skipped);
  if (wanted === 0) return undefined;
  const stages = rollout.status.stages ?? [];
  return {
    percent: (100 * sum(rollout, ({ ready }) => ready)) / wanted,
    text: stages
      .map(({ name, ready, total, failed }) => `${name} ${ready}/${total}${failed ? ` (${failed} failed)` : ''}`)
      .join(' → '),
  };
}

const HEALTH: Record<string, Health['state']> = { Ready: 'ready', Updating: 'reconciling', Failed: 'stalled' };

function membersOf({ status }: Rollout, details: ReadonlyMap<string, unknown>): Member[] {
  const roster = details.get(ROSTER) as Roster | undefined;
  return roster && roster.id === status.roster ? unpack(roster, status.marks ?? '') : [];
}

export function board(rollout: Rollout, details: ReadonlyMap<string, unknown>): Stage[] {
  const members = membersOf(rollout, details);
  const clusterOf = (member: Member): Stage['clusters'][number] => {
    const site = details.get(siteName(member.cluster)) as Site | undefined;
    const { cluster, state, resource, reason, message } = holdupOf(member, site);
    const health = HEALTH[state];
    const why = [resource, reason, message].filter(Boolean).join(': ');
    return { name: cluster, state, health, holdup: health && health !== 'ready' ? why || state : undefined };
  };
  return (rollout.status.stages ?? []).map(({ name, phase, ready, total, bakesUntil }) => ({
    name,
    phase,
    note: `${ready} of ${total} ready${bakesUntil ? `; bakes until ${bakesUntil}` : ''}`,
    clusters: members.filter(({ stage }) => stage === name).map(clusterOf),
  }));
}

export function describe(rollout: Rollout, details: ReadonlyMap<string, unknown>): Section[] {
  const { stages = [] } = rollout.status;
  const place = (stage: string | undefined) =>
    (stages.findIndex(({ name }) => name === stage) + stages.length + 1) % (stages.length + 1);
  const members = membersOf(rollout, details);
  return [
    {
      title: 'Stages',
      headers: ['STAGE', 'PHASE', 'TOTAL', 'UPDATED', 'READY', 'FAILED', 'SKIPPED', 'BAKES UNTIL'],
      rows: stages.map((it) => [
        it.name,
        it.phase,
        it.total,
        it.updated,
        it.ready,
        it.failed,
        it.skipped,
        it.bakesUntil,
      ]),
    },
    {
      title: 'Clusters',
      headers: ['CLUSTER', 'STAGE', 'STATE', 'RELEASE', 'RESOURCE', 'REASON', 'MESSAGE'],
      rows: members
        .toSorted((a, b) => place(a.stage) - place(b.stage))
        .map((member) => {
          const site = details.get(siteName(member.cluster)) as Site | undefined;
          const { cluster, stage, state, resource, reason, message } = holdupOf(member, site);
          return [
            cluster,
            stage,
            stage === undefined && state === 'Waiting' ? 'Deselected' : state,
            site?.release,
            resource,
            reason,
            message,
          ];
        }),
    },
  ];
}
