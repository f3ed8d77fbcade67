import { type Guard, guardOf } from './guard.ts';

const guard = guardOf('import');

// prettier-ignore
export const IMPORT_GUARDS: Guard[] = [
  guard(5, "the intent's condition on the spec", 'engine/status-writer.ts',
    ["sameSpec ? ' AND #specRev = :specRev' : ''", "''"], ['submission', 'just before the intent is stored']),
  guard(5, "the intent of Lightning's task", 'steps/submit.ts',
    ["await context.save(underWay(intent, 'Submitting', 'sending Lightning its task'));", ''], ['submission', 'dies having sent the task']),
  guard(5, 'the time for a lost request to arrive', 'steps/submit.ts',
    ['SETTLE_SECONDS = 20', 'SETTLE_SECONDS = 0'], ['submission', 'ten seconds late']),
  guard(5, 'the refusal of a retry', 'retry.ts',
    ['if (needsConfirmation(status) && !isConfirmed(spec, status, confirm))', 'if (false)'], ['twice', 'a resume by SQL']),
  guard(5, 'the look for a promised checkpoint', 'steps/delete-lightning-resources.ts',
    ['if (needsConfirmation(status) && !isConfirmed(spec, status, metadata.confirmed))', 'if (false)'], ['failures', 'whose checkpoint has gone']),
  guard(5, 'the hold on half-filled tables', 'steps/neighbours.ts',
    ['if (claims.others.length === 0) return', 'return'], ['twice', 'a second import is held']),
  guard(5, 'the notice to another import', 'steps/neighbours.ts',
    ["if (submission) await claims.tell(written, 'written');", ''], ['twice', 'a checkpoint is void']),
  { ...guard(10, "the redaction of Lightning's words", '',
    ['known ? text.replaceAll(known, HIDDEN) : text', 'text'], ['secrets', 'no secret is stored or logged']), file: 'kit/redact.ts' },
];
