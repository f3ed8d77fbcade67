// The precheck's account of every file. A listing goes in page by page, and only one entry for each table stays.
import { plural, truncate } from '../../kit/index.ts';
import * as doubts from './doubts.ts';
import { DATA_TYPES } from './file-rules.ts';
import { compileFilter } from './filter.ts';
import { SNAPSHOT_EXPORT } from './layouts.ts';
import type { ListedTable } from './ledger.ts';
import { tableKey, tableName, type TableRef } from './names.ts';
import { type Found, Reader } from './reader.ts';
import { compileRoutes } from './routes.ts';
import type { Spec } from './schema.ts';
import type { Account, Clues } from './status.ts';

/** A table or database, by its name in the dump. */
export interface Entry extends TableRef {
  bytes: number;
  files: number;
  /** Where `spec.routes` sends it. */
  target?: TableRef;
  /** The filter excludes it, but it may be a piece of a table that passes. */
  isOut?: true;
  isDefined?: true;
  isView?: true;
  /** Some of its files are compressed or Parquet. */
  isPacked?: true;
  /** One of its data files, if its name may be a misreading. */
  doubtful?: string;
  /** With routes: the rules by which its files were read, and for a definition the file. */
  readings?: { id: number; type: string; compression: string; spelled: [string, string]; path?: string }[];
}

export interface Refusal {
  reason: string;
  cause: string;
}

export const MAX_TABLES = 20_000;
const MAX_LISTED = 20;
const MAX_EXAMPLES = 5;
/** Typical of compressed text, and of Parquet. */
const EXPANSION = 4;

const shown = (path: string) => truncate(path, 200);
const folderOf = (path: string) => path.slice(0, path.lastIndexOf('/') + 1);
const include = <T>(list: T[], item: T) => list.includes(item) || list.push(item);

const blankAccount = (): Account => ({
  tables: 0,
  views: 0,
  files: 0,
  bytes: 0,
  expandedBytes: 0,
  definitionFiles: 0,
  filteredFiles: 0,
  filtered: [],
  excludedFiles: 0,
  excluded: [],
  ignoredCount: 0,
  ignoredDataCount: 0,
  ignored: [],
  problems: [],
  layouts: [],
  notImported: [],
});

export class Survey {
  readonly totals: Account;
  readonly clues: Clues;
  readonly reader: Reader;
  readonly #spec: Spec;
  readonly #version: string;
  readonly #entries: Map<string, Entry>;
  readonly #filter: ReturnType<typeof compileFilter>;
  readonly #route: ReturnType<typeof compileRoutes>;

  constructor(spec: Spec, version: string, earlier?: { sofar: Account; clues: Clues; entries: Entry[] }) {
    this.totals = structuredClone(earlier?.sofar) ?? blankAccount();
    this.clues = structuredClone(earlier?.clues) ?? { rules: [], bypassed: [] };
    this.reader = new Reader(spec.source, version);
    this.#spec = spec;
    this.#version = version;
    this.#entries = new Map(earlier?.entries.map((entry) => [tableKey(entry), entry]));
    this.#filter = compileFilter(spec.filter, spec.caseSensitive);
    this.#route = compileRoutes(spec);
  }

