// Lists with a row for each table, which may be too long for one item.
import { chunks } from '../../../api/values.ts';
import type { Details } from '../../../engine/details.ts';
import { DETAILS, type LedgerRow, rowsIn } from '../ledger.ts';

/** So many fit an item even if every character of every name needs escaping. */
const ROWS_PER_ITEM = 400;

export const readRows = async <Row>(details: Details, prefix: string): Promise<Row[]> =>
  rowsIn(await details.list(prefix), prefix);

export function writeRows(details: Details, prefix: string, rows: readonly unknown[]): Promise<void> {
  const pieces = chunks(rows, ROWS_PER_ITEM).map(
    (piece, index) => [prefix + String(index).padStart(3, '0'), piece] as const,
  );
  return details.replace(prefix, new Map(pieces));
}

/** A write that died half way may have left a row in two pieces. */
export async function readLedger(details: Details): Promise<LedgerRow[]> {
  const rows = await readRows<LedgerRow>(details, DETAILS.ledger);
  return [...new Map(rows.map((row) => [row.key, row])).values()];
}

export const writeLedger = (details: Details, ledger: LedgerRow[]): Promise<void> =>
  writeRows(details, DETAILS.ledger, ledger);
