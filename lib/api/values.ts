export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const truncate = (text: string, length: number): string =>
  text.length <= length ? text : `${text.slice(0, length - 1).toWellFormed()}…`;

export const jsonBytes = (value: unknown): number => Buffer.byteLength(JSON.stringify(value) ?? '');

/** Times in code are epoch milliseconds; stored and published ones are RFC 3339. */
export const timestamp = (time: number): string => new Date(time).toISOString();

export const secondsSince = (time: string, now: number): number => (now - Date.parse(time)) / 1000;

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export function chunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));
}

/** Each chunk takes at most so many bytes as JSON, unless it has only one item. */
export function chunksUpTo<T>(items: readonly T[], bytes: number): T[][] {
  const all: T[][] = [];
  let room = 0;
  for (const item of items) {
    const size = jsonBytes(item) + 1;
    if (size > room) {
      all.push([]);
      room = bytes;
    }
    all.at(-1)?.push(item);
    room -= size;
  }
  return all;
}

/** `Map.groupBy`, for code that the SDK or osls loads on Node.js 20. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
