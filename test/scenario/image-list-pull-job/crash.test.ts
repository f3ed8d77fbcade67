import { expect } from 'vitest';
import { crashTested } from '../../harness/scenario.ts';
import { childrenOf, pullJob } from './fixtures.ts';

crashTested(
  'a Kruise pull job is created, edited, deleted and applied again',
  { messageFaults: true, soakShare: 0.5 },
  async (world) => {
    const job = await world.apply(pullJob());
    await world.untilPhase(job, 'Succeeded');
    await world.patch(job, { spec: { images: ['nginx:1.27', 'busybox', 'gone:missing'] } });
    await world.untilPhase(job, 'Failed');
    await world.patch(job, { spec: { imagePullPolicy: 'Always' } });
    await world.untilPhase(job, 'Failed');
    expect(await childrenOf(world)).toHaveLength(3);

    await world.tell('delete', job);
    await world.apply(pullJob({ images: ['alpine'] }));
    await world.untilPhase(job, 'Succeeded');
    await world.untilGone(
      await world.apply(pullJob({ completionPolicy: { ttlSecondsAfterFinished: 30 } }, { name: 'brief' })),
    );
    expect((await childrenOf(world)).map(({ spec }) => spec.image)).toEqual(['alpine']);
  },
);
