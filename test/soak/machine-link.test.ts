import { expect } from 'vitest';
import { scenario } from '../harness/scenario.ts';
import { machineLink, withMachines } from '../scenario/machine-link/fixtures.ts';
import { generatedListing } from '../scenario/machine-link/listing.ts';

scenario('a scan takes time in proportion to the number of instances', withMachines, async (world) => {
  const listing = generatedListing(world, 5000);
  const link = await world.apply(machineLink());
  await world.untilReady(link);
  const fastest = async (count) => {
    listing.count = count;
    world.lambdas.logs.length = 0;
    for (let run = 0; run < 3; run += 1) await world.tell('reconcile', link).then(() => world.drain());
    return Math.min(...world.lambdas.logs.flatMap((line) => line['Duration.link-machines'] ?? []));
  };
  const [small, medium, large] = [await fastest(1250), await fastest(5000), await fastest(20_000)];
  console.log(`1,250, 5,000 and 20,000 instances: ${small}, ${medium} and ${large} ms`);
  // Sixteen times the instances: a quadratic scan would take 256 times as long.
  expect(large / small).toBeLessThan(40);
});
