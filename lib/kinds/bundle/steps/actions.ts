import pMap from 'p-map';
import { type Change, defineActions, type Desired, type KubeObject } from '../../../kit/index.ts';
import { identityOf } from '../contents.ts';
import { bundle } from '../definition.ts';
import { jobToApply, planJob } from '../jobs.ts';
import { PRUNE_ANNOTATION } from '../retention.ts';
import { JOB, typeName } from '../types.ts';
import type { Wanted } from './discovery.ts';
import { isSetAside } from './keeping.ts';
import { survey } from './survey.ts';

const change = (action: Change['action'], { kind, metadata: { namespace, name } }: KubeObject, note: string) => ({
  action,
  kind,
  namespace,
  name,
  note,
});

export const actions = defineActions(bundle, {
  async desiredObjects(here) {
    const { wanted, found, kept } = await survey(here);
    for (const { type, live } of kept) here.objects.keep(type, live.metadata);
    for (const { type, object } of wanted) here.objects.keep(type, object.metadata);

    const preview = async ({ type, object, isServed }: Wanted): Promise<(Desired | Change)[]> => {
      const known = found.get(identityOf(object))?.live;
      if (!isServed) return [change(known ? 'change' : 'create', object, 'not checked: its type is not served yet')];
      const stranger = known ? undefined : await here.kube.get(type, object.metadata);
      if (stranger && isSetAside(here, stranger)) return [change('change', object, 'it was kept, and is taken back')];
      if (typeName(object) !== JOB) return [{ type, object }];
      const plan = planJob(here.resource, object, known);
      if (plan === 'replace') return [change('change', object, 'it is replaced, and runs again')];
      return plan === 'apply' ? [{ type, object: jobToApply(here.resource, object) }] : [];
    };
    const why = `it is deleted only with the annotation ${PRUNE_ANNOTATION}: "true", and if nothing in it stays`;
    const isNews = ({ live }: (typeof kept)[number]) =>
      here.resource.metadata.deletionTimestamp !== undefined || !isSetAside(here, live);
    return [
      ...(await pMap(wanted, preview, { concurrency: 8 })).flat(),
      ...kept.filter(isNews).map(({ live }) => change('keep', live, why)),
    ];
  },
});
