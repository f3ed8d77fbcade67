// Prices the calls that the real handlers make in the scenario harness.
import { STACK_OPTIONS } from '../harness/plane.ts';
import { ASSUMED, MB_PER_CORE, PRICES } from './prices.ts';
import { wireBytes } from './transfer.ts';

/** From its wire form, which overstates a little. */
const units = (item, unitBytes) =>
  Math.max(1, Math.ceil(JSON.stringify(item ?? '').replaceAll(/\\"|\{"[SN]":"|"\}/g, '"').length / unitBytes));

export function priceOf({ service, operation, body }, reply, lastImage): number {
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

const CPU_SHARE = STACK_OPTIONS.memoryMb / MB_PER_CORE;
export const PRICE_OF_A_SECOND = (STACK_OPTIONS.memoryMb / 1024) * PRICES.lambdaGbSecond;
/** Measured first, on the large cluster. */
export const measured = { cpuPerByte: 0 };

/** What is paid to AWS, and the bytes that leave the cluster, whose price depends on where it is. */
export type Cost = [dollars: number, bytes: number];
export const total = (...costs: Cost[]): Cost => costs.reduce((a, b) => [a[0] + b[0], a[1] + b[1]]);
export const times = (count: number, [dollars, bytes]: Cost): Cost => [count * dollars, count * bytes];

export const costOfReading = ({ wire, json }): Cost => [
  ((json * measured.cpuPerByte) / CPU_SHARE) * PRICE_OF_A_SECOND,
  wire,
];

/** Only a read can be asked for again; the replies to writes are too small to be compressed. */
export async function sizeOf(world, call, { body }) {
  const isLarge = call.method === 'GET' && body.length > 100_000;
  return { json: body.length, wire: isLarge ? await wireBytes(world.plane, call) : body.length };
}

/** Spent by the functions that `counts` picks, while `work` runs. */
export async function meter(world, counts: (caller: string) => boolean, work: () => Promise<unknown>): Promise<Cost> {
  const { lambdas } = world;
  const callTime =
    ((ASSUMED.millisecondsPerCall + ASSUMED.cpuMillisecondsPerCall / CPU_SHARE) / 1000) * PRICE_OF_A_SECOND;
  let dollars = 0;
  const readings: Cost[] = [];
  lambdas.interceptors.push(async (call, forward) => {
    if (!call.caller || !counts(call.caller)) return undefined;
    const reply = await forward();
    dollars +=
      callTime + (reply.status === 200 ? priceOf(call, reply, lambdas.database.stream.at(-1).dynamodb.NewImage) : 0);
    if (call.service === 'kube') readings.push(costOfReading(await sizeOf(world, call, reply)));
    return reply;
  });
  lambdas.invocations.length = 0;
  await work();
  lambdas.interceptors.pop();
  for (const { logs } of lambdas.invocations.filter(({ name }) => counts(name))) {
    const logBytes = JSON.stringify(logs.filter(({ level }) => level !== 'DEBUG')).length + ASSUMED.platformLogBytes;
    dollars += PRICES.lambdaRequest + callTime + logBytes * PRICES.logByte;
  }
  return total([dollars, 0], ...readings);
}
