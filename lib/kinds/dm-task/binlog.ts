// Places in a binlog, and whether one lies at or past another.

type Interval = [first: bigint, last: bigint];
/** By MySQL's server UUID (and tag), or MariaDB's domain. Intervals are sorted, and none touches the next. */
export type GtidSet = Map<string, Interval[]>;

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** Nothing if the text is no GTID set. */
export function parseGtidSet(text: string): GtidSet | undefined {
  const set: GtidSet = new Map();
  const add = (origin: string, first: string, last: string) =>
    set.set(origin, merged([...(set.get(origin) ?? []), [BigInt(first), BigInt(last)]]));
  for (const member of text.toLowerCase().replaceAll(/\s/g, '').split(',').filter(Boolean)) {
    const [, domain, sequence = ''] = /^(\d+)-\d+-(\d+)$/.exec(member) ?? [];
    if (domain) {
      add(domain, '0', sequence);
      continue;
    }
    const [server = '', ...parts] = member.split(':');
    if (!UUID.test(server) || parts.length === 0) return undefined;
    let tag = '';
    for (const part of parts) {
      const [, first, last] = /^(\d+)(?:-(\d+))?$/.exec(part) ?? [];
      if (first) add(server + tag, first, last ?? first);
      else if (/^[a-z_]\w*$/.test(part)) tag = `:${part}`;
      else return undefined;
    }
  }
  return set;
}

function merged(intervals: Interval[]): Interval[] {
  const result: Interval[] = [];
  for (const [first, last] of intervals.toSorted(([a], [b]) => Number(a - b))) {
    const previous = result.at(-1);
    if (!previous || first > previous[1] + 1n) result.push([first, last]);
    else if (last > previous[1]) previous[1] = last;
  }
  return result;
}

const contains = (outer: GtidSet, inner: GtidSet) =>
  [...inner].every(([origin, intervals]) =>
    intervals.every(([first, last]) => outer.get(origin)?.some(([from, to]) => from <= first && last <= to)),
  );

export interface Place {
  /** `binlog.000042:1570` */
  position: string;
  gtid?: string;
}

/** DM writes `(binlog.000042, 1570)`, and `(, 4)` before it knows any. */
export function positionIn(text: string): string | undefined {
  const [, file, offset] = /^\(([^,]+), (\d+)\)$/.exec(text) ?? [];
  return file && `${file}:${offset}`;
}

function partsOf(position: string) {
  const [, index = '', offset = ''] = /\.(\d+):(\d+)$/.exec(position) ?? [];
  return { base: position.slice(0, -(index.length + offset.length + 2)), index: Number(index), offset: Number(offset) };
}

/** By GTID if the mark has a set, as files and offsets mean nothing after the source has failed over. */
export function hasReached(place: Place | undefined, mark: Place): boolean {
  if (!place) return false;
  if (mark.gtid) {
    const [has, wanted] = [parseGtidSet(place.gtid ?? ''), parseGtidSet(mark.gtid)];
    return has !== undefined && wanted !== undefined && contains(has, wanted);
  }
  const [at, goal] = [partsOf(place.position), partsOf(mark.position)];
  return goal.offset > 0 && at.base === goal.base && (at.index - goal.index || at.offset - goal.offset) >= 0;
}
