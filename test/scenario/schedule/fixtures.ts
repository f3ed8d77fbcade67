import { pullJob } from '../image-list-pull-job/fixtures.ts';

export const PULL = pullJob({ images: ['app:{{date}}'], parallelism: 3 }, { name: 'warm' });

export const scheduleOf = (spec = {}, metadata = {}) => ({
  kind: 'Schedule',
  metadata: { name: 'nightly', ...metadata },
  spec: { expression: 'cron(30 2 * * ? *)', manifest: PULL, ...spec },
});

/** As if the stack had been stopped until then. */
export const jumpTo = (world, time: string) => world.jump((Date.parse(time) - Date.now()) / 1000);

export const runsOf = async (world, name = 'nightly'): Promise<any[]> =>
  (await world.client.list({ selector: { matchLabels: { 'lullplane.io/schedule': name } } })).toSorted((a, b) =>
    a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp),
  );

export const timesOf = (runs) => runs.map(({ metadata }) => metadata.annotations?.['lullplane.io/scheduled-time']);

export const untilSuccess = (world, target, time: string, options = {}) =>
  world.untilResource(target, ({ status }) => status.lastSuccess?.time === time, options);

export const run = (world, target, input = {}, sender?) =>
  world.command({ action: 'request', ...world.client.resolve(target), request: 'run', input }, sender);

export const messagesOf = (world, target, reason): string[] =>
  world.transitions(target).flatMap((each) => (each.type === 'Action' && each.reason === reason ? each.message : []));
