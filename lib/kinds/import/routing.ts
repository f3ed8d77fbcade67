// What Lightning takes a file for, from its name alone.
import { percentDecoded } from './source.ts';
import { supports } from './version.ts';

export type Route =
  | { kind: 'ignored' }
  | { kind: 'error'; problem: string }
  | {
      kind: 'database' | 'table' | 'view' | 'sql' | 'csv' | 'parquet';
      db: string;
      table?: string;
      compression?: string;
    };

type Kind = Exclude<Route['kind'], 'error'> | 'data';

const COMPRESSIONS = new Set(['gz', 'gzip', 'zst', 'zstd', 'snappy']);
const DATABASE = String.raw`^(?:[^/]*/)*(?<db>[^/.]+)`;
const TABLE = String.raw`${DATABASE}\.(?<table>.*?)`;

const rulesFor = (suffix: string, extra: [Kind, string][]) =>
  (
    [
      ['ignored', String.raw`-schema-(?:trigger|post)\.sql${suffix}`],
      ...extra,
      ['database', String.raw`${DATABASE}-schema-create\.sql${suffix}`],
      ['table', String.raw`${TABLE}-schema\.sql${suffix}`],
      ['view', String.raw`${TABLE}-schema-view\.sql${suffix}`],
      ['data', String.raw`${TABLE}(?:\.\d+)?\.(?<format>sql|csv|parquet)${suffix}`],
    ] satisfies [Kind, string][]
  ).map(([kind, source]) => ({ kind, pattern: new RegExp(`${source}$`, 'i') }));

const PLAIN_RULES = rulesFor('', []);
const COMPRESSED_RULES = rulesFor(String.raw`(?:\.(?<compression>\w+))?`, [
  ['ignored', String.raw`\.(?:sql|csv|parquet)(?:\.\w+)?\.bak`],
  ['parquet', String.raw`${TABLE}\.\d+\.(?:snappy|gz|gzip|zst|zstd)\.parquet`],
]);

/** Paths are relative to the source's prefix. */
export function routerFor(version: string): (path: string) => Route {
  const isNew = supports(version, 'compressedFiles');
  const decode = (name: string) => (isNew ? (percentDecoded(name) ?? name) : name);
  return (path) => {
    for (const { kind, pattern } of isNew ? COMPRESSED_RULES : PLAIN_RULES) {
      const match = pattern.exec(path);
      if (!match) continue;
      if (kind === 'ignored') break;
      const { db = '', table, format = '', compression: suffix } = match.groups ?? {};
      const compression = suffix?.toLowerCase();
      const found = kind === 'data' ? (format.toLowerCase() as 'sql' | 'csv' | 'parquet') : kind;
      if (compression && !COMPRESSIONS.has(compression))
        return { kind: 'error', problem: `ends in .${suffix}, which is no compression that Lightning knows` };
      if (compression && found === 'parquet')
        return { kind: 'error', problem: 'is a compressed Parquet file, which Lightning cannot read' };
      return { kind: found, db: decode(db), table: table && decode(table), compression };
    }
    return { kind: 'ignored' };
  };
}

const quote = (name: string) => `\`${name.replaceAll('`', '``')}\``;

/** As Lightning's progress names a table. It is also a filter rule for exactly that table. */
export const tableKey = (db: string, table?: string): string =>
  table === undefined ? quote(db) : `${quote(db)}.${quote(table)}`;

/** Without the quotes, where they add nothing. */
export const tableName = (key: string): string => key.replace(/^`([\w$]+)`\.`([\w$]+)`$/, '$1.$2');
