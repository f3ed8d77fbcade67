import pMap from 'p-map';
import {
  defineStep,
  type Health,
  isTrue,
  plural,
  ready,
  reconciling,
  stalled,
  type StepContext,
  truncate,
} from '../../../kit/index.ts';
import { nameOf } from '../contents.ts';
import { bundle } from '../definition.ts';
import { inventoryOf } from '../inventory.ts';
import { endsOf, isRunning } from '../jobs.ts';
import type { Status } from '../schema.ts';
import { tierOf } from '../types.ts';
import { applyAll, type Result } from './apply.ts';
import { isSetAside, setAside } from './keeping.ts';
import { type Found, type Survey, survey } from './survey.ts';

type Context = StepContext<typeof bundle>;

const POLL_SECONDS = 5;
const JOB_POLL_SECONDS = 30;
const STALLED_POLL_SECONDS = 60;
const SHOWN = { unready: 10, kept: 30, characters: 300 };
const SIDE_BY_SIDE = { concurrency: 8 };

const namesOf = (all: Found[]) => all.map(({ live }) => nameOf(live));
const listed = (names: string[]) =>
  names.slice(0, 5).join(', ') + (names.length > 5 ? ` and ${names.length - 5} more` : '');

async function keep(context: Context, kept: Found[]): Promise<void> {
  if (kept.length === 0) return;
  const message = `left in the cluster: ${listed(namesOf(kept))}`;
  await context.announce('Kept', message);
  await pMap(kept, (each) => setAside(context, each), SIDE_BY_SIDE);
  context.record('Kept', message);
}

/** One tier at a time, so that an operator outlives the objects that it must clean up after. */
async function prune({ objects }: Context, doomed: Found[]): Promise<string> {
  const highest = Math.max(...doomed.map(({ type }) => tierOf(type)));
  const due = doomed.filter(({ type }) => tierOf(type) === highest);
  await pMap(due, ({ type, live }) => objects.delete(type, live), SIDE_BY_SIDE);
  return `removing ${listed(namesOf(due))}`;
}

function statusOf({ resource }: Context, { inventory, kept }: Survey, results: Result[]): Partial<Status> {
  const troubles = results
    .flatMap(({ object, trouble }) => (trouble ? { object: nameOf(object), ...trouble } : []))
    .toSorted((a, b) => Number(b.hasFailed) - Number(a.hasFailed));
  return {
    objects: results.length,
    ready: results.length - troubles.length,
    unready: troubles
      .slice(0, SHOWN.unready)
      .map(({ object, message }) => ({ object, message: truncate(message, SHOWN.characters) })),
    kept: namesOf(kept).slice(0, SHOWN.kept),
    inventory,
    ...endsOf(resource, results),
  };
}

function healthOf(
  results: Result[],
  { unready: [first] = [], objects = 0, ready: count = 0 }: Partial<Status>,
): Health {
  if (!first) return ready('Ready', `${plural(objects, 'object')} ready`);
  const message = `${count} of ${objects} ready; ${first.object}: ${first.message}`;
  return results.some(({ trouble }) => trouble?.hasFailed)
    ? stalled('ObjectFailed', message)
    : reconciling('Progressing', message);
}

const PHASES = { ready: 'Ready', reconciling: 'Progressing', stalled: 'Degraded' };

export const syncBundle = defineStep(bundle, 'sync-bundle', async (context) => {
  const { metadata, status: stored } = context.resource;
  // A wait that has become a stall may last for days, and each look reads every object.
  const isStuck = isTrue(stored, 'Stalled') && stored.observedGeneration === metadata.generation;
  const poll = isStuck ? STALLED_POLL_SECONDS : POLL_SECONDS;
  const seen = await survey(context);
  const { kept, doomed, wanted } = seen;

  if (metadata.deletionTimestamp) {
    if (doomed.length + kept.length === 0) return { forget: true };
    if (doomed.length === 0) await keep(context, kept);
    const health = reconciling('Deleting', doomed.length > 0 ? await prune(context, doomed) : 'letting go of the rest');
    const isWaiting = doomed.some(({ live }) => live.metadata.deletionTimestamp);
    // The inventory stays whole, so that the engine looks in every place for what has lost its label.
    const status = { ...statusOf(context, seen, []), inventory: stored.inventory };
    return { phase: 'Deleting', health, status, next: isWaiting ? poll : 1 };
  }

  // First, or an object that the next spec drops would never be found again.
  const size = (inventory = stored.inventory ?? []) => inventory.flatMap(({ names }) => names).length;
  const objects = wanted.map(({ object }) => object);
  if (size(inventoryOf(objects, stored.inventory)) > size()) {
    const health = reconciling('Progressing', `applying ${plural(objects.length, 'object')}`);
    await context.save({ phase: 'Progressing', health, status: { ...stored, inventory: seen.inventory } });
  }

  const results = await applyAll(context, seen);
  const status = statusOf(context, seen, results);
  const health = healthOf(results, status);
  const report = { phase: PHASES[health.state], health, status };
  const errors = results.flatMap(({ error }) => (error === undefined ? [] : [error]));
  if (errors.length > 0) return { ...report, error: errors[0] };
  if (results.some(({ isPending }) => isPending)) return { ...report, next: poll };

  await keep(
    context,
    kept.filter(({ live }) => !isSetAside(context, live)),
  );
  if (doomed.length > 0) {
    const pruning = { phase: 'Progressing', health: reconciling('Pruning', await prune(context, doomed)) };
    return { ...report, ...(health.state === 'ready' && pruning), next: poll };
  }
  if (health.state === 'reconciling') return { ...report, next: poll };
  if (health.state === 'stalled') return { ...report, next: STALLED_POLL_SECONDS };
  return { ...report, next: results.some(({ live }) => live && isRunning(live)) ? JOB_POLL_SECONDS : 'resync' };
});
