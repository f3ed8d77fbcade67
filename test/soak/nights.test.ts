// The shipped nightly import, left alone for a month.
import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { putFiles } from '../../infra/sandbox/stand-ins/import/seed.ts';
import { readDocuments } from '../../lib/client/documents.ts';
import { readScheduleEntry } from '../../lib/client/schedule-file.ts';
import { scenario } from '../harness/scenario.ts';
import { DUMP, prepare } from '../scenario/import/fixtures.ts';
import { jumpTo, messagesOf, runsOf } from '../scenario/schedule/fixtures.ts';

const FILE = 'examples/schedules.yaml';
const dayOf = (night) => new Date(Date.UTC(2030, 2, 14 + night)).toISOString().slice(0, 10);
/** 02:30 in Berlin, whose clocks jump from 02:00 to 03:00 on the 17th night. */
const timeOf = (night) => `${dayOf(night)}T${night < 17 ? '01:30' : night === 17 ? '01:00' : '00:30'}:00Z`;
const NIGHTS = Array.from({ length: 30 }, (_, index) => index + 1);
const [LATE, OVERRUN, OUTAGE] = [[4, 22], 9, [25, 26, 27]];

scenario(
  "thirty nights with a clock change, two late dumps, an overrun and an outage load each day's dump once, in order",
  async (world) => {
    const lightning = Object.assign(await prepare(world, {}), { secondsPerTask: 1 });
    const { metadata, ...nightly } = readScheduleEntry(readDocuments(readFileSync(FILE), FILE)[1]).value!.value;
    const dump = (night, files: Record<string, string> = DUMP) =>
      putFiles(world.aws, 'dumps', `shop/${dayOf(night - 1)}/`, files);
    jumpTo(world, `${dayOf(0)}T12:00:00Z`);
    const target = await world.apply({ ...nightly, metadata: { name: metadata.name } });
    await world.untilReady(target);
    const untilRun = (holds) => world.until(async () => (await runsOf(world, metadata.name)).some(holds));

    for (const night of NIGHTS) {
      if (!LATE.includes(night)) await dump(night);
      if (night === OVERRUN) lightning.faults = { hangAt: 0.5 };
      jumpTo(world, timeOf(night));
      // Nothing runs, and what EventBridge and the engine had sent is lost.
      if (OUTAGE.includes(night)) {
        world.lambdas.scheduler.fire();
        world.lambdas.queues.purgeStepQueues();
        if (night !== OUTAGE.at(-1)) continue;
      }
      if (LATE.includes(night)) {
        await untilRun(({ status }) => status.message?.includes('holds no files'));
        await world.advance(300);
        world.jump(2 * 3600);
        await dump(night, { 'shop.orders.000000000.csv': '1\n' });
        await world.advance(300);
        expect(lightning.tasks).toHaveLength(night - 1);
        await dump(night, { metadata: 'dumped', 'shop.orders.000000001.csv': '2\n' });
      }
      if (night === OVERRUN) {
        await untilRun(({ status }) => status.phase === 'Running');
        continue;
      }
      if (night === OVERRUN + 1) {
        await world.untilResource(target, ({ status }) => status.waiting === 1);
        await world.advance(120);
        expect(lightning.tasks).toHaveLength(OVERRUN);
        lightning.faults = {};
      }
      await world.untilResource(target, ({ status }) => status.lastSuccess?.time === timeOf(night));
    }

    expect(lightning.tasks.map(({ mydumper }) => /\d{4}-\d\d-\d\d/.exec(mydumper!['data-source-dir']!)![0])).toEqual(
      NIGHTS.map((night) => dayOf(night - 1)),
    );
    expect(messagesOf(world, target, 'RunCompleted')).toHaveLength(30);
    await world.until(async () => (await runsOf(world, metadata.name)).length === 7);
    expect((await world.get(target)).status.nextRunTime).toBe(timeOf(31));
  },
);
