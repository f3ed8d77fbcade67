import { expect } from 'vitest';
import { putSqlService } from '../../infra/sandbox/stand-ins/import/seed.ts';
import { jsonBytes } from '../../lib/api/values.ts';
import { dataImport } from '../../lib/kinds/import/definition.ts';
import { MAX_TABLES } from '../../lib/kinds/import/survey.ts';
import { runApart } from '../harness/apart.ts';
import { scenario } from '../harness/scenario.ts';
import { importOf, serveListing, untilReleased } from '../scenario/import/fixtures.ts';
import { loadedInOrder, sendInOrder } from '../scenario/import/order.ts';

const ITEM_BYTES = 400 * 1024;

scenario(
  'three imports of 100,000 files in 5,000 tables, side by side, stay within memory and the item limit',
  async (world) => {
    const checkMemory = runApart(world, Object.keys(dataImport.steps));
    serveListing(world, { tables: 5000, filesPerTable: 20 });
    const broken = 'shop.orders_of_one_of_very_many_customers_04321';
    const lightning = Object.assign(world.standIns.lightning, {
      secondsPerTask: 120,
      faults: { checksum: broken } as any,
    });
    let largestItem = 0;
    world.lambdas.interceptors.push(({ service, writes, body }) => {
      if (service !== 'dynamodb' || !writes) return undefined;
      const { RequestItems, ...single } = JSON.parse(body);
      largestItem = Math.max(
        largestItem,
        ...(RequestItems ? Object.values(RequestItems).flat() : [single]).map(jsonBytes),
      );
      return undefined;
    });

    const names = ['one', 'two', 'three'];
    await Promise.all(names.map((name) => putSqlService(world.kube, name)));
    await world.client.send(
      names.map((name) => ({
        id: name,
        action: 'apply',
        manifest: importOf({ clusterName: name, backend: name === 'one' ? 'local' : 'tidb' }, { name }),
      })),
    );
    const targets = names.map((name) => ({ kind: 'Import', name }));
    const precheck = { files: 100_000, tables: 5000, bytes: 100_000 * 2 ** 20 };
    for (const target of targets.slice(1))
      expect(await untilReleased(world, target)).toMatchObject({ phase: 'Completed', precheck });
    // The worst case: every table's checkpoint must be read to find the one that failed.
    expect(await untilReleased(world, targets[0])).toMatchObject({
      reason: 'ChecksumFailed',
      precheck,
      unfinished: { toEmpty: [broken] },
    });
    lightning.faults = {};
    expect(await untilReleased(world, await world.tell('retry', targets[0], { confirm: 'emptied' }))).toMatchObject({
      phase: 'Completed',
      progress: { tablesDone: 5000, percent: 100 },
    });

    checkMemory();
    console.log(`largest write: ${largestItem} bytes`);
    expect(largestItem).toBeLessThan(ITEM_BYTES);
  },
);

scenario('an import of the most tables allowed fits in memory', async (world) => {
  const checkMemory = runApart(world, Object.keys(dataImport.steps));
  const tables = MAX_TABLES - 1;
  serveListing(world, { tables, filesPerTable: 1 });
  await putSqlService(world.kube, 'wide');
  const target = await world.apply(importOf({ clusterName: 'wide' }));
  expect(await untilReleased(world, target)).toMatchObject({ phase: 'Completed', progress: { tablesDone: tables } });
  checkMemory();
});

scenario('twenty Imports into one database run in the order in which they were sent', async (world) => {
  const names = Array.from({ length: 20 }, (_, index) => `part-${(index * 7) % 20}`);
  await sendInOrder(world, names);
  expect(await loadedInOrder(world, names)).toEqual(names);
});
