// The monthly bill, from the requests that the real handlers make in the scenario harness.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { functionPlans } from '../../infra/stack/functions.ts';
import { ALARMS } from '../../infra/stack/monitoring.ts';
import { formatTable } from '../../lib/cli/print.ts';
import { readDocuments } from '../../lib/client/index.ts';
import { STACK_OPTIONS } from '../harness/plane.ts';
import { inWorld } from '../harness/scenario.ts';
import { pullJob } from '../scenario/image-list-pull-job/fixtures.ts';
import { ASSUMED, MONTH_SECONDS, PRICES } from './prices.ts';

const example = (name): any => readDocuments(readFileSync(`examples/manifests/${name}.yaml`), name)[0].value;
/** From its wire form, which overstates a little. */
const units = (item, unitBytes) =>
  Math.max(1, Math.ceil(JSON.stringify(item ?? '').replaceAll(/\\"|\{"[SN]":"|"\}/g, '"').length / unitBytes));

function priceOf({ service, operation, body }, reply, lastImage): number {
  if (service !== 'dynamodb' && service !== 'sqs' && service !== 'events') return 0;
  const [input, output] = [JSON.parse(body), JSON.parse(reply.body)];
  // Sent, received and deleted.
  if (service === 'sqs') return 3 * PRICES.standardQueueRequest + PRICES.fairQueueSurcharge;
  if (service === 'events') return input.Entries.length * PRICES.event;
  const sum = (items: any[], unitBytes) => items.reduce((total, item) => total + units(item, unitBytes), 0);
  if (operation === 'Query') return units(output.Items, 4096) * PRICES.readUnit * (input.IndexName ? 0.5 : 1);
  if (operation === 'GetItem') return units(output.Item, 4096) * PRICES.readUnit;
  if (operation === 'BatchGetItem') return sum(Object.values<any>(output.Responses).flat(), 4096) * PRICES.readUnit;
  if (operation === 'BatchWriteItem')
    return sum(Object.values<any>(input.RequestItems).flat(), 1024) * PRICES.writeUnit;
  // Moving a due time deletes an index entry and writes another.
  const indexWrites = input.UpdateExpression?.includes('#dueAt') ? 2 : 0;
  return (
    (units(input.Item ?? (input.Key.sk.S === 'resource' ? lastImage : output.Attributes), 1024) + indexWrites) *
    PRICES.writeUnit
  );
}

/** Dollars spent by the functions that `counts` picks, while `work` runs. */
async function meter(world, counts: (caller: string) => boolean, work: () => Promise<unknown>): Promise<number> {
  const { lambdas } = world;
  const callTime = (ASSUMED.millisecondsPerCall / 1000) * 0.25 * PRICES.lambdaGbSecond;
  let dollars = 0;
  lambdas.interceptors.push(async (call, forward) => {
    if (!call.caller || !counts(call.caller)) return undefined;
    const reply = await forward();
    dollars +=
      callTime + (reply.status === 200 ? priceOf(call, reply, lambdas.database.stream.at(-1).dynamodb.NewImage) : 0);
    return reply;
  });
  lambdas.invocations.length = 0;
  await work();
  lambdas.interceptors.pop();
  for (const { logs } of lambdas.invocations.filter(({ name }) => counts(name))) {
    const logBytes = JSON.stringify(logs.filter(({ level }) => level !== 'DEBUG')).length + ASSUMED.platformLogBytes;
    dollars += PRICES.lambdaRequest + callTime + logBytes * PRICES.logByte;
  }
  return dollars;
}

const isWork = (caller) => caller !== 'sweep' && caller !== 'sync-cluster';
const perMonth = async (world, counts) =>
  ((await meter(world, counts, () => world.advance(900))) * MONTH_SECONDS) / 900;
const settled = (manifest) =>
  inWorld({}, async (world) => {
    await world.standIns.operators.seed();
    await world.untilReady(await world.apply(manifest));
    await world.advance(310);
    return perMonth(world, isWork);
  });

test('the monthly bill', async () => {
  const [sweep, cluster] = await inWorld({}, async (world) => [
    await perMonth(world, (caller) => caller === 'sweep'),
    await perMonth(world, (caller) => caller === 'sync-cluster'),
  ]);
  const polls = functionPlans(STACK_OPTIONS)
    .flatMap(({ queues }) => queues)
    .reduce(
      (sum, name) =>
        sum +
        ASSUMED.idlePollsPerMonth * (name.endsWith('.fifo') ? PRICES.fifoQueueRequest : PRICES.standardQueueRequest),
      0,
    );
  const idle =
    sweep +
    (MONTH_SECONDS / 60) * PRICES.scheduleFiring +
    polls +
    ALARMS.length * PRICES.alarmMonth +
    PRICES.metricMonth;
  const pull = await settled(pullJob({ completionPolicy: { type: 'Never' } }));
  const group = await settled(example('service-group'));
  const dm = await settled(example('dm-cluster'));
  const hourLongImport = await inWorld({}, async (world) => {
    await world.standIns.lightning.seed();
    world.standIns.lightning.secondsPerTask = 3600;
    const started = Date.now();
    const dollars = await meter(world, isWork, async () =>
      world.untilReady(await world.apply(example('import')), { seconds: 7200 }).then(() => world.advance(60)),
    );
    expect((Date.now() - started) / 3_600_000).toBeCloseTo(1, 0);
    return dollars;
  });
  const everyMetric = (STACK_OPTIONS.kinds.flatMap(({ steps }) => Object.keys(steps)).length + 6) * PRICES.metricMonth;

  const rows: [string, number][] = [
    ['idle stack', idle],
    ['  of which polling idle queues', polls],
    ['one Cluster', cluster],
    ['one settled pull job', pull],
    ['one settled ServiceGroup', group],
    ['one settled DMCluster', dm],
    ['one hour-long import (once)', hourLongImport],
    ['every other metric, if in constant use', everyMetric],
    ['100 clusters of 50 ServiceGroups', idle + everyMetric + 100 * (cluster + 50 * group)],
  ];
  process.stdout.write(
    `\n${formatTable(
      ['WHAT', 'USD A MONTH'],
      rows.map(([what, dollars]) => [what, dollars.toPrecision(3)]),
    )}\n`,
  );
  expect(rows.filter(([, dollars]) => !(dollars > 0))).toEqual([]);
});
