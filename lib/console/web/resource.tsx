// One resource's page.
import { useState } from 'preact/hooks';
import type { ListView, ResourceView } from '../shapes.ts';
import { address, go, href, resourceHref, searchHref } from './address.ts';
import { Board } from './board.tsx';
import { Confirmation, type Proposal, type Propose, WORDS } from './changes.tsx';
import { useAnswer } from './data.ts';
import { Badge, Card, Labels, Pending, PhaseBadge, SectionTable, sentenceCase, useTitle, Verdict } from './parts.tsx';
import { Plot } from './plot.tsx';
import { Columns, placeOf, RowList } from './resources.tsx';
import { Diff, Revisions } from './revisions.tsx';
import { When } from './time.tsx';
import { Timeline } from './timeline.tsx';
import { Tree } from './tree.tsx';

const OFFSPRING_SHOWN = 10;

export function ResourcePage({ resourceKey: key, allowsChanges }: { resourceKey: string; allowsChanges: boolean }) {
  const answer = useAnswer<ResourceView | null>(href('/resource', { key }));
  const wanted = address.use().searchParams.get('tab');
  const [proposal, setProposal] = useState<Proposal>();
  const [result, setResult] = useState<string>();
  const [cluster = '', kind = '', namespace, name = ''] = key.split('/');
  useTitle(name || 'No such address');
  const view = answer.data;
  if (answer.error?.isFinal) return <BadAddress why={answer.error.message} />;
  if (view === undefined) return <Pending answer={answer} />;

  const own = view ? ['overview', ...(view.hasObjects ? ['objects'] : [])] : [];
  const tabs = [...own, 'timeline', 'revisions', ...(view ? ['manifest'] : [])];
  const tab = tabs.find((each) => each === wanted) ?? tabs[0];
  const propose: Propose | undefined =
    view && allowsChanges ? (change, rollback) => setProposal({ change, view, rollback }) : undefined;
  return (
    <>
      <p class="quiet">{placeOf({ cluster, kind, namespace })}</p>
      <div class="title">
        <h1>{name}</h1>
        {view ? <PhaseBadge row={view.row} /> : <Badge tone="idle">Does not exist</Badge>}
        <span class="controls">
          {propose &&
            view?.changes.map((change) => (
              <button
                key={change}
                class={change === 'approve' || change === 'retry' ? 'primary' : undefined}
                onClick={() => (change === 'rollback' ? go(resourceHref(key, 'revisions')) : propose(change))}
              >
                {WORDS[change].verb}
                {change === 'rollback' && '…'}
              </button>
            ))}
        </span>
      </div>
      <div role="status">{result && <p class="notice">{result}</p>}</div>
      {view && (
        <div class={`callout ${view.row.standing}`}>
          <Verdict row={view.row} />
        </div>
      )}
      {view && <Labels labels={view.row.labels} />}
      <nav class="tabs" aria-label="Views">
        {tabs.map((each) => (
          <a key={each} href={resourceHref(key, each)} aria-current={each === tab && 'page'}>
            {sentenceCase(each)}
          </a>
        ))}
      </nav>
      {view && tab === 'overview' && <Overview view={view} />}
      {view && tab === 'objects' && <Tree view={view} />}
      {tab === 'timeline' && <Timeline resourceKey={key} view={view} />}
      {tab === 'revisions' && <Revisions resourceKey={key} view={view} propose={propose} />}
      {view && tab === 'manifest' && (
        <pre class="card scrolls" tabIndex={0}>
          {view.yaml.split(/^/m)}
        </pre>
      )}
      {proposal && (
        <Confirmation proposal={proposal} onEnd={(text) => (setProposal(undefined), setResult(text))}>
          {proposal.rollback && <Diff from={proposal.rollback.present} to={proposal.rollback.target} />}
        </Confirmation>
      )}
    </>
  );
}

export function BadAddress({ why }: { why: string }) {
  return (
    <>
      <div class="title">
        <h1>No such address</h1>
      </div>
      <p>
        {why}. <a href="/">See all resources</a>.
      </p>
    </>
  );
}

function Overview({ view }: { view: ResourceView }) {
  const { row, stages, samples, offspring, sections, conditions } = view;
  return (
    <div class="beside">
      <div class="stack">
        {stages && stages.length > 0 && <Board stages={stages} search={offspring?.search ?? ''} />}
        {samples && <Plot samples={samples} />}
        {offspring && <Offspring {...offspring} isByAge={!stages} />}
        {sections.map((section) => (
          <SectionTable key={section.title} section={section} />
        ))}
        <Card title="Conditions">
          <ul class="entries">
            {conditions.map(({ type, status, reason, message, lastTransitionTime }) => (
              <li key={type} class="condition">
                <b>
                  {type}: {status}
                </b>
                <p>
                  <strong>{reason}</strong> {message}
                </p>
                <When time={lastTransitionTime} />
              </li>
            ))}
          </ul>
        </Card>
      </div>
      <Card title="Facts">
        <div class="card-body facts-list">
          <Columns columns={row.columns} />
          <dl class="columns">
            <div>
              <dt>Generation</dt>
              <dd>{view.generation}</dd>
            </div>
            <div>
              <dt>Created</dt>
              <dd>
                <When time={view.created} />
              </dd>
            </div>
            <div>
              <dt>Reconciled</dt>
              <dd>
                <When time={view.reconciled} />
              </dd>
            </div>
          </dl>
          {row.kind === 'Cluster' && <a href={searchHref(`cluster:${row.name}`)}>Its resources</a>}
        </div>
      </Card>
    </div>
  );
}

function Offspring({ title, search, isByAge }: { title: string; search: string; isByAge: boolean }) {
  const answer = useAnswer<ListView>(href('/resources', { q: search, order: isByAge ? 'newest' : undefined }));
  const { data } = answer;
  return (
    <Card
      title={title}
      aside={data && data.total > OFFSPRING_SHOWN && <a href={searchHref(search)}>All {data.total}</a>}
    >
      {!data || (data.loading && data.total === 0) ? (
        <Pending answer={answer} />
      ) : data.total === 0 ? (
        <p class="empty">There are none.</p>
      ) : (
        <RowList rows={data.rows.slice(0, OFFSPRING_SHOWN).map((row) => ({ ...row, labels: {} }))} />
      )}
    </Card>
  );
}