  get entries(): Entry[] {
    return [...this.#entries.values()];
  }

  /** What will be in the database, by Lightning's name for it. */
  get tables(): ListedTable[] {
    const wanted = this.entries.filter(({ table, isOut }) => table !== undefined && !isOut);
    return [...Map.groupBy(wanted, (entry) => tableKey(entry.target ?? entry))].map(([key, sources]) => ({
      key,
      bytes: sources.reduce((sum, { bytes }) => sum + bytes, 0),
      ...(sources.some(({ isView }) => isView) && { isView: true }),
      ...(!sources.some(({ isPacked }) => isPacked) && { isPlain: true }),
    }));
  }

  /** Files come in the order of their names. Returns why the listing cannot go on, if it cannot. */
  add(path: string, bytes: number): Refusal | undefined {
    // Consoles make an empty object for each folder.
    if (bytes === 0 && (path === '' || path.endsWith('/'))) return undefined;
    const found = this.#read(path);
    if (found?.type === 'ignore') this.#addIgnored(path, found);
    else if (doubts.isBeingWritten(path) && (found || bytes > 0))
      this.#refuse(path, 'DumpUnfinished', 'is still being written; wait for the dump, or name it in source.exclude');
    else if (found?.problem)
      this.#refuse(path, 'InvalidSourceFile', `${found.problem}; rename it, or name it in source.exclude`);
    else if (found && (found.link.origin === 'user' || !found.spelled[1].includes('/')))
      this.#addFound(path, bytes, found);
    else this.#addUnknown(path, bytes, found);
    return this.#entries.size > MAX_TABLES
      ? { reason: 'TooManyTables', cause: `there are over ${MAX_TABLES} tables; split them up with spec.filter` }
      : undefined;
  }

  /** Once everything is added: completes the account, and says why this source cannot be imported, if it cannot. */
  conclude(location: string): Refusal | undefined {
    const { totals, clues, tables } = this;
    totals.views = tables.filter(({ isView }) => isView).length;
    totals.tables = tables.length - totals.views;
    for (const entry of this.#entries.values()) this.#judge(entry);
    if (clues.unmarked && clues.marker)
      this.#blame(
        clues.unmarked,
        'DumpUnfinished',
        'has no _SUCCESS beside it, as other folders have; wait for the export',
      );

    const [first] = totals.problems;
    const nothing = `nothing in ${location} would be imported`;
    if (first) {
      const others = totals.problems.length > 1 ? ' (describe lists more such files)' : '';
      const cause = `${first.path} ${first.problem}${others}`;
      return totals.files === 0 && first.reason === 'UnknownFile'
        ? { reason: 'NothingToImport', cause: `${nothing}: ${cause}` }
        : { reason: first.reason, cause };
    }
    if (tables.length > 0) return undefined;
    const { definitionFiles, filteredFiles, excludedFiles, ignoredCount } = totals;
    if (definitionFiles + filteredFiles + excludedFiles + ignoredCount === 0)
      return { reason: 'SourceEmpty', cause: `${location} holds no files; the prefix must be a folder of the dump` };
    const causes = [
      ...(filteredFiles > 0 ? [`the filter excludes ${plural(filteredFiles, 'file')}`] : []),
      ...(excludedFiles > 0 ? [`source.exclude and source.files leave out ${plural(excludedFiles, 'file')}`] : []),
    ];
    return { reason: 'NothingToImport', cause: `${nothing}: ${causes.join('; ') || 'it has no file of any table'}` };
  }

  /** A table whose name only looks like a piece of another is taken at its word if the dump has defined it. */
  #read(path: string): Found | undefined {
    const found = this.reader.read(path);
    if (found?.link.origin !== 'layout' || found.link.layout?.name === SNAPSHOT_EXPORT) return found;
    const plain = this.reader.read(path, 'default');
    const isTaken = plain !== undefined && this.#entries.get(tableKey(plain))?.isDefined === true;
    const [chosen, other] = isTaken ? [this.clues.bypassed, this.clues.rules] : [this.clues.rules, this.clues.bypassed];
    include(chosen, found.link.id);
    if (other.includes(found.link.id))
      this.#blame(
        path,
        'MisreadName',
        'is named like files of another layout in this dump; tell them apart in source.files',
      );
    return isTaken ? plain : found;
  }

  #addIgnored(path: string, { link }: Found): void {
    const { totals, clues } = this;
    // Lightning needs the rule only if it might make something of the file.
    if (this.#spec.source.files || this.reader.read(path, 'default')) include(clues.rules, link.id);
    if (link.origin !== 'withoutRows') {
      totals.excludedFiles += 1;
      if (totals.excluded.length < MAX_EXAMPLES) totals.excluded.push(shown(path));
      return;
    }
    const folder = folderOf(path);
    const name = path.slice(folder.length);
    if (name === 'metadata') clues.metadata = folder;
    if (name === 'metadata' && totals.withoutMetadata === folder) totals.withoutMetadata = undefined;
    if (name === '_SUCCESS') clues.marker = folder;
    if (/^metadata\.(?:partial|header)/.test(name) && clues.metadata !== folder)
      return this.#refuse(
        path,
        'DumpUnfinished',
        'has no metadata beside it, so mydumper has not finished; wait, or dump again',
      );
    if (link.holds) include(totals.notImported, link.holds);
    this.#ignore(path);
  }

  #addUnknown(path: string, bytes: number, misread?: Found): void {
    const original = /\.bak$/i.test(path) ? path.slice(0, -'.bak'.length) : undefined;
    if (!misread && (bytes === 0 || (original !== undefined && original === this.clues.previous)))
      return this.#ignore(path);
    const apparent = doubts.apparentTable(path);
    const ruling = apparent && this.#filter(apparent);
    const isLeftOut = ruling?.passes === false && (apparent?.isSure === true || ruling.rank >= 0);
    if (isLeftOut && !(misread && this.#filter(misread).passes)) return this.#filterOut(path);
    this.#refuse(path, 'UnknownFile', doubts.unknownFileProblem(path, this.#version));
  }

  #addFound(path: string, bytes: number, found: Found): void {
    const { totals, clues } = this;
    const { type, compression, link, spelled } = found;
    const isData = DATA_TYPES.includes(type);
    const { previous = '' } = clues;
    const isCopy = isData && doubts.withoutEncoding(path) === doubts.withoutEncoding(previous);
    clues.previous = path;
    if (link.origin === 'layout' && link.layout) {
      include(clues.rules, link.id);
      include(totals.layouts, link.layout.name);
    }
    const entry = this.#entryFor(path, found);
    if (!entry) return;
    if (isData && this.#isDoubtful(found)) entry.doubtful ??= shown(path);
    const wasDefined = entry.isDefined;
    if (type === 'view-schema') entry.isView = true;
    else if (!isData) entry.isDefined = true;
    if (entry.isOut) return this.#filterOut(path);

    const problem = doubts.invalidFileProblem(found, bytes, this.#version);
    if (problem) return this.#refuse(path, 'InvalidSourceFile', problem);
    if (isCopy) {
      const copy = `lies beside ${shown(previous)}, which seems to hold the same rows; name one of them in source.exclude`;
      return this.#refuse(path, 'InvalidSourceFile', copy);
    }
    if (!isData && type !== 'view-schema' && wasDefined && !this.#spec.routes) {
      const twice = `defines ${tableName(tableKey(entry))} a second time; the prefix may hold two dumps`;
      return this.#refuse(path, 'InvalidSourceFile', twice);
    }
    if (entry.readings?.every(({ id }) => id !== link.id))
      entry.readings.push({ id: link.id, type, compression, spelled, ...(!isData && { path }) });
    if (!isData) {
      totals.definitionFiles += 1;
      return;
    }
    if (link.layout?.name === SNAPSHOT_EXPORT) this.#checkMarker(path);
    if (doubts.isDumplings(path) && clues.metadata !== folderOf(path)) totals.withoutMetadata ??= folderOf(path);
    const isPacked = compression !== '' || type === 'parquet';
    if (isPacked) entry.isPacked = true;
    entry.files += 1;
    entry.bytes += bytes;
    totals.files += 1;
    totals.bytes += bytes;
    totals.expandedBytes += isPacked ? EXPANSION * bytes : bytes;
  }

  /** Nothing if the file is accounted for without one. */
  #entryFor(path: string, { db, table, link }: Found): Entry | void {
    const ref = { db, table };
    const known = this.#entries.get(tableKey(ref));
    if (known) return known;
    const entry: Entry = { ...ref, bytes: 0, files: 0 };
    const { passes, rank, isNamed } = this.#filter(ref);
    const isMeant = passes ? isNamed : rank >= 0;
    if (link.layout?.name === SNAPSHOT_EXPORT && !isMeant && !doubts.isPieceOf(table ?? '', path))
      return this.#refuse(path, 'UnknownFile', doubts.unknownFileProblem(path, this.#version));
    if (passes && this.#spec.routes) {
      const target = this.#route(ref);
      if ('problem' in target) return this.#refuse(path, 'AmbiguousRoute', target.problem);
      Object.assign(entry, { readings: [] }, tableKey(target) !== tableKey(ref) && { target });
    }
    if (!passes) {
      // Unless a rule singles it out, the filter was not written with this name in mind.
      const whole = doubts.wholeOf(ref);
      const ofWhole = whole && this.#filter(whole);
      const isOverlooked = (ofWhole?.passes && ofWhole.rank > rank) || (rank < 0 && doubts.isNoTableName(table ?? ''));
      if (!isOverlooked || link.origin === 'user') return this.#filterOut(path);
      entry.isOut = true;
    }
    this.#entries.set(tableKey(ref), entry);
    return entry;
  }

  /** A name that the user's own rule gives, or that the filter spells out, is meant. */
  #isDoubtful({ db, table = '', link, spelled }: Found): boolean {
    if (link.origin === 'user') return false;
    const isOdd =
      doubts.isNoTableName(table) || /^mydumper_\d+$/.test(table) || doubts.wholeOf({ db, table: spelled[1] });
    return Boolean(isOdd) && !this.#filter({ db, table }).isNamed;
  }

  #judge(entry: Entry): void {
    const { table = '', isDefined, isView, isOut, target, doubtful } = entry;
    const name = tableName(tableKey(entry));
    if (isView && !isDefined && !isOut)
      this.#blame(`the view ${name}`, 'InvalidSourceFile', 'has no <db>.<view>-schema.sql beside it');
    if (!doubtful || (target && target.table !== table)) return;
    if (/^mydumper_\d+$/.test(table) && !isOut)
      return this.#blame(
        doubtful,
        'MisreadName',
        "has mydumper's placeholder for a table's name; give the name in spec.routes",
      );
    if (isDefined) return;
    const whole = doubts.wholeOf(entry);
    const other = whole && this.#entries.get(tableKey(whole));
    // `orders_2024` is a common name, and suspect only beside an `orders` that would stay empty.
    const isMisread = table.includes('.') || doubts.isNoTableName(table) || (other?.isDefined && other.files === 0);
    if (isMisread) this.#blame(doubtful, 'MisreadName', doubts.misreadProblem(name));
  }

  /** `_SUCCESS` is listed before the files of its folder, unless their names start with a capital or a digit. */
  #checkMarker(path: string): void {
    if (path.includes('/part-') && this.clues.marker !== folderOf(path)) this.clues.unmarked ??= shown(path);
  }

  #filterOut(path: string): void {
    this.totals.filteredFiles += 1;
    if (this.totals.filtered.length < MAX_EXAMPLES) this.totals.filtered.push(shown(path));
  }

  #ignore(path: string, at = this.totals.ignored.length): void {
    this.totals.ignored.splice(at, 0, shown(path));
    this.totals.ignored.splice(MAX_LISTED);
    this.totals.ignoredCount += 1;
  }

  #refuse(path: string, reason: string, problem: string): void {
    this.#ignore(path, this.totals.ignoredDataCount);
    this.totals.ignoredDataCount += 1;
    this.#blame(path, reason, problem);
  }

  /** For a file that is counted already. */
  #blame(path: string, reason: string, problem: string): void {
    if (this.totals.problems.length < MAX_LISTED)
      this.totals.problems.push({ path: shown(path), reason, problem: truncate(problem, 300) });
  }
}
