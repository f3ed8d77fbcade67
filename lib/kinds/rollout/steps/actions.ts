// `diff`: what each cluster's resources would come to, with identical changes grouped.
import pMap from 'p-map';
import {
  canonicalJson,
  type Change,
  defineActions,
  formatProblem,
  groupBy,
  refOf,
  type Surroundings,
} from '../../../kit/index.ts';
import { rollout } from '../definition.ts';
import { NOTHING } from '../release.ts';
import type { Member } from '../roster.ts';
import { courseOf } from '../run.ts';
import { workOf } from '../site.ts';
import { CONCURRENCY, Sites } from './sites.ts';
import { membersOf } from './survey.ts';

type Here = Surroundings<typeof rollout>;

export const actions = defineActions(rollout, {
  async desiredObjects(here) {
    const sites = new Sites({ ...here, resumedAt: 0 }, courseOf(here.resource, here.now));
    const members = membersOf(here.resource.spec, await sites.loadAll(), sites);
    const changes = await pMap(
      members,
      async (member) => (await changesIn(here, sites, member)).map((change) => ({ change, cluster: member.cluster })),
      { concurrency: CONCURRENCY },
    );
    return [...groupBy(changes.flat(), ({ change }) => canonicalJson(change)).values()].flatMap((same) =>
      same.slice(0, 1).map(({ change }) => ({ ...change, clusters: same.map(({ cluster }) => cluster) })),
    );
  },
});

function subjectOf(key: string) {
  const { kind, namespace, name } = refOf(key);
  return { kind, namespace, name };
}

async function changesIn({ resource, children, kinds }: Here, sites: Sites, member: Member): Promise<Change[]> {
  const { cluster, stage, mark } = member;
  const { metadata, spec } = resource;
  const release = metadata.deletionTimestamp || stage === undefined ? NOTHING : sites.course.run.release;
  const wanted = mark === 'skipped' ? undefined : await sites.wanted(member, release);
  const { children: had = [], ran = [], unfit } = sites.siteOf(cluster) ?? {};
  if (!Array.isArray(wanted))
    return wanted
      ? [
          {
            action: 'conflict',
            kind: resource.kind,
            namespace: metadata.namespace,
            name: metadata.name,
            note: unfit?.message,
          },
        ]
      : [];

  const changes: Change[] = [];
  for (const each of wanted) {
    const isDone = had.some(({ key, hash, isDone: hasEnded }) => key === each.key && hash === each.hash && hasEnded);
    if (isDone || ran.includes(workOf(each, kinds) ?? '')) continue;
    const { problems, fields } = await children.check(cluster, each.manifest);
    const subject = subjectOf(each.key);
    if (problems.length > 0)
      changes.push({ action: 'conflict', ...subject, note: problems.map(formatProblem).join('; ') });
    else if (fields?.length !== 0) changes.push({ action: fields ? 'change' : 'create', ...subject, fields });
  }
  const isKept = stage === undefined && spec.onDeselect === 'Keep' && !metadata.deletionTimestamp;
  const surplus = had.filter(({ key }) => !wanted.some((each) => each.key === key));
  return [
    ...changes,
    ...surplus.map(({ key, work, isAdopted }): Change => {
      if (isKept) return { action: 'keep', ...subjectOf(key), note: 'no stage selects the cluster' };
      if (isAdopted && release !== NOTHING) return { action: 'keep', ...subjectOf(key), note: 'it was adopted' };
      return work && release !== NOTHING
        ? { action: 'keep', ...subjectOf(key), note: 'kept if it has begun to run' }
        : { action: 'delete', ...subjectOf(key) };
    }),
  ];
}
