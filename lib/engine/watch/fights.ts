// Notices another controller that keeps changing a field back. Pure.
import { truncate } from '../../api/values.ts';
import type { Fight } from '../../store/items.ts';

/** A person who tries an edit a few times is no controller. */
const ROUNDS = 4;
const REMEMBERED = 3;

/** `reverted` are the changes that this step has undone. A fight is over once two periods have passed without a round. */
export function fightsAfter(before: Fight[] = [], reverted: string[], now: number, periodSeconds: number): Fight[] {
  const going = before.filter(({ at }) => now - at < 2 * periodSeconds * 1000);
  const rounds = [...new Set(reverted.map((what) => truncate(what, 200)))].map((what) => ({
    what,
    rounds: Math.min(ROUNDS, (going.find((fight) => fight.what === what)?.rounds ?? 0) + 1),
    at: now,
  }));
  return [...rounds, ...going.filter(({ what }) => !rounds.some((round) => round.what === what))]
    .toSorted((a, b) => b.rounds - a.rounds)
    .slice(0, REMEMBERED);
}

export const contestOf = (fights: Fight[]): Fight | undefined => fights.find(({ rounds }) => rounds >= ROUNDS);
