// Lists with a row for each table, which may be too long for one item.
import { chunks, type Details, jsonBytes } from '../../../kit/index.ts';
import { DETAILS, type LedgerRow, rowsIn } from '../ledger.ts';
import type { Selection } from '../selection.ts';

const ROWS_PER_ITEM = 400;
const BYTES_PER_ITEM = 300_000;

/** Cut by count where that will do, so that a change to one row changes one piece. */
export function piecesOf<Row>(rows: readonly Row[], size = ROWS_PER_ITEM): Row[][] {
  return chunks(rows, size).flatMap((piece) =>
    size > 1 && jsonBytes(piece) > BYTES_PER_ITEM ? piecesOf(piece, Math.ceil(size / 2)) : [piece],
  );
}

export const readRows = async <Row>(details: Details, prefix: string): Promise<Row[]> =>
  rowsIn(await details.list(prefix), prefix);

export function writeRows(details: Details, prefix: string, rows: readonly unknown[]): Promise<void> {
  const pieces = piecesOf(rows).map((piece, index) => [prefix + String(index).padStart(3, '0'), piece] as const);
  return details.replace(prefix, new Map(pieces));
}

/** A write that died half way may have left a row in two pieces. */
export async function readLedger(details: Details): Promise<LedgerRow[]> {
  const rows = await readRows<LedgerRow>(details, DETAILS.ledger);
  return [...new Map(rows.map((row) => [row.key, row])).values()];
}

export const writeLedger = (details: Details, ledger: LedgerRow[]): Promise<void> =>
  writeRows(details, DETAILS.ledger, ledger);

/** The first row says how many follow. */
export const writeSelection = (details: Details, { filter, files, isComplete }: Selection): Promise<void> =>
  writeRows(details, DETAILS.selection, [{ rules: filter.length + files.length, isComplete }, ...filter, ...files]);

/** Nothing if any of it has expired. */
export async function readSelection(details: Details): Promise<Selection | undefined> {
  const [head, ...rows] = await readRows<unknown>(details, DETAILS.selection);
  const { rules, isComplete } = (head ?? {}) as { rules?: number; isComplete?: boolean };
  if (rules !== rows.length) return undefined;
  const files = rows.filter((row) => typeof row !== 'string') as Selection['files'];
  return { filter: rows.filter((row) => typeof row === 'string'), files, isComplete };
}
