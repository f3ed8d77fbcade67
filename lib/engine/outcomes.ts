import type { Outcome } from '../api/events.ts';
import { limits, retentionDays } from '../api/limits.ts';
import type { Problem } from '../api/problems.ts';
import { truncate } from '../api/values.ts';
import { expiryAfter, FORMAT, type ItemKey, itemKeys, type ValueItem } from '../store/items.ts';
import { table } from './backend.ts';
import { count, logger } from './telemetry.ts';

/** What every outcome says about its command. */
export type Receipt = Omit<Outcome, 'result'>;

export const rejected = (receipt: Receipt, problems: Problem[]): Outcome => ({
  ...receipt,
  result: 'Rejected',
  problems: problems
    .slice(0, limits.problems)
    .map(({ path, message }) => ({ path: truncate(path, 300), message: truncate(message, limits.messageCharacters) })),
});

const itemOf = (key: ItemKey, content: unknown): ValueItem => ({
  ...key,
  format: FORMAT,
  value: JSON.stringify(content),
  ttl: expiryAfter(retentionDays.outcome),
});

export async function rememberUnchanged(key: string, outcome: Outcome): Promise<void> {
  await table().put(itemOf(itemKeys.unchanged(key), outcome));
}

export async function claimId(receipt: Receipt): Promise<void> {
  await table().put(itemOf(itemKeys.claim(receipt.id), receipt), { when: 'attribute_not_exists(#pk)' });
}

/** The first outcome of an id stands: false if this is not it. A quiet rejection raises no alarm. */
export async function storeOutcome({ answer, ...outcome }: Outcome, { isQuiet = false } = {}): Promise<boolean> {
  if (answer !== undefined) await table().put(itemOf(itemKeys.answer(outcome.sender, outcome.id), answer));
  const item = itemOf(itemKeys.outcome(outcome.id), outcome);
  if (!(await table().put(item, { when: 'attribute_not_exists(#pk)' }))) return false;
  const { id: commandId, result, resource, problems } = outcome;
  logger.info('command answered', { commandId, result, resource, problems });
  if (result === 'Rejected' && !isQuiet) count('RejectedCommands');
  return true;
}
