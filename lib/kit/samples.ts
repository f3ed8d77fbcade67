// A figure over time, such as a rate or a lag, which the console plots.
import type { Details } from './services.ts';

/** The name of the detail that holds them. */
export const SAMPLES = 'samples';

export interface Samples {
  /** Such as `Rate` or `Lag`. */
  title?: string;
  /** Such as `bytes/s` or `seconds`. */
  unit: string;
  points: [epochMs: number, value: number][];
}

const MAX_POINTS = 240;
const MIN_INTERVAL_MS = 10_000;

/** Once they are too many, the point whose neighbours are closest in time goes, so the rest spread evenly. */
export function thinned(points: Samples['points']): Samples['points'] {
  if (points.length <= MAX_POINTS) return points;
  const gaps = points.map((_, index) => (points[index + 1]?.[0] ?? Infinity) - (points[index - 1]?.[0] ?? -Infinity));
  return points.toSpliced(gaps.indexOf(Math.min(...gaps)), 1);
}

/** Adds the present value to the resource's plot, unless the last one is under ten seconds old. */
export async function recordSample(
  { details, now }: { details: Details; now: number },
  unit: string,
  value: number,
  title?: string,
): Promise<void> {
  const { points = [] } = (await details.get<Samples>(SAMPLES)) ?? {};
  if (!Number.isFinite(value) || now - (points.at(-1)?.[0] ?? -Infinity) < MIN_INTERVAL_MS) return;
  await details.put([[SAMPLES, { title, unit, points: thinned([...points, [now, value]]) } satisfies Samples]]);
}
