import { expect } from 'vitest';
import { scenario } from '../../harness/scenario.ts';
import { pullJob } from './fixtures.ts';

const startedPulls = (world, image) =>
  world.lambdas.calls.filter(
    ({ service, method, writes, body }) => service === 'kube' && writes && method === 'PATCH' && body.includes(image),
  ).length;

for (const backend of ['kruise', 'pods'])
  scenario(`a retry pulls only the failed images again, once, with a new deadline (${backend})`, async (world) => {
    const job = await world.apply(
      pullJob({
        backend,
        images: ['app:missing', 'nginx'],
        selector: { names: ['worker-b'] },
        pullPolicy: { backoffLimit: 0, timeoutSeconds: 60 },
        completionPolicy: { activeDeadlineSeconds: 120 },
      }),
    );
    const first = await world.untilPhase(job, 'Failed');
    await world.advance(600);
    await world.tell('retry', job);
    await world.untilPhase(job, 'Running');
    const { status } = await world.untilPhase(job, 'Failed');
    expect([startedPulls(world, 'app:missing'), startedPulls(world, 'nginx')]).toEqual([2, 1]);
    expect(status.failedImageStatuses.map(({ reason }) => reason)).toEqual([
      first.status.failedImageStatuses[0].reason,
    ]);
    expect(status.completionTime > first.status.completionTime).toBe(true);
  });
