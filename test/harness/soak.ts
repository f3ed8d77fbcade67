import { IS_SOAK } from '../../infra/testing/mode.ts';
import { hashOf } from '../../lib/api/hash.ts';

export { IS_SOAK };

/** Fixed in `npm test`, and new for every soak unless given. */
export const SEED = Number(process.env.SEED ?? (IS_SOAK ? Math.floor(Math.random() * 1e9) : 1));

/** The time for one kind's random chains of commands. */
export const SOAK_SECONDS = Number(process.env.SOAK_SECONDS ?? 90);

export function seededRandom(seed: number): () => number {
  let draws = 0;
  return () => Number.parseInt(hashOf([seed, draws++], 12), 16) / 16 ** 12;
}
