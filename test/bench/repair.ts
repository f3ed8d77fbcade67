import { setTimeout as sleep } from 'node:timers/promises';
import { wipe } from '../../infra/testing/wipe.ts';
import { Lists, startPeer, UNLIMITED } from './peer.ts';
import { Children, imageList, median, startStack, timeToChildren } from './rig.ts';

const RUNS = 20;

/** From deleting one of a settled list's ten children until it exists again. */
export async function compareRepair(processes, plane, baseline: number, peerBinary?: string) {
  const { kube } = plane;
  const measure = async () => {
    const samples: number[] = [];
    while (samples.length < RUNS) {
      await sleep(1200);
      const child = (await kube.list(Children))[samples.length % 10];
      samples.push(await timeToChildren(plane, 1, () => kube.delete(Children, child.metadata)));
    }
    return { median: median(samples), worst: Math.max(...samples) };
  };
  const clear = async () => {
    while ((await wipe(plane, baseline, 'default')) > 0) await sleep(300);
  };

  const peer = peerBinary && (await startPeer(processes, plane, peerBinary, UNLIMITED));
  const theirs =
    peer && (await timeToChildren(plane, 10, () => kube.create(Lists, imageList(10, 'Never'))).then(measure));
  await clear();
  const stack = await startStack(processes, plane, 'fast');
  await stack.watchChildren();
  const ours = await measure();
  await stack.stop();
  if (peer) await peer.stop();
  await clear();

  const shown = ({ median: middle, worst }) =>
    `a median of ${middle.toFixed(0)} ms, and at worst ${worst.toFixed(0)} ms`;
  console.log(`\nRepair, of ${RUNS}: ${shown(ours)}.`);
  if (theirs)
    console.log(`kruise-manager: ${shown(theirs)}. Ours is ${(ours.median / theirs.median).toFixed(1)} times that.`);
}
