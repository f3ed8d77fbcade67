import { plural } from '../../kit/index.ts';

/** A table, or without `table` a database. */
export interface TableRef {
  db: string;
  table?: string;
}

const TABLES_NAMED = 5;

const quote = (name: string) => `\`${name.replaceAll('`', '``')}\``;

/** As Lightning's progress names a table. It is also a filter rule for exactly that table. */
export const tableKey = ({ db, table }: TableRef): string =>
  table === undefined ? quote(db) : `${quote(db)}.${quote(table)}`;

/** Without the quotes, where they add nothing. */
export const tableName = (key: string): string => key.replace(/^`([\w$]+)`\.`([\w$]+)`$/, '$1.$2');

/** The first few of `count` tables, for a message. */
export function someOf(names: string[], count = names.length): string {
  const more = count > TABLES_NAMED ? ` and ${plural(count - TABLES_NAMED, 'other')}` : '';
  return names.slice(0, TABLES_NAMED).join(', ') + more;
}
