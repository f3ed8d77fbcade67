import pMap from 'p-map';
import { type Applied, groupBy, type Live, messageOf, rethrowBug, Stall } from '../../../kit/index.ts';
import { type AnyObject, identityOf } from '../contents.ts';
import { failed, type Trouble, troubleOf, waiting } from '../health.ts';
import { jobToApply, planJob } from '../jobs.ts';
import { JOB, tierOf, TIERS, typeName } from '../types.ts';
import type { Wanted } from './discovery.ts';
import { isSetAside, takeBack } from './keeping.ts';
import type { Here } from './load.ts';
import type { Survey } from './survey.ts';

export interface Result {
  object: AnyObject;
  live?: Live;
  trouble?: Trouble;
  /** The cluster does not have it as it is listed, so what it replaces must stay. */
  isPending?: boolean;
  error?: unknown;
}

const pending = (object: AnyObject, why: string): Result => ({ object, trouble: waiting(why), isPending: true });

async function write(here: Here, { type, object }: Wanted, known: Live | undefined): Promise<Applied<object>> {
  if (known && isSetAside(here, known)) await takeBack(here, type, known);
  try {
    return await here.objects.apply(type, object);
  } catch (error) {
    const isTaken = error instanceof Stall && error.reason === 'Conflict';
    const live = isTaken ? await here.kube.get(type, object.metadata) : undefined;
    if (!live || !isSetAside(here, live)) throw error;
    await takeBack(here, type, live);
    return here.objects.apply(type, object);
  }
}

async function applyOne(here: Here, wanted: Wanted, known: Live | undefined): Promise<Result> {
  const { type, object } = wanted;
  const plan = typeName(object) === JOB ? planJob(here.resource, object, known) : undefined;
  if (plan === 'completed') return { object };
  if (plan === 'failed') return { object, trouble: failed('it has failed, and was deleted; a retry runs it again') };
  if (plan === 'replace' && known) {
    // Its pods go first, so that two runs never overlap.
    await here.objects.delete(type, known, { propagationPolicy: 'Foreground' });
    return pending(object, 'waiting for its earlier run to go');
  }
  const sent = plan ? jobToApply(here.resource, object) : object;
  const { action, live } = await write(here, { ...wanted, object: sent }, known);
  if (action === 'terminating') return { ...pending(object, 'waiting for the old one to go'), live: known };
  return { object, live, trouble: troubleOf(live, here.now) };
}

/** Tier by tier. One object's error holds back only the objects that are in it or of its type. */
export async function applyAll(here: Here, { wanted, found }: Survey): Promise<Result[]> {
  const results = new Map<AnyObject, Result>();
  const namespaces = new Map(
    wanted.flatMap(({ object }) => (typeName(object) === 'Namespace' ? [[object.metadata.name, object]] : [])),
  );
  const isAwaited = (needed: AnyObject | undefined) => needed && results.get(needed)?.trouble;
  const attempt = async (each: Wanted): Promise<Result> => {
    const { object, definedBy, isServed } = each;
    if (isAwaited(namespaces.get(object.metadata.namespace ?? ''))) return pending(object, 'waiting for its namespace');
    if (!isServed || isAwaited(definedBy)) return pending(object, 'waiting for its type to be served');
    return applyOne(here, each, found.get(identityOf(object))?.live).catch((error: unknown) => {
      rethrowBug(error);
      return { object, error, isPending: true, trouble: (error instanceof Stall ? failed : waiting)(messageOf(error)) };
    });
  };
  const tiers = [...groupBy(wanted, ({ object, definedBy }) => (definedBy ? TIERS.custom : tierOf(object)))];
  for (const [, tier] of tiers.toSorted(([a], [b]) => a - b))
    for (const result of await pMap(tier, attempt, { concurrency: 8 })) results.set(result.object, result);
  return [...results.values()];
}
