// Whether a dump that may be late is all there. Pure.
import { hashOf } from '../../kit/index.ts';
import type { Precheck } from './status.ts';
import type { Refusal } from './survey.ts';

const MAX_QUIET_SECONDS = 60;
/** What a dump looks like before it is begun, and while it is written. */
const UNFINISHED = new Set(['SourceNotFound', 'SourceEmpty', 'NothingToImport', 'DumpUnfinished']);

/** How long a listing must stay the same before it is believed. */
export const quietSecondsOf = (waitSeconds: number): number => Math.min(MAX_QUIET_SECONDS, Math.ceil(waitSeconds / 10));

export const listingHash = ({ region: _region, ...precheck }: Partial<Precheck>): string => hashOf(precheck, 8);

/** Why the listing cannot be of a whole dump, if it cannot. */
export function whyUnfinished(refusal: Refusal | undefined, precheck: Precheck | undefined): Refusal | undefined {
  if (refusal && UNFINISHED.has(refusal.reason)) return refusal;
  const folder = precheck?.withoutMetadata;
  return folder === undefined
    ? undefined
    : { reason: 'DumpUnfinished', cause: `there is no ${folder}metadata, which Dumpling writes last` };
}
