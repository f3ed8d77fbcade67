// Intake has no time for a thousand clusters, so the step puts every resource through its checks before it sends any.
import pMap from 'p-map';
import { chunks, formatProblem, type StepContext } from '../../../kit/index.ts';
import type { rollout } from '../definition.ts';
import { under } from '../release.ts';
import type { Member } from '../roster.ts';
import type { Run } from '../schema.ts';
import { workOf } from '../site.ts';
import { BATCH, CONCURRENCY, type Sites } from './sites.ts';

/** Goes on from where the last step stopped, while `hasTime`. */
export async function precheck(
  { children, kinds }: StepContext<typeof rollout>,
  sites: Sites,
  hasTime: () => boolean,
): Promise<Pick<Run, 'checked' | 'invalid'>> {
  const { target } = sites.course.run;
  let { checked } = sites.course.run;
  const faultIn = async (member: Member) => {
    const wanted = await sites.wanted(member, target);
    for (const [index, each] of (Array.isArray(wanted) ? wanted : []).entries()) {
      if (sites.siteOf(member.cluster)?.ran.includes(workOf(each, kinds) ?? '')) continue;
      const { problems } = await children.check(member.cluster, each.manifest);
      if (problems.length > 0)
        return `on cluster ${member.cluster}, ${under(`spec.resources[${index}]`, problems).map(formatProblem).join('; ')}`;
    }
    return undefined;
  };
  const left = sites.members.filter(
    ({ cluster, stage, mark }) => stage !== undefined && mark !== 'skipped' && cluster > String(checked),
  );
  for (const members of chunks(left, BATCH)) {
    if (!hasTime()) return { checked, invalid: undefined };
    await sites.load(members.map(({ cluster }) => cluster));
    const invalid = (await pMap(members, faultIn, { concurrency: CONCURRENCY })).find(Boolean);
    if (invalid) return { checked, invalid };
    checked = members.at(-1)?.cluster ?? checked;
  }
  return { checked: true, invalid: undefined };
}
