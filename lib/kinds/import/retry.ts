// When a retry could load rows twice, and what the user must then confirm.
import { plural } from '../../kit/index.ts';
import { someOf } from './names.ts';
import type { Spec } from './schema.ts';
import type { Import, Status } from './status.ts';

export const [EMPTIED, UNIQUE_KEYS] = ['emptied', 'unique-keys'];

const backendOf = (spec: Spec, { checkpoint, plan, held, earlierBackend }: Status) =>
  held?.backend ?? spec.backend ?? plan?.backend ?? checkpoint?.backend ?? earlierBackend;

/** Whether any row of this Import may be in the database. */
export const hasWritten = ({ unfinished, checkpoint }: Status): boolean =>
  checkpoint?.resumable === true ||
  (unfinished !== undefined && (unfinished.toEmptyCount > 0 || unfinished.count < unfinished.of));

/** Only the local backend's checkpoint is exact: by SQL, the rows sent since the last one are sent again. */
export const needsConfirmation = ({ held, unfinished, checkpoint }: Status): boolean =>
  held !== undefined ||
  (Boolean(unfinished?.toEmptyCount) && !(checkpoint?.resumable && checkpoint.backend === 'local'));

/** The local backend takes only empty tables, whatever their keys. */
export const isConfirmed = (spec: Spec, status: Status, confirm: string | undefined): boolean =>
  confirm === EMPTIED || (confirm === UNIQUE_KEYS && backendOf(spec, status) !== 'local');

export function howToConfirm(spec: Spec, status: Status): string {
  const emptied = `remove the imported rows and retry with --confirm ${EMPTIED}`;
  if (backendOf(spec, status) === 'local') return emptied;
  const skipsRepeats = spec.onDuplicate === 'replace' || spec.onDuplicate === 'ignore';
  const first = skipsRepeats ? '' : 'set spec.onDuplicate to replace or ignore and ';
  return `${emptied}; or, if each has a unique key, ${first}retry with --confirm ${UNIQUE_KEYS}`;
}

export function retryAdvice(spec: Spec, status: Status): string | undefined {
  const { checkpoint, unfinished, held, changedBy } = status;
  if (held)
    return `${held.by} left ${someOf(held.tables, held.count)} half filled. Finish that import; or, for this one, ${howToConfirm(spec, status)}`;
  const left = `the ${plural(unfinished?.count ?? 0, 'unfinished table')}`;
  const plan = checkpoint?.resumable
    ? `A retry resumes from the checkpoint until ${checkpoint.keptUntil}`
    : `A retry imports only ${left}`;
  const change = changedBy ? `${changedBy.name} has changed its tables since. ` : '';
  if (unfinished && needsConfirmation(status))
    return `${change}${plan}, and could load rows twice into ${someOf(unfinished.toEmpty, unfinished.toEmptyCount)}: ${howToConfirm(spec, status)}`;
  if (checkpoint?.resumable) return `${plan}; leave the tables as they are`;
  return unfinished && plan;
}

export function refuseRetry({ spec, status }: Import, confirm: string | undefined): string | undefined {
  const { phase, held } = status;
  if (phase !== 'Failed' && phase !== 'Cancelled' && !held)
    return `only a Failed or Cancelled import can be retried, and this one is ${phase}`;
  if (spec.cancel) return 'set spec.cancel to false first';
  if (needsConfirmation(status) && !isConfirmed(spec, status, confirm)) return retryAdvice(spec, status);
  return confirm === undefined || confirm === EMPTIED || confirm === UNIQUE_KEYS
    ? undefined
    : `an import knows --confirm ${EMPTIED} and --confirm ${UNIQUE_KEYS}`;
}
