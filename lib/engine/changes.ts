// Makes a transition of each accepted change, although several may come between two steps.
import type { Outcome } from '../api/events.ts';
import { retentionDays } from '../api/limits.ts';
import { truncate } from '../api/values.ts';
import { lastCommandOf } from '../store/decode.ts';
import { expiryAfter, FORMAT, isLive, itemKeys, type ResourceItem, type ValueItem } from '../store/items.ts';
import { table } from './backend.ts';
import type { TransitionDraft } from './status.ts';

const REASONS: Record<string, string> = {
  delete: 'DeletionAsked',
  retry: 'RetryAsked',
  pause: 'Paused',
  resume: 'Resumed',
  request: 'Requested',
  restore: 'Restored',
  rollback: 'RolledBack',
};

/** Before a command replaces the item's last one. */
export async function setLastChangeAside(item: ResourceItem | undefined): Promise<void> {
  if (!isLive(item)) return;
  const last = lastCommandOf(item);
  if (last?.uid !== item.uid || !last.generation || last.generation <= (item.announcedChange ?? 0)) return;
  const key = itemKeys.change(item.pk, item.uid, last.generation);
  const aside: ValueItem = {
    ...key,
    format: FORMAT,
    value: JSON.stringify(last),
    ttl: expiryAfter(retentionDays.history),
  };
  await table().put(aside);
}

/** The outcomes of the changes that have no transition yet, oldest first. */
export async function unannouncedChanges(item: ResourceItem, observedGeneration: number): Promise<Outcome[]> {
  const from = Math.max(item.announcedChange ?? 0, observedGeneration) + 1;
  if (from > item.generation) return [];
  const last = lastCommandOf(item);
  const isLastAtHand = last?.uid === item.uid && last.generation === item.generation;
  const generations = Array.from(
    { length: item.generation - from + (isLastAtHand ? 0 : 1) },
    (_, index) => from + index,
  );
  const aside = await table().getAll<ValueItem[]>(generations.map((each) => itemKeys.change(item.pk, item.uid, each)));
  return [
    ...aside.flatMap((each) => (each ? [JSON.parse(each.value) as Outcome] : [])),
    ...(isLastAtHand ? [last] : []),
  ];
}

export function changeDraft(
  { id, sender, action = '', request, generation, fields }: Outcome,
  phase: string,
): TransitionDraft {
  const what = fields ? `changed ${fields.join(', ')}` : `sent ${request ?? action}`;
  return {
    type: 'Action',
    from: phase,
    to: phase,
    reason: REASONS[action] ?? (generation === 1 ? 'Created' : 'Updated'),
    message: truncate(`${sender} ${what}`, 600),
    generation,
    command: { id, sender },
    ...(fields && { fields }),
  };
}
