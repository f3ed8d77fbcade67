// Draws up the roster from every Cluster. It is the fallback for lost news, and how new and relabelled clusters are found.
import { DAY_MS, hashOf, matchesSelector, MINUTE_MS, type Surroundings } from '../../../kit/index.ts';
import type { rollout } from '../definition.ts';
import { NOTHING, releaseOf } from '../release.ts';
import type { Member } from '../roster.ts';
import type { Spec } from '../schema.ts';
import { KEPT_DAYS, releaseName, type Sites } from './sites.ts';

export const LEDGER = 'ledger';

/** It changes with every survey, and so is not in the status. */
export interface Ledger {
  surveyedAt: number;
  /** When every resource was last read, and every detail last written. */
  readAt: number;
  renewedAt: number;
  releases: string[];
}

const READ_ALL_MS = 60 * MINUTE_MS;
const RENEW_MS = 90 * DAY_MS;

export const stageOf = ({ stages }: Spec, labels: Record<string, string>): string | undefined =>
  stages.find(({ clusterSelector }) => matchesSelector(clusterSelector, labels))?.name;

export function membersOf(spec: Spec, names: string[], sites: Sites): Member[] {
  return names.flatMap((cluster) => {
    const [facts, site] = [sites.clusterOf(cluster), sites.siteOf(cluster)];
    if (facts?.state === 'gone') return [];
    // A Cluster that cannot be read has not been deselected.
    const stage = facts?.state === 'registered' ? stageOf(spec, facts.labels) : site?.stage;
    if (stage === undefined && !site?.children.length) return [];
    return { cluster, stage, mark: sites.mark({ cluster, stage }) };
  });
}

/** Returns the clusters that need a look, and the ledger to store with the report. */
export async function survey(
  context: Surroundings<typeof rollout>,
  sites: Sites,
  before: Ledger | undefined,
): Promise<{ due: Member[]; ledger: Ledger }> {
  const { resource, now } = context;
  sites.members = membersOf(resource.spec, await sites.loadAll(), sites);
  const { readAt = now, renewedAt = now, releases = [] } = before ?? {};
  const [readsAll, renews] = [now - readAt >= READ_ALL_MS, now - renewedAt >= RENEW_MS];
  const due = sites.members.filter(({ cluster, stage, mark }) => {
    const [facts, site] = [sites.clusterOf(cluster), sites.siteOf(cluster)];
    if (mark === 'skipped') return true;
    if (!site || facts?.state !== 'registered') return false;
    const isSettled = mark === 'waiting' || (mark === 'ready' && facts.isReachable);
    return readsAll || !isSettled || site.stage !== stage || site.labels !== hashOf(facts.labels, 8);
  });
  if (renews) await sites.store(true);
  return {
    due,
    ledger: {
      surveyedAt: now,
      readAt: readsAll ? now : readAt,
      renewedAt: renews ? now : renewedAt,
      releases: await keepReleases(context, sites, releases, renews),
    },
  };
}

/** Stores the spec's release, and drops those that nothing runs or could go back to. */
async function keepReleases(
  { resource, details }: Surroundings<typeof rollout>,
  sites: Sites,
  stored: string[],
  renews: boolean,
): Promise<string[]> {
  const { release } = sites.course.run;
  // The stored status still counts, as this step may die before it stores its own.
  const needed = new Set([
    ...[sites.course, resource.status].flatMap(({ run, completed = {}, proven = [] }) => [
      run?.target,
      ...Object.values(completed),
      proven.at(-1)?.release,
    ]),
    ...sites.releasesInUse(),
  ]);
  const kept = stored.filter((id) => id !== release && needed.has(id));
  for (const name of renews ? kept.map(releaseName) : [])
    await details.put([[name, await details.get(name)]], KEPT_DAYS);
  if ((renews || resource.status.run?.release !== release) && sites.course.run.target !== NOTHING)
    await details.put([[releaseName(release), releaseOf(resource.spec)]], KEPT_DAYS);
  await details.delete(stored.filter((id) => id !== release && !needed.has(id)).map(releaseName));
  return [...kept, release];
}
