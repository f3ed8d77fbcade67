import { setTimeout as sleep } from 'node:timers/promises';

/** Runs the world's functions, with its clock standing still, until a call of the SDK that waits for them has ended. */
export async function driven<T>(world, call: Promise<T>): Promise<T> {
  let hasEnded = false;
  const ended = () => (hasEnded = true);
  void call.then(ended, ended);
  // oxlint-disable-next-line no-unmodified-loop-condition -- The call's end sets it.
  while (!hasEnded) await Promise.all([world.drain(), sleep(5)]);
  return call;
}
