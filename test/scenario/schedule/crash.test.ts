import { expect } from 'vitest';
import { crashTested } from '../../harness/scenario.ts';
import { jumpTo, messagesOf, PULL, run, runsOf, scheduleOf, timesOf, untilSuccess } from './fixtures.ts';

const [FIRST, SECOND, MISSED] = ['2030-03-01T02:30:00Z', '2030-03-02T02:30:00Z', '2030-02-20T02:30:00Z'];
const manifest = { ...PULL, spec: { ...PULL.spec, selector: { names: ['worker-a'] } } };

crashTested('two nights, a missed one on request, and a deletion', { messageFaults: true }, async (world) => {
  jumpTo(world, '2030-03-01T02:00:00Z');
  const target = await world.apply(scheduleOf({ manifest, maxKept: 2 }));
  await world.untilReady(target);
  jumpTo(world, SECOND);
  await untilSuccess(world, target, SECOND);
  await run(world, target, { time: '2030-02-20' });
  await world.untilResource(target, ({ status }) => status.lastRun.time === MISSED && status.active.length === 0);
  await world.until(async () => (await runsOf(world)).length === 2);

  const timesTold = (reason) => messagesOf(world, target, reason).map((message) => /for (\S+),/.exec(message)![1]);
  expect([timesTold('RunStarted'), timesTold('RunCompleted')]).toEqual(Array(2).fill([FIRST, SECOND, MISSED]));
  expect(timesTold('RunRemoved')).toEqual([FIRST]);
  await world.untilGone(await world.tell('delete', target));
  expect(world.lambdas.scheduler.schedules.size).toBe(0);
  return timesOf(await runsOf(world));
});
