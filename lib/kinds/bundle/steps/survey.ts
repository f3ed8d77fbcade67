// What a Bundle wants and what it has. The step and the preview share it, and it writes nothing.
import pMap from 'p-map';
import { type Live, type ObjectType, OWNER_ANNOTATION } from '../../../kit/index.ts';
import { identityOf } from '../contents.ts';
import { inventoryOf, nameHash } from '../inventory.ts';
import { keptOf } from '../retention.ts';
import type { Place } from '../schema.ts';
import { Discovery, type Wanted, withTypes } from './discovery.ts';
import { type Here, loadObjects } from './load.ts';

export interface Found {
  type: ObjectType;
  live: Live;
}

export interface Survey {
  wanted: Wanted[];
  /** The Bundle's objects, by their identity. */
  found: Map<string, Found>;
  /** Of those that have left the list. */
  kept: Found[];
  doomed: Found[];
  inventory: Place[];
}

async function observe({ objects, kube }: Here, type: ObjectType, { namespace }: Place): Promise<Live[]> {
  const lives = await objects.observe(type, namespace);
  // `observe` takes a 404 for an empty list, but this type was served a moment ago.
  if (lives.length === 0) await kube.list(type, { namespace, labelSelector: objects.selector });
  return lives;
}

export async function survey(here: Here): Promise<Survey> {
  const { resource, objects, kube } = here;
  const discovery = new Discovery(kube);
  // A deletion needs neither the source nor the Cluster's leave.
  const listed = resource.metadata.deletionTimestamp ? [] : await loadObjects(here);
  const wanted = await withTypes(discovery, listed);
  const known = inventoryOf(listed, resource.status.inventory);

  const identities = new Set(listed.map(identityOf));
  // A controller may make an object again under a name that has left the list, and copy our label to it.
  const isRemade = (live: Live) =>
    !identities.has(identityOf(live)) &&
    live.metadata.ownerReferences?.some(({ controller }) => controller) &&
    !live.metadata.annotations?.[OWNER_ANNOTATION];
  const found = new Map<string, Found>();
  const unserved: Place[] = [];
  const look = async (place: Place) => {
    const type = await discovery.inAnyVersion(place);
    if (!type) return void unserved.push(place);
    for (const live of await observe(here, type, place)) {
      if (place.names.includes(nameHash(live)) && !isRemade(live)) found.set(identityOf(live), { type, live });
      else objects.keep(type, live.metadata);
    }
  };
  await pMap(known, look, { concurrency: 4 });

  // Drift shows only in the version that was written.
  const inOtherVersion = wanted.filter(
    ({ object, isServed }) =>
      isServed && (found.get(identityOf(object))?.type ?? object).apiVersion !== object.apiVersion,
  );
  const lookAgain = async ({ type, object }: Wanted) => {
    for (const live of await objects.observeNamed(type, [object.metadata])) found.set(identityOf(live), { type, live });
  };
  await pMap(inOtherVersion, lookAgain, { concurrency: 8 });

  const surplus = [...found]
    .filter(([identity]) => !identities.has(identity))
    .toSorted(([a], [b]) => (a < b ? -1 : 1))
    .map(([, each]) => each);
  const lives = surplus.map(({ live }) => live);
  const staying = new Set(keptOf(lives, listed));
  return {
    wanted,
    found,
    kept: surplus.filter(({ live }) => staying.has(live)),
    doomed: surplus.filter(({ live }) => !staying.has(live)),
    // A type that is not served may come back, and its objects with it.
    inventory: inventoryOf([...listed, ...lives], unserved),
  };
}
