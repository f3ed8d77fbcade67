import { expect } from 'vitest';
import { addNode, setNodeReady } from '../../infra/sandbox/cluster/nodes.ts';
import { Nodes, Pods } from '../../lib/kube/builtin.ts';
import { runApart } from '../harness/apart.ts';
import { scenario } from '../harness/scenario.ts';
import { SEED, seededRandom } from '../harness/soak.ts';
import { enforceParallelism, pullJob } from '../scenario/image-list-pull-job/fixtures.ts';

const PARALLELISM = 8;
const names = Array.from({ length: 200 }, (_, index) => `node-${index}`);

scenario(
  '20 images reach 200 nodes within the parallelism, while nodes join, leave and go unready',
  { nodes: names },
  async (world) => {
    const checkMemory = runApart(world, ['pull-images']);
    const random = seededRandom(SEED);
    const seen = enforceParallelism(world, PARALLELISM);
    const present = [...names];
    const draw = () => present.splice(Math.floor(random() * present.length), 1)[0];
    let rounds = 0;
    let unready;
    world.watchers.push(async () => {
      if ((rounds += 1) > 20) return;
      await addNode(world.kube, `joined-${rounds}`);
      await world.kube.delete(Nodes, (await world.kube.get(Nodes, { name: draw() }))!.metadata);
      if (unready && rounds % 2) await setNodeReady(world.kube, unready, true);
      await setNodeReady(world.kube, (unready = draw()), false);
    });

    const images = Array.from({ length: 20 }, (_, index) => `image-${index}`);
    const { status } = await world.untilPhase(
      await world.apply(pullJob({ backend: 'pods', images, parallelism: PARALLELISM })),
      'Succeeded',
    );
    console.log(`${seen.created} pods, at most ${seen.peak} for one image, in ${rounds} rounds (SEED=${SEED})`);
    expect([status.succeeded, seen.peak, await world.kube.list(Pods)]).toEqual([20, PARALLELISM, []]);
    checkMemory();
    expect(seen.created).toBeGreaterThan(20 * 185);
  },
);
