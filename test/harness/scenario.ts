import { expect, test } from 'vitest';
import { endState } from './end-state.ts';
import { afterEveryNewWrite, onceAt } from './kills.ts';
import { IS_SOAK, SEED, seededRandom, SOAK_SECONDS } from './soak.ts';
import { World, type WorldOptions } from './world.ts';

type Play = (world: World) => Promise<unknown>;

export async function inWorld<T>(options: WorldOptions, play: (world: World) => Promise<T>): Promise<T> {
  const world = await World.start(options);
  try {
    const result = await play(world);
    await world.verify();
    return result;
  } finally {
    world.stop();
  }
}

/** A test in a fresh world. */
export function scenario(name: string, ...args: [Play] | [WorldOptions & { skip?: boolean }, Play]) {
  const [options, play] = args.length === 1 ? [{}, args[0]] : args;
  test.skipIf('skip' in options && options.skip)(name, () => inWorld(options, play));
}

export interface CrashOptions extends WorldOptions {
  /** Changes an end state before it is compared: drop what may rightly differ, such as a duration. */
  normalise?: (state: any) => void;
  /** Also compare runs in which every step message is duplicated, and dropped. */
  messageFaults?: boolean;
  /** This scenario's part of its kind's ten minutes of soak; 1 by default. */
  soakShare?: number;
}

/**
 * Plays a scenario cleanly and then under kills. The cluster, the resources, the stand-ins' unrepeatable actions and
 * whatever `play` returns must end up the same. It must live in a file named crash.test.ts.
 */
export function crashTested(name: string, options: CrashOptions, play: Play) {
  const run = (prepare: (world: World) => void) =>
    inWorld(options, async (world) => {
      prepare(world);
      const returned = await play(world);
      const { kills, calls } = world.lambdas;
      const callCount = calls.length;
      await world.drain();
      const state = { returned, ...(await endState(world)) };
      options.normalise?.(state);
      return { state, kills, callCount };
    });
  let cleanRun: ReturnType<typeof run> | undefined;
  const clean = () => (cleanRun ??= run(() => {}));

  if (IS_SOAK) {
    test(`${name}, killed before or after any one call`, async () => {
      const end = performance.now() + SOAK_SECONDS * (options.soakShare ?? 1) * 1000;
      const { state, callCount } = await clean();
      const random = seededRandom(SEED);
      const points = Array.from(
        { length: 2 * callCount },
        (_, point) => ({ index: point >> 1, moment: point % 2 ? 'after' : 'before', order: random() }) as const,
      );
      let landed = 0;
      let tried = 0;
      for (const { index, moment } of points.toSorted((a, b) => a.order - b.order)) {
        if (tried > 0 && performance.now() > end) break;
        const where = `killed ${moment} call ${index} (SEED=${SEED})`;
        const crashed = await run((world) => (world.lambdas.killer = onceAt(index, moment))).catch((error) => {
          throw new Error(`${where}: ${error.message}`, { cause: error });
        });
        expect(crashed.state, where).toEqual(state);
        landed += crashed.kills;
        tried += 1;
      }
      console.log(`${name}: ${landed} kills in ${tried} replays, of ${points.length} points (SEED=${SEED})`);
      expect(landed).toBeGreaterThan(0);
    });
    return;
  }

  test(`${name}, killed after every write`, async () => {
    const { state } = await clean();
    const crashed = await run((world) => (world.lambdas.killer = afterEveryNewWrite()));
    expect(crashed.kills).toBeGreaterThan(0);
    expect(crashed.state).toEqual(state);
  });
  if (!options.messageFaults) return;
  test.each([
    ['duplicated', () => [0, 0, 7]],
    ['dropped, so that only the sweep moves it', (sentBy) => (sentBy === 'sweep' ? [0] : [])],
  ])(`${name}, with every step message %s`, async (_fault, delivery) => {
    const { state } = await clean();
    expect((await run((world) => (world.lambdas.queues.stepDelivery = delivery))).state).toEqual(state);
  });
}
