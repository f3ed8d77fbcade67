// The first page: resources, the most urgent first.
import { FLEET_NAME, type ListView, type Row, type Standing, STANDINGS } from '../shapes.ts';
import { address, href, resourceHref } from './address.ts';
import { ClusterCards } from './clusters.tsx';
import { useAnswer } from './data.ts';
import { FilterHelp, NothingFound, useSearch, useStateLink } from './filters.tsx';
import { Labels, Loading, numberText, Pager, Pending, PhaseBadge, sentenceCase, useTitle, Verdict } from './parts.tsx';
import { When } from './time.tsx';

const MEANINGS: Record<Standing, string> = {
  stalled: 'Waiting will not help.',
  unknown: 'Its cluster does not answer.',
  stale: 'Its next step is overdue.',
  reconciling: 'Work is under way.',
  ready: 'It is as its spec says.',
};

export const placeOf = ({ kind, cluster, namespace }: Pick<Row, 'kind' | 'cluster' | 'namespace'>): string =>
  [kind, cluster === FLEET_NAME ? 'all clusters' : kind !== 'Cluster' && cluster, namespace]
    .filter(Boolean)
    .join(' · ');

export function ResourcesPage() {
  const q = useSearch();
  const page = address.use().searchParams.get('page') ?? undefined;
  const answer = useAnswer<ListView>(href('/resources', { q, page }), { holdsOver: true });
  const { data } = answer;
  const linkTo = useStateLink();
  useTitle(q || 'Resources');
  return (
    <>
      <div class="title">
        <h1>Resources</h1>
        {data && <span class="quiet">{q ? `${numberText(data.total)} found` : numberText(data.total)}</span>}
        <FilterHelp states={{ ...MEANINGS, paused: 'Someone has paused it.' }} />
      </div>
      <nav class="tiles" aria-label="States">
        {STANDINGS.map((standing) => (
          <a class={`tile ${data?.tally[standing] ? standing : 'idle'}`} {...linkTo(standing)}>
            <b>{data ? numberText(data.tally[standing] ?? 0) : '–'}</b> <span>{standing}</span>
            <small>{MEANINGS[standing]}</small>
          </a>
        ))}
      </nav>
      {data && <Loading paged={data} />}
      <div class={q ? undefined : 'beside'}>
        <div class="card">
          {!data && <Pending answer={answer} />}
          {data && data.rows.length > 0 && <RowList rows={data.rows} showsColumns={/(^|\s)kind:/.test(q)} />}
          {data?.total === 0 && !data.loading && (q ? <NothingFound hints={data.hints} /> : <NoClusters />)}
          {data && <Pager paged={data} />}
        </div>
        {!q && <ClusterCards most={4} />}
      </div>
    </>
  );
}

const NoClusters = () => (
  <p class="empty">
    No cluster is registered. Add one with <code>lullplane cluster add</code>.
  </p>
);

export const RowList = ({ rows, showsColumns }: { rows: Row[]; showsColumns?: boolean }) => (
  <ul class="rows" aria-label="Resources">
    {rows.map((row) => (
      <li key={row.key} class={`row ${row.standing}`}>
        <div class="who">
          <a href={resourceHref(row.key)}>{row.name}</a>
          <p class="quiet">{placeOf(row)}</p>
        </div>
        <div class="phase">
          <PhaseBadge row={row} />
        </div>
        <div class="why">
          <Verdict row={row} />
          {row.runs && <Runs runs={row.runs} />}
          {showsColumns && <Columns columns={row.columns.filter(({ wide }) => !wide)} />}
          <Labels labels={row.labels} />
        </div>
        <div class="when">
          <When time={row.since} />
        </div>
      </li>
    ))}
  </ul>
);

export const Columns = ({ columns }: Pick<Row, 'columns'>) => (
  <dl class="columns">
    {columns.map(({ header, value }) => (
      <div key={header}>
        <dt>{sentenceCase(header)}</dt>
        <dd>{value}</dd>
      </div>
    ))}
  </dl>
);

const Runs = ({ runs }: Required<Pick<Row, 'runs'>>) => (
  <ol class="runs" aria-label="Runs, oldest first">
    {runs.map(({ key, name, standing, phase }) => (
      <li key={key}>
        <a class={standing} href={resourceHref(key)} title={`${name}: ${phase}`} aria-label={`${name}: ${phase}`} />
      </li>
    ))}
  </ol>
);
