import type { Column, Section } from '../../kit/index.ts';
import { holdupOf } from './report.ts';
import { ROSTER, type Roster, siteName, unpack } from './roster.ts';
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

export function describe({ status }: Rollout, details: ReadonlyMap<string, unknown>): Section[] {
  const { stages = [], marks = '' } = status;
  const roster = details.get(ROSTER) as Roster | undefined;
  const place = (stage: string | undefined) =>
    (stages.findIndex(({ name }) => name === stage) + stages.length + 1) % (stages.length + 1);
  const members = roster && roster.id === status.roster ? unpack(roster, marks) : [];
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
