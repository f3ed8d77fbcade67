import type { Live } from '../../../kit/index.ts';
import type { Context } from './observe.ts';
import { nameOf } from './ownership.ts';

/** Acts, and puts that into the history even if the step then dies. */
export async function audited<T>(context: Context, reason: string, message: string, act: () => Promise<T>): Promise<T> {
  await context.announce(reason, message);
  const result = await act();
  context.record(reason, message);
  return result;
}

/** `act` deletes `doomed`. Those that are terminating already are no news. */
export function auditedDeletion<T>(context: Context, doomed: { live: Live }[], act: () => Promise<T>): Promise<T> {
  const names = doomed.flatMap(({ live }) => (live.metadata.deletionTimestamp ? [] : nameOf(live)));
  return names.length > 0 ? audited(context, 'ObjectsDeleted', `deleted ${names.join(', ')}`, act) : act();
}
