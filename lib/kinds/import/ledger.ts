// What is known of each table over all attempts. A retry is planned from it, so it errs towards "unfinished".
import { tableName } from './routing.ts';
import type { Status } from './status.ts';

export interface LedgerRow {
  key: string;
  bytes: number;
  /** `partial` may hold imported rows; `done` is imported and, with the local backend, has passed its checksum. */
  state: 'pending' | 'partial' | 'done';
}

/** The names of an Import's details. Lists are stored in pieces below theirs. */
export const DETAILS = { ledger: 'tables/', evidence: 'evidence', listing: (round: number) => `listing/${round % 2}/` };

/** Of the last attempt, redacted. */
export interface Evidence {
  error: string;
  pod?: string;
  log?: string;
}

const MAX_LISTED = 50;

export const rowsIn = <Row>(details: ReadonlyMap<string, unknown>, prefix: string): Row[] =>
  [...details].filter(([name]) => name.startsWith(prefix)).flatMap(([, rows]) => rows as Row[]);

/** The tables now in the source, with what earlier attempts did to them. */
export function reopened(earlier: LedgerRow[], tables: { key: string; bytes: number }[]): LedgerRow[] {
  const rows = new Map(earlier.filter(({ state }) => state === 'done').map((row) => [row.key, row]));
  const states = new Map(earlier.map(({ key, state }) => [key, state]));
  for (const { key, bytes } of tables)
    if (!rows.has(key)) rows.set(key, { key, bytes, state: states.get(key) ?? 'pending' });
  return [...rows.values()].toSorted((a, b) => (a.key < b.key ? -1 : 1));
}

/** After a sudden end, any table may have been started since the last look. */
export const allTouched = (ledger: LedgerRow[]): LedgerRow[] =>
  ledger.map((row) => (row.state === 'pending' ? { ...row, state: 'partial' } : row));

export function unfinishedIn(ledger: LedgerRow[]): NonNullable<Status['unfinished']> {
  const toEmpty = ledger.filter(({ state }) => state === 'partial');
  return {
    of: ledger.length,
    count: ledger.filter(({ state }) => state !== 'done').length,
    toEmptyCount: toEmpty.length,
    toEmpty: toEmpty.slice(0, MAX_LISTED).map(({ key }) => tableName(key)),
  };
}

/** Leaves out the finished tables, by whichever list is shorter. */
export function narrowedFilter(filter: string[], ledger: LedgerRow[]): string[] {
  const { done = [], rest = [] } = Object.groupBy(ledger, ({ state }) => (state === 'done' ? 'done' : 'rest'));
  return done.length < rest.length || done.length === 0
    ? [...filter, ...done.map(({ key }) => `!${key}`)]
    : rest.map(({ key }) => key);
}
