import type { ObservedResource } from '../api/resource.ts';
import { plural } from '../api/values.ts';
import { type Standing, standingOf, verdictOf } from '../client/presentation.ts';
import { type Html, html } from './html.ts';
import { ago, badge, link, progressBar, table } from './parts.ts';

const URGENCY: Standing[] = ['stalled', 'stale', 'reconciling', 'ready'];
const MAX_ROWS = 300;

const urgencyOf = (resource: ObservedResource) => URGENCY.indexOf(standingOf(resource));

/** Every word must match: as text, or exactly as `cluster:NAME` or `kind:KIND`. */
function matches(resource: ObservedResource, search: string): boolean {
  const { kind, metadata, status } = resource;
  const labels = Object.entries(metadata.labels ?? {}).map(([key, value]) => `${key}=${value}`);
  const { reason, message } = verdictOf(resource);
  const text = [
    kind,
    metadata.cluster,
    metadata.namespace,
    metadata.name,
    status.phase,
    standingOf(resource),
    reason,
    message,
    ...labels,
  ]
    .join(' ')
    .toLowerCase();
  const exact = [`cluster:${metadata.cluster}`, `kind:${kind.toLowerCase()}`];
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => (/^(cluster|kind):/.test(word) ? exact.includes(word) : text.includes(word)));
}

export function overview(everything: ObservedResource[], search: string): Html {
  const sorted = everything.toSorted((a, b) => urgencyOf(a) - urgencyOf(b));
  const found = sorted.filter((resource) => matches(resource, search));
  const workloads = search
    ? found
    : found.filter((resource) => resource.kind !== 'Cluster' || standingOf(resource) !== 'ready');
  const rows = workloads.slice(0, MAX_ROWS).map((resource) => {
    const { kind, metadata } = resource;
    const detail = (standingOf(resource) === 'reconciling' && progressBar(resource)) || verdictOf(resource).message;
    return [
      badge(resource),
      link(resource),
      kind,
      metadata.cluster,
      metadata.namespace,
      detail,
      ago(metadata.lastReconcileTime),
    ];
  });
  return html`${!search && html`<h2>Fleet</h2>${fleet(sorted)}`}
    <h2>${plural(workloads.length, search ? 'result' : 'resource')}${workloads.length > MAX_ROWS && `, of which the first ${MAX_ROWS}`}</h2>
    ${rows.length > 0 && table(['Phase', 'Name', 'Kind', 'Cluster', 'Namespace', 'State', 'Reconciled'], rows)}`;
}

/** Clusters against kinds; those with the most urgent resource come first. */
function fleet(sorted: ObservedResource[]): Html {
  if (sorted.length === 0)
    return html`<p>No cluster is registered. Add one with <code>lullplane cluster add</code>.</p>`;
  const kinds = [...new Set(sorted.map(({ kind }) => kind))].filter((kind) => kind !== 'Cluster').toSorted();
  const rows = [...Map.groupBy(sorted, ({ metadata }) => metadata.cluster)].map(([name, resources]) => {
    const cluster = resources.find(({ kind }) => kind === 'Cluster');
    const tally = (kind: string) =>
      [
        ...Map.groupBy(
          resources.filter((resource) => resource.kind === kind),
          standingOf,
        ),
      ].map(
        ([standing, { length }]) =>
          html`<a class="badge ${standing}" href="/?q=${encodeURIComponent(`cluster:${name} kind:${kind}`)}">${length} ${standing}</a> `,
      );
    return [cluster ? link(cluster) : name, cluster && badge(cluster), ...kinds.map(tally)];
  });
  return table(['Cluster', 'Connection', ...kinds], rows);
}
