import { setTimeout as sleep } from 'node:timers/promises';
import { expect, vi } from 'vitest';
import { keyOf } from '../../../lib/api/resource.ts';
import { itemKeys } from '../../../lib/store/items.ts';
import { kubeError } from '../../harness/gateway.ts';
import { scenario } from '../../harness/scenario.ts';
import { Children, childrenOf, pullJob } from '../image-list-pull-job/fixtures.ts';

/** Runs `meanwhile` inside the next step, at its first call that `isMoment` picks. */
function during(world, isMoment, meanwhile) {
  const interceptor = async (call) => {
    if (call.caller !== 'diff-pull-jobs' || !isMoment(call)) return undefined;
    world.lambdas.interceptors.splice(world.lambdas.interceptors.indexOf(interceptor), 1);
    await meanwhile();
    return undefined;
  };
  world.lambdas.interceptors.push(interceptor);
}

scenario('while a step runs, a second message for its resource starts no second step', async (world) => {
  let callsMeanwhile;
  world.lambdas.queues.stepDelivery = () => [0, 1];
  during(
    world,
    ({ service }) => service === 'kube',
    async () => {
      const before = world.lambdas.calls.length;
      vi.setSystemTime(Date.now() + 1000);
      await world.lambdas.pump();
      callsMeanwhile = world.lambdas.calls.slice(before).map(({ caller, operation }) => `${caller} ${operation}`);
    },
  );
  await world.untilReady(await world.apply(pullJob()));
  expect(callsMeanwhile).toEqual(['diff-pull-jobs UpdateItem']);
});

scenario('an outdated step message starts no step', async (world) => {
  const job = await world.apply(pullJob({ completionPolicy: { type: 'Never' } }));
  await world.untilReady(job);
  await world.drain();
  world.lambdas.calls.length = 0;
  world.lambdas.queues.send('diff-pull-jobs', JSON.stringify({ key: keyOf(job), ticket: 'spent' }));
  await world.drain();
  expect(world.lambdas.calls.map(({ operation }) => operation)).toEqual(['UpdateItem']);
});

scenario('a step that died is not followed until its requests have had time to land', async (world) => {
  const started = Date.now();
  world.lambdas.killer = { at: ({ service }) => (service === 'kube' && !world.lambdas.kills ? 'before' : undefined) };
  const job = await world.apply(pullJob());
  await world.advance(80);
  await world.tell('reconcile', job);
  await world.until(async () => (await childrenOf(world)).length > 0);
  expect(Date.now() - started).toBeGreaterThanOrEqual(90_000);
});

scenario('a status is not written over one that the step has not read', async (world) => {
  const key = itemKeys.resource('test/ImageListPullJob/default/warm');
  const rival = { statusRev: 'rival', sequence: 7 };
  during(
    world,
    ({ body }) => body.includes(':set_statusRev'),
    () => world.lambdas.database.table.update(key, { set: rival }),
  );
  const job = await world.apply(pullJob());
  await world.untilReady(job);
  expect(world.transitions(job)[0].sequence).toBe(8);
});

scenario('an object that was replaced since it was listed is not deleted', async (world) => {
  const job = await world.apply(pullJob({ images: ['nginx'] }));
  await world.untilReady(job);
  const [{ metadata, spec }] = await childrenOf(world);
  during(
    world,
    ({ method }) => method === 'DELETE',
    async () => {
      await world.kube.delete(Children, metadata);
      await world.kube.create(Children, { metadata: { name: metadata.name, namespace: 'default' }, spec } as any);
    },
  );
  await world.untilGone(await world.tell('delete', job));
  expect(await childrenOf(world)).toHaveLength(1);
});

scenario('a failed step leaves no request behind to be retried after it has ended', async (world) => {
  const lists: string[] = [];
  world.lambdas.interceptors.push(async ({ path }) => {
    if (path.includes('/nodes')) return sleep(100, kubeError(403, 'not today'));
    if (!path.includes('/pods?')) return undefined;
    lists.push(path);
    return kubeError(429, 'too many requests', { 'retry-after': '1' });
  });
  await world.untilReason(await world.apply(pullJob({ backend: 'pods' })), 'Forbidden');
  await sleep(1300);
  expect([lists.length, world.lambdas.strays]).toEqual([1, []]);
});

scenario("a command that arrives during a resource's last step is not lost", async (world) => {
  const job = await world.apply(pullJob());
  during(
    world,
    ({ service, body }) => service === 'dynamodb' && body.includes('Succeeded'),
    async () => {
      await world.patch(job, { spec: { images: ['late'] } });
      await world.lambdas.pump();
    },
  );
  await world.until(async () => (await childrenOf(world)).some(({ spec }) => spec.image === 'late'), { seconds: 15 });
  expect((await world.untilReady(job)).metadata.generation).toBe(2);
});

