// An Import in words and tables, for messages, the command line and the console.
import prettyBytes from 'pretty-bytes';
import prettyMs from 'pretty-ms';
import { type Column, plural, type Section } from '../../kit/index.ts';
import { DETAILS, type Evidence, type LedgerRow, rowsIn } from './ledger.ts';
import { tableName } from './names.ts';
import { needsConfirmation } from './retry.ts';
import type { Import, Precheck, Progress } from './status.ts';

const LOG_LINES_SHOWN = 20;
const EXAMPLES_SHOWN = 5;

export const formatBytes = (bytes: number): string => prettyBytes(bytes, { binary: true });

export const formatSeconds = (seconds: number): string => prettyMs(Math.round(seconds) * 1000, { unitCount: 2 });

export const contentsText = (tables: number, views = 0): string =>
  plural(tables, 'table') + (views > 0 ? ` and ${plural(views, 'view')}` : '');

export const omissionsText = ({ notImported = [], withoutMetadata }: Partial<Precheck> = {}): string =>
  (notImported.length > 0 ? `; ${notImported.join(', ')} are not imported` : '') +
  (withoutMetadata === undefined
    ? ''
    : `; there is no ${withoutMetadata}metadata, which Dumpling writes last, so check that the dump was whole`);

export function precheckText(precheck: Precheck): string {
  const { tables, views, files, bytes, ignoredCount } = precheck;
  const ignored = ignoredCount > 0 ? `; ${plural(ignoredCount, 'file')} ignored` : '';
  return `${contentsText(tables, views)}, ${formatBytes(bytes)} in ${plural(files, 'file')}${ignored}${omissionsText(precheck)}`;
}

export function progressText({
  tablesDone,
  tablesFailed,
  tablesTotal,
  writtenBytes,
  totalBytes,
  bytesPerSecond,
  secondsLeft,
}: Progress): string {
  return [
    `${tablesDone} of ${plural(tablesTotal, 'table')}`,
    ...(tablesFailed ? [`${tablesFailed} failed`] : []),
    `${formatBytes(writtenBytes)} of ${formatBytes(totalBytes)}`,
    ...(bytesPerSecond ? [`${formatBytes(bytesPerSecond)}/s`] : []),
    ...(secondsLeft ? [`${formatSeconds(secondsLeft)} left`] : []),
  ].join(', ');
}

const sizeOf = ({ status }: Import) =>
  status.precheck && formatBytes(status.progress?.totalBytes ?? status.precheck.bytes);

export const columns: Column<Import>[] = [
  { header: 'DATABASE', value: ({ spec }) => spec.clusterName },
  { header: 'QUEUE', value: ({ status }) => status.queuePosition },
  { header: 'PROGRESS', value: ({ status: { progress } }) => progress && `${progress.percent}%` },
  {
    header: 'TABLES',
    value: ({ status: { progress, precheck } }) =>
      progress ? `${progress.tablesDone}/${progress.tablesTotal}` : precheck?.tables,
  },
  { header: 'SIZE', value: sizeOf },
  { header: 'SOURCE', wide: true, value: ({ spec }) => spec.source.uri },
  { header: 'TASK', wide: true, value: ({ status }) => status.taskId },
];

/** Every file of the source is in exactly one row. */
function accountOf(precheck: Precheck): Section['rows'] {
  const { files, bytes, layouts = [], ignored, ignoredCount, ignoredDataCount } = precheck;
  const examples = (paths: string[] = []) => paths.slice(0, EXAMPLES_SHOWN).join(', ');
  const rows: [string, number | undefined, string?][] = [
    ['data', files, [formatBytes(bytes), ...layouts].join(', ')],
    ['definitions', precheck.definitionFiles],
    ['left out by the filter', precheck.filteredFiles, examples(precheck.filtered)],
    ['left out by name', precheck.excludedFiles, examples(precheck.excluded)],
    ['without rows', ignoredCount - ignoredDataCount, examples(ignored.slice(ignoredDataCount))],
    ['not accounted for', ignoredDataCount, examples(ignored.slice(0, ignoredDataCount))],
  ];
  return rows.filter(([, count]) => count).map(([what, count, details]) => [what, count, details]);
}

export function describe({ status }: Import, details: ReadonlyMap<string, unknown>): Section[] {
  const isStopped = status.outcome && status.outcome.phase !== 'Completed';
  const ledger = rowsIn<LedgerRow>(details, DETAILS.ledger);
  const failure = isStopped ? (details.get(DETAILS.evidence) as Evidence | undefined) : undefined;
  const lines = (text = '') => text.split('\n').flatMap((line) => (line ? [[line]] : []));
  const isTold = isStopped && status.unfinished;
  const sections: Section[] = [
    {
      title: 'Source files',
      headers: ['WHAT', 'FILES', 'DETAILS'],
      rows: status.precheck ? accountOf(status.precheck) : [],
    },
    {
      title: 'Files that stop the import',
      headers: ['FILE', 'PROBLEM'],
      rows: status.precheck?.problems?.map(({ path, problem }) => [path, problem]) ?? [],
    },
    {
      title: 'Tables',
      headers: ['TABLE', 'STEP', 'PROGRESS', 'SIZE', 'MESSAGE'],
      rows:
        status.tables?.map(({ name, step, percent, totalBytes, message }) => [
          name,
          step,
          `${percent}%`,
          formatBytes(totalBytes),
          message,
        ]) ??
        (isTold ? [] : ledger).map(({ key, state, bytes, isView }) => [
          tableName(key),
          isView ? 'view' : state,
          undefined,
          formatBytes(bytes),
          undefined,
        ]),
    },
    {
      title: 'Unfinished tables',
      headers: ['TABLE', 'BEFORE A RETRY'],
      rows: (isTold ? ledger : [])
        .filter(({ state }) => state !== 'done')
        .map(({ key, state }) => [
          tableName(key),
          state === 'partial' && needsConfirmation(status) ? 'empty it' : 'leave it',
        ]),
    },
    { title: 'Error', headers: ['LINE'], rows: lines(failure?.error) },
    { title: 'End of the log', headers: ['LINE'], rows: lines(failure?.log).slice(-LOG_LINES_SHOWN) },
  ];
  return sections.filter(({ rows }) => rows.length > 0);
}
