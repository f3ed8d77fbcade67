import { expect, test } from 'vitest';
import { IS_WATCHING } from '../../infra/testing/mode.ts';
import { keyOf } from '../../lib/api/resource.ts';
import { itemKeys } from '../../lib/store/items.ts';
import { inWorld } from '../harness/scenario.ts';
import { pullJob } from '../scenario/image-list-pull-job/fixtures.ts';

const OVERDUE = 20;

/** DynamoDB requests and items read: by one step, and by a sweep that finds twenty of the fleet overdue. */
const costsAmong = (size: number) =>
  inWorld({}, async (world) => {
    const { lambdas } = world;
    const job = await world.apply(pullJob({ completionPolicy: { type: 'Never' } }));
    await world.untilReady(job);
    // A process's first sweep also publishes the catalog.
    await lambdas.invoke('sweep', {});
    const [resource, schedule] = await lambdas.database.table.getAll<any[]>([
      itemKeys.resource(keyOf(job)),
      itemKeys.schedule(keyOf(job)),
    ]);
    const copies = Array.from({ length: size }, (_, index) => {
      const pk = keyOf({ ...job, name: `copy-${index}` });
      return [
        { ...resource, pk },
        { ...schedule, pk, dueShard: index % 4, dueAt: Date.now() + (index < OVERDUE ? -60_000 : 3_600_000) },
      ];
    });
    await lambdas.database.table.writeAll(copies.flat());

    const costs = {};
    lambdas.interceptors.push(async ({ caller, service }, forward) => {
      if (!caller || service !== 'dynamodb') return undefined;
      const reply: any = await forward();
      const { Items, Responses = {} } = JSON.parse(reply.body);
      const cost = (costs[caller] ??= { requests: 0, items: 0 });
      cost.requests += 1;
      cost.items += (Items ?? Object.values(Responses).flat()).length;
      return reply;
    });
    await world.tell('reconcile', job);
    await world.drain();
    await lambdas.invoke('sweep', {});
    lambdas.queues.purgeStepQueues();
    return structuredClone(costs);
  });

test('from 1,000 to 10,000 resources, a command, a step and a sweep read no more', async () => {
  const small = await costsAmong(1000);
  expect(small).toMatchObject({
    'diff-pull-jobs': { requests: 3, items: 2 },
    // It queries four shards, the watched clusters with their watchers, and what is stalled or has failed.
    sweep: { requests: 7 + OVERDUE, items: OVERDUE + (IS_WATCHING ? 2 : 0) },
  });
  expect(await costsAmong(10_000)).toEqual(small);
});
