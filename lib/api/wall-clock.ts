// A wall clock is what a zone's clocks show, as milliseconds in a calendar whose days all have 24 hours.
export const MINUTE_MS = 60_000;
export const DAY_MS = 86_400_000;

const formats = new Map<string, Intl.DateTimeFormat>();

export function wallClockOf(instant: number, timeZone: string): number {
  // Sweden writes dates as ISO 8601 does.
  const format =
    formats.get(timeZone) ?? new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'medium' });
  formats.set(timeZone, format);
  return Date.parse(`${format.format(instant).replace(' ', 'T')}Z`);
}

/** When the clocks first show this second; nothing if they jump over it. */
export function instantOf(wallClock: number, timeZone: string): number | undefined {
  return [wallClock - DAY_MS, wallClock + DAY_MS]
    .map((near) => wallClock - (wallClockOf(near, timeZone) - near))
    .find((instant) => wallClockOf(instant, timeZone) === wallClock);
}

/** For a time that the clocks jump over: the end of the jump or, if that is on another day, its start. */
export function nearestInstantOf(wallClock: number, timeZone: string): number {
  const day = Math.floor(wallClock / DAY_MS);
  const search = (step: number, isInRange: (tried: number) => boolean) => {
    for (let tried = wallClock; isInRange(tried); tried += step) {
      const instant = instantOf(tried, timeZone);
      if (instant !== undefined) return instant;
    }
    return undefined;
  };
  return (
    search(MINUTE_MS, (tried) => tried < (day + 1) * DAY_MS) ??
    search(-MINUTE_MS, (tried) => tried > (day - 1) * DAY_MS) ??
    wallClock
  );
}
