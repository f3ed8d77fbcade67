// oxlint-disable vitest/expect-expect, vitest/no-conditional-tests -- This file makes tests, and is none.
import { expect, test } from 'vitest';
import { messageOf } from '../../lib/api/values.ts';
import type { KindDefinition } from '../../lib/kit/kind.ts';
import { type EndState, endState } from './end-state.ts';
import { killAtEveryPlace, killAtShard } from './kill-sweeps.ts';
import { afterEveryNewWrite, type Killer } from './kills.ts';
import { IS_SOAK, SHARD } from './mode.ts';
import type { Subject } from './subject.ts';
import { World, type WorldOptions } from './world.ts';

export type Play<K extends KindDefinition, T = unknown> = (world: World<K>) => Promise<T>;

export interface ScenarioOptions extends WorldOptions {
  skip?: boolean;
}

export async function inWorld<K extends KindDefinition, T>(
  subject: Subject,
  options: WorldOptions,
  play: Play<K, T>,
): Promise<T> {
  const world = await World.start<K>(subject, options);
  try {
    const result = await play(world);
    await world.verify();
    return result;
  } finally {
    world.stop();
  }
}

export function scenario<K extends KindDefinition>(
  subject: Subject,
  name: string,
  options: ScenarioOptions,
  play: Play<K>,
) {
  test.skipIf(options.skip)(name, () => inWorld(subject, options, play));
}

export interface CrashOptions extends WorldOptions {
  /** Changes an end state before it is compared: drop what may rightly differ, such as a duration. */
  normalise?: (state: EndState & { returned: unknown }) => void;
  /** Also compare runs in which every step message is duplicated, and dropped. */
  messageFaults?: boolean;
}

/**
 * Plays a scenario cleanly and then under kills. The cluster, the resources, the stand-ins' unrepeatable actions and
 * whatever `play` returns must end up the same. This repository's soak runs the files named crash.test.ts.
 */
export function crashTested<K extends KindDefinition>(
  subject: Subject,
  name: string,
  options: CrashOptions,
  play: Play<K>,
) {
  const run = (prepare: (world: World<K>) => void) =>
    inWorld(subject, options, async (world: World<K>) => {
      prepare(world);
      const returned = await play(world);
      await world.drain();
      const { kills, calls } = world.lambdas;
      const state = { returned, ...(await endState(world)) };
      options.normalise?.(state);
      return { state, kills, calls };
    });
  let cleanRun: ReturnType<typeof run> | undefined;
  const clean = () => (cleanRun ??= run(() => {}));

  if (IS_SOAK) {
    const replay = async (killer: Killer, where: () => string) => {
      const crashed = await run((world) => (world.lambdas.killer = killer)).catch((error: unknown) => {
        throw new Error(`killed ${where()}: ${messageOf(error)}`, { cause: error });
      });
      expect(crashed.state, `killed ${where()}`).toEqual((await clean()).state);
      return crashed.kills;
    };
    const title = SHARD ? "at this shard's points" : 'at every place';
    test(`${name}, killed ${title}`, { timeout: SHARD ? 0 : undefined }, async () => {
      const { calls } = await clean();
      console.log(`${name}: ${await (SHARD ? killAtShard(calls, SHARD, replay) : killAtEveryPlace(calls, replay))}`);
    });
    if (SHARD) return;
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
    ['dropped, so that only the sweep moves it', (sentBy: string) => (sentBy === 'sweep' ? [0] : [])],
  ])(`${name}, with every step message %s`, async (_fault, delivery) => {
    const { state } = await clean();
    expect((await run((world) => (world.lambdas.queues.stepDelivery = delivery))).state).toEqual(state);
  });
}
