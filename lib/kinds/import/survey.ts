// The precheck's tally: a listing goes in page by page, and only one entry for each table stays.
import { plural, truncate } from '../../api/values.ts';
import { compileFilter } from './filter.ts';
import { type Route, routerFor, tableKey, tableName } from './routing.ts';
import type { Spec } from './schema.ts';
import type { Precheck } from './status.ts';
import { firstVersionWith, supports } from './version.ts';

/** A table, or with `database` the definition of one. */
export interface Entry {
  key: string;
  bytes: number;
  database?: true;
  table?: true;
  view?: true;
}

export interface Refusal {
  reason: string;
  cause: string;
}

export const MAX_TABLES = 20_000;
const MAX_NAME_LENGTH = 64;
const MAX_IGNORED = 20;
/** Typical of compressed text, and of Parquet. */
const EXPANSION = 4;
const DATA_LIKE = /\.(csv|tsv|sql|parquet|json|txt)(\.\w+)?$/i;
const NO_DATA = /-schema-(trigger|post)\.sql|\.bak$/i;

const looksLikeData = (path: string) => DATA_LIKE.test(path) && !NO_DATA.test(path);
const misnamed = (path: string, problem: string) => ({
  reason: 'InvalidSourceFile',
  cause: `${truncate(path, 200)} ${problem}`,
});

export class Survey {
  readonly totals: Precheck;
  readonly #entries: Map<string, Entry>;
  readonly #version: string;
  readonly #route: (path: string) => Route;
  readonly #passes: ReturnType<typeof compileFilter>;

  constructor(spec: Pick<Spec, 'filter' | 'caseSensitive'>, version: string, sofar?: Precheck, entries: Entry[] = []) {
    const counts = { tables: 0, files: 0, bytes: 0, expandedBytes: 0, filteredFiles: 0 };
    this.totals = structuredClone(sofar) ?? { ...counts, ignoredCount: 0, ignoredDataCount: 0, ignored: [] };
    this.#entries = new Map(entries.map((entry) => [entry.key, entry]));
    this.#version = version;
    this.#route = routerFor(version);
    this.#passes = compileFilter(spec.filter, spec.caseSensitive);
  }

  get entries(): Entry[] {
    return [...this.#entries.values()];
  }

  /** Returns why this file would fail the whole import, if it would. */
  add(path: string, bytes: number): Refusal | undefined {
    // Consoles make an empty object for each folder.
    if (path === '' || path.endsWith('/')) return undefined;
    const route = this.#route(path);
    if (route.kind === 'ignored') return this.#ignore(path);
    if (route.kind === 'error') return misnamed(path, `${route.problem}; rename or remove it`);

    const { kind, db, table, compression } = route;
    const key = tableKey(db, table);
    const known = this.#entries.get(key);
    if (!known && !this.#passes(db, table)) {
      this.totals.filteredFiles += 1;
      return undefined;
    }
    if (table === '' || [db, table ?? ''].some((name) => name.length > MAX_NAME_LENGTH))
      return misnamed(path, `names a database or table that is empty or over ${MAX_NAME_LENGTH} characters`);
    const entry = known ?? { key, bytes: 0 };
    this.#entries.set(key, entry);
    if (!known && kind !== 'database') this.totals.tables += 1;
    if (this.#entries.size > MAX_TABLES)
      return { reason: 'TooManyTables', cause: `there are over ${MAX_TABLES} tables; split them up with spec.filter` };

    if (kind === 'database' || kind === 'table' || kind === 'view') {
      if (entry[kind]) return misnamed(path, `defines ${tableName(key)} a second time; the prefix may hold two dumps`);
      entry[kind] = true;
    } else {
      entry.bytes += bytes;
      this.totals.files += 1;
      this.totals.bytes += bytes;
      this.totals.expandedBytes += compression || kind === 'parquet' ? EXPANSION * bytes : bytes;
    }
    return undefined;
  }

  /** Once everything is added: why this source cannot be imported, if it cannot. */
  verdict(location: string): Refusal | undefined {
    const { tables, files, filteredFiles, ignoredCount, ignoredDataCount, ignored } = this.totals;
    const view = this.entries.find((entry) => entry.view && !entry.table);
    if (view) return misnamed(`the view ${tableName(view.key)}`, 'has no <db>.<view>-schema.sql beside it');
    // Definitions alone make empty tables, which may be meant, but not when the data is lying next to them.
    if (files > 0 || (tables > 0 && ignoredDataCount === 0)) return undefined;
    if (this.#entries.size + filteredFiles + ignoredCount === 0)
      return { reason: 'SourceEmpty', cause: `${location} holds no files; the prefix must be a folder of the dump` };

    const [first] = ignored;
    const others = ignoredCount > 1 ? ` (${plural(ignoredCount, 'file')} are ignored)` : '';
    const causes = [
      ...(filteredFiles > 0 ? [`the filter excludes ${plural(filteredFiles, 'file')}`] : []),
      ...(first ? [`${first} is ignored: ${this.#adviceFor(first)}${others}`] : []),
    ];
    const cause = causes.join('; ') || 'it defines databases, but no table';
    return { reason: 'NothingToImport', cause: `nothing in ${location} would be imported: ${cause}` };
  }

  #ignore(path: string): undefined {
    const { totals } = this;
    const isData = looksLikeData(path);
    totals.ignored.splice(isData ? totals.ignoredDataCount : totals.ignored.length, 0, truncate(path, 200));
    totals.ignored.splice(MAX_IGNORED);
    totals.ignoredCount += 1;
    if (isData) totals.ignoredDataCount += 1;
  }

  #adviceFor(path: string): string {
    const [, format = 'csv', compression = ''] = /\.(sql|csv|parquet)(\.(?:gz|gzip|zstd?|snappy))?$/i.exec(path) ?? [];
    return compression && !supports(this.#version, 'compressedFiles')
      ? `compressed files need Lightning ${firstVersionWith('compressedFiles')} or later`
      : `name it <db>.<table>.${format.toLowerCase()}${compression}`;
  }
}
