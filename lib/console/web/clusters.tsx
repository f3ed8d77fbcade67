import { type ClusterCard, type ClustersView, STANDINGS } from '../shapes.ts';
import { address, href, resourceHref, searchHref } from './address.ts';
import { useAnswer } from './data.ts';
import { Labels, Loading, numberText, Pager, Pending, PhaseBadge, useTitle, Verdict } from './parts.tsx';

export function ClustersPage() {
  const page = address.use().searchParams.get('page') ?? undefined;
  const answer = useAnswer<ClustersView>(href('/clusters', { page }), { holdsOver: true });
  const { data } = answer;
  useTitle('Clusters');
  return (
    <>
      <div class="title">
        <h1>Clusters</h1>
        <span class="quiet">{data && numberText(data.total)}</span>
      </div>
      {data ? <Loading paged={data} /> : <Pending answer={answer} />}
      <div class="clusters">
        {data?.clusters.map((card) => (
          <Cluster key={card.name} card={card} />
        ))}
      </div>
      {data && <Pager paged={data} />}
    </>
  );
}

export function ClusterCards({ most }: { most: number }) {
  const { data } = useAnswer<ClustersView>('/clusters');
  return (
    <div class="clusters">
      {data?.clusters.slice(0, most).map((card) => (
        <Cluster key={card.name} card={card} />
      ))}
      {data && data.total > most && <a href="/clusters">All {numberText(data.total)} clusters</a>}
    </div>
  );
}

const Cluster = ({ card: { name, row, kinds } }: { card: ClusterCard }) => (
  <section class="card cluster">
    <div class="card-head">
      <h2>{row ? <a href={resourceHref(row.key)}>{name}</a> : name}</h2>
      <PhaseBadge row={row ?? { standing: 'unknown', phase: 'Not registered' }} />
    </div>
    <div class="card-body">
      {row && row.standing !== 'ready' && <Verdict row={row} />}
      {kinds.length === 0 && <p class="quiet">No resources</p>}
      {kinds.map(([kind, tally]) => (
        <p key={kind} class="tally">
          <span>{kind}</span>
          {STANDINGS.filter((standing) => tally[standing]).map((standing) => (
            <a
              key={standing}
              class={`badge ${standing}`}
              href={searchHref(`cluster:${name} kind:${kind} is:${standing}`)}
            >
              {numberText(tally[standing] ?? 0)} {standing}
            </a>
          ))}
        </p>
      ))}
      {row && <Labels labels={row.labels} />}
    </div>
  </section>
);
