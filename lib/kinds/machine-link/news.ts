// Which findings have yet to be told as transitions. Pure.
import { hashOf } from '../../kit/index.ts';
import type { Finding, Status } from './schema.ts';

/** As many as fit one write. */
const PER_SCAN = 40;
/** As many as fit the resource's item. */
const MAX_REMEMBERED = 4000;

const idOf = ({ type, instanceId, name, collectable }: Finding) => hashOf([type, instanceId ?? name, collectable], 8);

/** A finding that goes and comes back is new again. What an earlier release has shown is not. */
export function newsOf(findings: Finding[], before: Partial<Status>) {
  const known = new Set(before.told ?? before.findings?.map(idOf));
  const told = findings.map(idOf).filter((id) => known.has(id));
  const untold = findings.filter((finding) => !known.has(idOf(finding))).slice(0, MAX_REMEMBERED - told.length);
  const news = untold.slice(0, PER_SCAN);
  return { news, told: [...told, ...news.map(idOf)].toSorted(), hasMore: untold.length > news.length };
}

export const findingText = ({ instanceId, name, pool, collectable }: Finding): string =>
  `${instanceId ?? name}${pool ? ` of pool ${pool}` : ''}${collectable ? ', which Karpenter will terminate' : ''}`;
