import { expect } from 'vitest';
import { IS_WATCHING } from '../../infra/testing/mode.ts';
import { runApart } from '../harness/apart.ts';
import { scenario } from '../harness/scenario.ts';
import { APP, bundleOf, deliver, map, open, previewOf, upload } from '../scenario/bundle/fixtures.ts';

scenario(
  'a Bundle of 500 objects and nearly 8 MiB fits in memory, and makes no write once settled',
  open,
  async (world) => {
    const checkMemory = runApart(world, ['sync-bundle', 'run-action']);
    const objects = Array.from({ length: 500 }, (_, index) => map(`map-${index}`, String(index).padEnd(16_500, 'x')));
    const spec = await upload(world, objects);
    expect((await deliver(world, spec)).status.ready).toBe(500);
    expect(world.kubeWrites()).toHaveLength(500);

    const transitions = world.transitions(APP).length;
    world.lambdas.calls.length = 0;
    await world.advance(IS_WATCHING ? 3 * 3600 : 1500);
    expect(await previewOf(world, bundleOf(spec))).toEqual([]);
    const lists = world.lambdas.calls.filter(
      ({ caller, path }) => caller === 'sync-bundle' && path.includes('/configmaps'),
    );
    expect(lists.length).toBeGreaterThan(4);
    expect([world.kubeWrites(), world.transitions(APP).slice(transitions)]).toEqual([[], []]);
    checkMemory();
  },
);
