// Where the soak kills. A point is before or after one call of a run; a place is what equal points have in common.
import { expect } from 'vitest';
import type { Call } from '../sandbox/cluster/stand-in.ts';
import { type Killer, onceAt } from './kills.ts';

/** Plays the scenario under a killer, checks its end, and returns how many kills landed. */
type Replay = (killer: Killer, where: () => string) => Promise<number>;

/** Each costs its lease's time, and five in a row make a step count as crashing. */
const KILLS_PER_REPLAY = 4;
/** The real controllers' timing varies, so a replay can pass a place by. */
const FRUITLESS_REPLAYS = 3;

/** Of all the scenarios that this worker has played. */
const killedAt = new Set<string>();

/** What a call does, without the names of what it does it to. */
function shapeOf({ service, operation, path, body }: Call): string {
  if (service === 'kube') {
    const [, type, name, ...rest] = (path.split('?')[0] ?? '')
      .replace(/^\/(api|apis\/[^/]+)\/[^/]+(\/namespaces\/[^/]+(?=\/))?/, '')
      .split('/');
    return `${operation} ${[type, name && '*', ...rest]
      .filter(Boolean)
      .join('/')
      .replaceAll(/[^/]*\d[^/]*/g, '*')}`;
  }
  if (service !== 'dynamodb') return `${service} ${operation}`;
  const items = new Set([...body.matchAll(/":?sk":\{"S":"([a-z]*)/g)].map(([, sk = '']) => sk));
  return `${operation} ${[...items].toSorted().join('+')} ${(JSON.parse(body) as { ConditionExpression?: string }).ConditionExpression ?? ''}`.trim();
}

/** Before a read is the same as after it. */
const placesOf = (call: Call) =>
  (call.writes ? (['before', 'after'] as const) : (['after'] as const)).map((moment) => ({
    moment,
    place: `${moment} ${shapeOf(call)} in ${call.caller} (${call.phase})`,
  }));

export async function killAtEveryPlace(calls: Call[], replay: Replay): Promise<string> {
  const all = new Set(calls.flatMap(placesOf).map(({ place }) => place));
  const left = () => [...all].filter((place) => !killedAt.has(place));
  const own = left().length;
  let replays = 0;
  for (let fruitless = 0; left().length > 0 && fruitless < FRUITLESS_REPLAYS; replays += 1) {
    const struck: string[] = [];
    const at = (call: Call) => {
      const found = placesOf(call).find(({ place }) => all.has(place) && !killedAt.has(place));
      if (!found || struck.length >= KILLS_PER_REPLAY) return undefined;
      struck.push(found.place);
      killedAt.add(found.place);
      return found.moment;
    };
    fruitless = (await replay({ at }, () => struck.join('; '))) > 0 ? 0 : fruitless + 1;
  }
  expect(left(), 'places that no replay reached').toEqual([]);
  return `all ${all.size} places of its ${2 * calls.length} points; ${own} were new, and took ${replays} replays`;
}

/** One kill to a replay. Shards 1 to `count` together take every point. */
export async function killAtShard(
  calls: Call[],
  shard: { index: number; count: number },
  replay: Replay,
): Promise<string> {
  let [tried, landed] = [0, 0];
  for (let point = shard.index - 1; point < 2 * calls.length; point += shard.count) {
    const [index, moment] = [point >> 1, point % 2 ? 'after' : 'before'] as const;
    landed += await replay(onceAt(index, moment), () => `${moment} call ${index}`);
    tried += 1;
  }
  return `${landed} kills in ${tried} replays, of ${2 * calls.length} points`;
}
