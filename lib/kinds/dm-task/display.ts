import { type Column, conditionOf, type Section } from '../../kit/index.ts';
import { formatLag, unitOf } from './health.ts';
import type { DmSource, DmTask } from './status.ts';

const lagText = (seconds: number | undefined) => (seconds === undefined ? undefined : formatLag(seconds));

export const sourceColumns: Column<DmSource>[] = [
  { header: 'HOST', path: 'spec.host' },
  { header: 'WORKER', path: 'status.worker' },
  { header: 'TASKS', value: ({ status }) => status.tasks?.length },
  { header: 'NAME IN DM', wide: true, path: 'status.sourceName' },
];

export const taskColumns: Column<DmTask>[] = [
  { header: 'MODE', path: 'spec.mode' },
  { header: 'LAG', value: ({ status }) => lagText(status.lagSeconds) },
  { header: 'CUTOVER', value: ({ status }) => conditionOf(status, 'ReadyForCutover')?.reason },
  { header: 'NAME IN DM', wide: true, path: 'status.taskName' },
];

export function taskProgress({ status: { sources = [] } }: DmTask): { percent: number; text: string } | undefined {
  const unit = unitOf(sources);
  const [slowest] = sources
    .filter((state) => state.unit === unit)
    .toSorted((a, b) => (a.percent ?? 0) - (b.percent ?? 0));
  return slowest?.percent === undefined
    ? undefined
    : { percent: slowest.percent, text: `${unit}: ${slowest.progress}` };
}

export function describeTask({ status }: DmTask): Section[] {
  const { sources = [], startPositions = [], cutoverMarks = [], warnings = [] } = status;
  return [
    {
      title: 'Sources',
      headers: ['NAME', 'WORKER', 'STAGE', 'UNIT', 'PROGRESS', 'LAG'],
      rows: sources.map(({ name, worker, stage, unit, progress, checkpoint, sourcePosition, lagSeconds }) => [
        name,
        worker,
        stage,
        unit,
        progress ?? (checkpoint && `${checkpoint} of ${sourcePosition ?? '?'}`),
        lagText(lagSeconds),
      ]),
    },
    {
      title: 'Positions',
      headers: ['SOURCE', 'WHAT', 'POSITION', 'GTID SET'],
      rows: [
        ...startPositions.map(({ source, binlogName, binlogPos, gtid }) => [
          source,
          'start',
          binlogName && `${binlogName}:${binlogPos}`,
          gtid,
        ]),
        ...cutoverMarks.map(({ source, position, gtid }) => [source, 'cutover', position, gtid]),
      ],
    },
    {
      title: 'Problems',
      headers: ['WHERE', 'WHAT'],
      rows: [
        ...sources.flatMap(({ name, error, blockedBy }) => [
          ...(error ? [[name, error]] : []),
          ...(blockedBy ? [[name, `waits for other shards: ${blockedBy}`]] : []),
        ]),
        ...warnings.map((warning) => ['precheck', warning]),
      ],
    },
  ];
}
