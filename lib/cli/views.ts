// Resources and transitions as text.
import type { Change } from '../api/answers.ts';
import type { Transition } from '../api/events.ts';
import { conditionOf, displayName, isCluster, type ObservedResource } from '../api/resource.ts';
import { plural } from '../api/values.ts';
import { age, changeOf, columnsOf, gapBefore, progressOf, sectionsOf, verdictOf } from '../client/presentation.ts';
import { formatTable, formatYaml, indent, printable, printableLines, shortName } from './print.ts';

/** Which optional columns a table has. */
export interface TableLayout {
  wide: boolean;
  cluster: boolean;
  namespace: boolean;
  kind: boolean;
}

export const RECENT_TRANSITIONS = 10;

/** What `get --watch` compares. */
export const summaryOf = (resource: ObservedResource | undefined): string =>
  JSON.stringify([resource?.status, resource?.metadata.generation, resource?.metadata.stale]);

/** All of one kind. */
export function resourceTable(resources: ObservedResource[], layout: TableLayout): string {
  const rows = resources.map((resource): [string, string | number | undefined][] => {
    const { kind, metadata, status } = resource;
    const { reason, message } = verdictOf(resource);
    const cells: [string, string | number | undefined, shown?: boolean][] = [
      ['CLUSTER', metadata.cluster, layout.cluster && !isCluster(resource)],
      ['NAMESPACE', metadata.namespace, layout.namespace && metadata.namespace !== undefined],
      ['NAME', layout.kind ? shortName({ kind, ...metadata }) : metadata.name],
      ['PHASE', `${status.phase}${metadata.stale ? ' (stale)' : ''}`],
      ['READY', conditionOf(status, 'Ready')?.status],
      ['REASON', reason],
      ...columnsOf(resource).map(({ header, value, wide }): (typeof cells)[number] => [
        header,
        value,
        layout.wide || !wide,
      ]),
      ['AGE', age(metadata.creationTimestamp)],
      ['RECONCILED', age(metadata.lastReconcileTime), layout.wide],
      ['MESSAGE', message, layout.wide],
    ];
    return cells.flatMap(([header, value, shown = true]) => (shown ? [[header, value]] : []));
  });
  const headers = rows
    .reduce((longest, row) => (row.length > longest.length ? row : longest), [])
    .map(([header]) => header);
  return formatTable(
    headers,
    rows.map((row) => headers.map((header) => new Map(row).get(header))),
  );
}

export function historyTable(history: Transition[], from = 0): string {
  const rows = history.flatMap((transition, index) => {
    const { sequence, time, reason, message, command } = transition;
    const gap = gapBefore(history, index);
    const row = [sequence, time.replace(/\.\d+Z$/, 'Z'), changeOf(transition), reason, command.id, message];
    return index < from
      ? []
      : [...(gap > 0 ? [['…', '', '', 'Gap', '', `${plural(gap, 'transition')} expired or lost`]] : []), row];
  });
  return formatTable(['SEQ', 'TIME', 'PHASE', 'REASON', 'COMMAND', 'MESSAGE'], rows);
}

const SIGNS = { create: '+', change: '~', delete: '-', keep: '=', conflict: '!' };

const namesOf = (clusters: string[]) =>
  clusters.length <= 5
    ? clusters.join(', ')
    : `${clusters.slice(0, 4).join(', ')} and ${clusters.length - 4} more clusters`;

export function changeLines(change: Change): string {
  const { action, fields = [], note, clusters } = change;
  const show = (value: unknown) => (value === undefined ? '(absent)' : JSON.stringify(value));
  return [
    `${SIGNS[action]} ${displayName(change)}${clusters ? ` on ${namesOf(clusters)}` : ''}${note ? `: ${note}` : ''}`,
    ...fields.map(({ path, from, to }) => `    ${path}: ${show(from)} → ${show(to)}`),
  ]
    .map(printable)
    .join('\n');
}

export function describeResource(
  resource: ObservedResource,
  details: ReadonlyMap<string, unknown>,
  history: Transition[],
): string {
  const { kind, metadata, spec, status } = resource;
  const pairs = (map: Record<string, string> = {}) =>
    Object.entries(map)
      .map(([key, value]) => `${key}=${value}`)
      .join(', ');
  const progress = progressOf(resource);
  const facts = {
    Name: metadata.name,
    Kind: kind,
    Namespace: metadata.namespace,
    Cluster: metadata.cluster,
    Labels: pairs(metadata.labels),
    Annotations: pairs(metadata.annotations),
    Created: metadata.creationTimestamp,
    Deleting: metadata.deletionTimestamp && `since ${metadata.deletionTimestamp}`,
    Paused: metadata.paused && 'yes; "lullplane resume" ends that',
    Generation: `${metadata.generation} (observed ${status.observedGeneration})`,
    Reconciled: `${metadata.lastReconcileTime ? `${age(metadata.lastReconcileTime)} ago` : 'never'}${metadata.stale ? '; STALE, a step is overdue' : ''}`,
    Phase: status.phase,
    Progress: progress && `${Math.floor(progress.percent)}%, ${progress.text}`,
  };
  const conditions = status.conditions.map((c) => [c.type, c.status, c.reason, age(c.lastTransitionTime), c.message]);
  const blocks: [title: string, body: string][] = [
    ['Spec', printableLines(formatYaml(spec))],
    ['Conditions', formatTable(['TYPE', 'STATUS', 'REASON', 'AGE', 'MESSAGE'], conditions)],
    ...sectionsOf(resource, details).map(({ title, headers, rows }): [string, string] => [
      title,
      formatTable(headers, rows),
    ]),
    ['Transitions', historyTable(history, history.length - RECENT_TRANSITIONS)],
  ];
  return [
    Object.entries(facts)
      .flatMap(([name, value]) => (value ? `${`${name}:`.padEnd(13)}${printable(value)}` : []))
      .join('\n'),
    ...blocks.map(([title, body]) => `${title}:\n${indent(body)}`),
  ].join('\n\n');
}