scenario('purging every step queue, again and again, only delays the work', async (world) => {
  const jobs = [await world.apply(pullJob()), await world.apply(pullJob({}, { name: 'other' }))];
  let purges = 0;
  world.watchers.push(() => purges++ < 6 && world.lambdas.queues.purgeStepQueues());
  for (const job of jobs) expect((await world.untilReady(job)).status.succeeded).toBe(2);
  expect(
    world.lambdas.calls.filter(({ caller, service }) => caller === 'sweep' && service === 'sqs').length,
  ).toBeGreaterThanOrEqual(2);
});

scenario(
  'a resource whose steps do not run looks stale, is counted overdue, and is resent less and less often',
  async (world) => {
    world.lambdas.queues.stepDelivery = () => [];
    const job = await world.apply(pullJob());
    await world.advance(3600);
    expect((await world.get(job)).metadata.stale).toBe(true);
    expect(world.metric('OverdueResources')).toBeGreaterThan(0);
    expect(
      world.lambdas.calls.filter(
        ({ caller, service, body }) => caller === 'sweep' && service === 'sqs' && body.includes('warm'),
      ).length,
    ).toBeLessThan(10);

    world.lambdas.queues.stepDelivery = () => [0];
    expect((await world.untilReady(job)).metadata.stale).toBe(false);
  },
);

scenario('history and the bus catch up, without a gap, after the stream consumer was stopped', async (world) => {
  const job = await world.apply(pullJob());
  await world.drain();
  world.lambdas.streamIsStopped = true;
  await world.untilReady(job);
  await world.untilGone(await world.tell('delete', job));
  expect((await world.client.history(job)).length).toBeLessThan(world.transitions(job).length);

  world.lambdas.streamIsStopped = false;
  await world.drain();
  expect(await world.client.history(job)).toEqual(world.transitions(job));
  expect(
    world.lambdas.events
      .map(({ detail }) => detail)
      .filter(({ sequence, resource }) => sequence && resource.name === 'warm'),
  ).toEqual(world.transitions(job));
});

for (const [attribute, garbage] of [
  ['status', '{"phase'],
  ['manifest', '{"metadata":{},"spec":{"images":7}}'],
  ['format', 3],
] as const) {
  scenario(
    `an item with an unreadable ${attribute} stalls only its own resource, visibly, and is not overwritten`,
    async (world) => {
      const [broken, healthy] = [await world.apply(pullJob()), await world.apply(pullJob({}, { name: 'healthy' }))];
      const key = itemKeys.resource(keyOf(broken));
      await world.lambdas.database.table.update(key, { set: { [attribute]: garbage } });

      await world.untilReady(healthy);
      await world.advance(60);
      const listed = await world.client.list({ kind: 'ImageListPullJob' });
      expect(listed.map(({ status }) => status.conditions.at(-1)?.reason)).toEqual(['Pulled', 'CorruptItem']);
      expect(world.metric('StalledResources')).toBeGreaterThan(0);
      expect(await world.lambdas.database.table.get(key)).toMatchObject({ [attribute]: garbage });
      await world.untilGone(await world.tell('delete', broken, { orphan: true }));
    },
  );
}

scenario('a step that dies every time ends up Stalled, and recovers when it stops dying', async (world) => {
  world.lambdas.killer = {
    at: ({ caller, service }) => (caller === 'diff-pull-jobs' && service === 'kube' ? 'before' : undefined),
  };
  const job = await world.apply(pullJob());
  expect((await world.untilReason(job, 'StepCrashing')).status.conditions.at(-1)).toMatchObject({
    type: 'Stalled',
    status: 'True',
  });
  world.lambdas.killer = undefined;
  await world.untilReady(job);
});

for (const [outage, interrupt] of [
  ['Lullplane itself', async (world) => world.jump(700)],
  [
    'an API server that answers 500',
    async (world) => {
      world.lambdas.interceptors.push(({ service }) =>
        service === 'kube' ? kubeError(500, 'etcd is down') : undefined,
      );
      await world.advance(60);
      world.jump(200);
      world.lambdas.interceptors.pop();
    },
  ],
] as const) {
  scenario(`a deadline starts again after an outage of ${outage}`, async (world) => {
    world.standIns.pulls.stopped = true;
    const job = await world.apply(
      pullJob({ pullPolicy: { timeoutSeconds: 200 }, completionPolicy: { activeDeadlineSeconds: 200 } }),
    );
    await world.untilPhase(job, 'Running');
    await interrupt(world);
    await world.advance(150);
    expect((await world.get(job)).status.phase).toBe('Running');
    await world.untilReason(job, 'DeadlineExceeded', { seconds: 100 });
  });
}
