import { expect } from 'vitest';
import { itemKeys } from '../../lib/store/items.ts';
import { runApart } from '../harness/apart.ts';
import { scenario } from '../harness/scenario.ts';
import { pullJob } from '../scenario/image-list-pull-job/fixtures.ts';
import { machineLink, withMachines } from '../scenario/machine-link/fixtures.ts';
import { generatedListing } from '../scenario/machine-link/listing.ts';

scenario('full batches of the largest manifests fit in memory, from intake to the bus', async (world) => {
  const checkMemory = runApart(world, ['intake', 'diff-pull-jobs', 'publish-transitions', 'run-action']);
  world.standIns.pulls.stopped = true;
  const images = Array.from({ length: 255 }, (_, index) => `registry.example.com/${'a'.repeat(200)}:${index}`);
  const manifests = Array.from({ length: 10 }, (_, index) =>
    pullJob({ images }, { name: `job-${index}`, annotations: { note: 'x'.repeat(68_000) } }),
  );
  await world.client.send(manifests.map((manifest) => ({ action: 'apply', manifest })));
  for (const { kind, metadata } of manifests) await world.untilPhase({ kind, ...metadata }, 'Running');
  await world.advance(10);
  const { answer } = await world.command({
    action: 'patch',
    kind: 'ImageListPullJob',
    name: 'job-0',
    patch: { spec: { parallelism: 2 } },
    preview: true,
  });
  expect(answer.objects).toHaveLength(255);
  checkMemory();
});

scenario('a sweep of 10,000 overdue resources fits in memory', async (world) => {
  const checkMemory = runApart(world, ['sweep']);
  const overdue = Array.from({ length: 10_000 }, (_, index) => ({
    ...itemKeys.schedule(`test/ImageListPullJob/default/job-${index}`),
    ticket: 't',
    wakes: 1,
    step: 'diff-pull-jobs',
    dueShard: index % 4,
    dueAt: 1,
  }));
  await world.lambdas.database.table.writeAll(overdue);
  await world.lambdas.invoke('sweep', {});
  expect(world.lambdas.queues.messages.length).toBeGreaterThan(1000);
  world.lambdas.queues.purgeStepQueues();
  checkMemory();
});

scenario('a scan of 5,000 instances fits in memory', withMachines, async (world) => {
  const checkMemory = runApart(world, ['link-machines']);
  generatedListing(world, 5000);
  expect((await world.untilReady(await world.apply(machineLink()))).status.counts.instances).toBe(5000);
  await world.advance(601);
  checkMemory();
});
