import { API_VERSION, defineKind } from '../../kit/index.ts';
import { groupsOf, STEP, wakeRoleName } from './names.ts';
import { renderRun } from './runs.ts';
import { RunRequest, type Schedule, Spec, Status } from './schema.ts';
import { localText } from './times.ts';
import { refuseRun, SAMPLE_TIME, validate } from './validate.ts';

const [STACK, REGION] = ['${AWS::StackName}', '${AWS::Region}'];
const GROUPS = groupsOf(STACK);
const inGroup = (group: string) => [
  `arn:\${AWS::Partition}:scheduler:${REGION}:\${AWS::AccountId}:schedule/${group}/*`,
];

const shown = ({ spec }: Schedule, time: string | undefined) => time && localText(time, spec.timezone);

export const schedule = defineKind({
  kind: 'Schedule',
  apiVersions: [API_VERSION],
  spec: Spec,
  status: Status,
  phases: ['Scheduled', 'Running', 'Paused', 'Finished'],
  bookkeeping: ['timing', 'queue', 'completed', 'hasSurplus'],
  sendsCommands: true,
  requests: { run: { input: RunRequest, refuse: refuseRun } },
  steps: {
    [STEP]: {
      load: () => import('./steps/sync-schedule.ts'),
      rbac: [],
      iam: [
        {
          actions: ['Get', 'Create', 'Update', 'Delete'].map((verb) => `scheduler:${verb}Schedule`),
          resources: inGroup(GROUPS.timers),
        },
        { actions: ['scheduler:GetSchedule'], resources: inGroup(GROUPS.declarations) },
        {
          actions: ['iam:PassRole'],
          resources: [`arn:\${AWS::Partition}:iam::\${AWS::AccountId}:role/${wakeRoleName(STACK, REGION)}`],
          condition: { StringEquals: { 'iam:PassedToService': 'scheduler.amazonaws.com' } },
        },
      ],
    },
  },
  validate,
  applies(manifest, kinds) {
    const { value } = renderRun(manifest, SAMPLE_TIME, kinds);
    return value && { path: 'spec.manifest', ...value };
  },
  columns: [
    { header: 'SCHEDULE', value: ({ spec }) => spec.expression },
    { header: 'TIMEZONE', value: ({ spec }) => spec.timezone },
    { header: 'NEXT RUN', value: (it) => shown(it, it.status.nextRunTime) },
    { header: 'LAST RUN', value: (it) => shown(it, it.status.lastRun?.time) },
    { header: 'LAST SUCCESS', value: (it) => shown(it, it.status.lastSuccess?.time) },
    { header: 'ACTIVE', wide: true, value: ({ status }) => status.active?.length },
    { header: 'WAITING', wide: true, value: ({ status }) => status.waiting },
  ],
  describe: ({ status: { active = [], lastRun, lastSuccess } }) => [
    {
      title: 'Runs',
      headers: ['FOR', 'KIND', 'NAME', 'STATE'],
      rows: [
        ...(lastSuccess && lastSuccess.name !== lastRun?.name ? [{ ...lastSuccess, state: 'Completed' }] : []),
        ...active.filter(({ name }) => name !== lastRun?.name).map((run) => ({ ...run, state: 'Active' })),
        ...(lastRun ? [lastRun] : []),
      ].map(({ time, kind, name, state }) => [time, kind, name, state]),
    },
  ],
});
