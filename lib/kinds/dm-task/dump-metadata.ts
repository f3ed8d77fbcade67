// The `metadata` file that Dumpling writes beside a dump.
import { parseGtidSet } from './binlog.ts';

export interface DumpPosition {
  binlogName: string;
  binlogPos: number;
  gtid?: string;
}

/** The same heading with a comment after it gives a later position, and SHOW SLAVE STATUS gives another server's. */
const HEADINGS = new Set(['SHOW MASTER STATUS:', 'SHOW BINARY LOG STATUS:']);

/** The position, or what the file lacks. */
export function positionOfDump(text: string): DumpPosition | string {
  const lines = text.split('\n').map((line) => line.trim());
  if (!lines.some((line) => line.startsWith('Finished dump at:')))
    return 'has no line "Finished dump at:", so Dumpling did not write it or did not finish';
  const start = lines.findIndex((line) => HEADINGS.has(line));
  const rest = start < 0 ? [] : lines.slice(start + 1);
  const block = rest.slice(
    0,
    rest.findIndex((line) => /^(SHOW |Finished dump at:|$)/.test(line)),
  );
  const valueOf = (label: string) =>
    block
      .find((line) => line.startsWith(label))
      ?.slice(label.length)
      .trim();
  const [binlogName, offset = ''] = [valueOf('Log:'), valueOf('Pos:')];
  if (!binlogName || !/^\d{1,10}$/.test(offset))
    return 'gives no binlog position. Dump again with binary logging on, as a user with REPLICATION CLIENT, and for MySQL 8.4 with a recent Dumpling';
  // A set of several servers goes on over lines.
  const gtid = block.join('').split('GTID:')[1] || undefined;
  if (gtid && !parseGtidSet(gtid)) return 'has a GTID line that is no GTID set';
  return { binlogName, binlogPos: Number(offset), ...(gtid && { gtid }) };
}
