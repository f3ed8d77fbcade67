// The feed: the transitions of all resources, deleted ones too.
import { useState } from 'preact/hooks';
import type { Transition } from '../../api/events.ts';
import type { ActivityView } from '../shapes.ts';
import { href, resourceHref } from './address.ts';
import { ask, useAnswer } from './data.ts';
import { FilterHelp, NothingFound, useSearch, useStateLink } from './filters.tsx';
import { Pending, sentenceCase, useTitle } from './parts.tsx';
import { placeOf } from './resources.tsx';
import { When } from './time.tsx';
import { Entry, idOf } from './timeline.tsx';

const STATES = {
  deleted: 'A resource was deleted.',
  stalled: 'A resource stalled.',
  changed: "Someone changed a resource's manifest.",
};
/** A page that stays open starts again from the newest, and does not grow without end. */
const MAX_ENTRIES = 3000;

/** The feed may repeat a transition. */
const distinct = (entries: Transition[]) => [...new Map(entries.map((entry) => [idOf(entry), entry])).values()];

async function extend(q: string, known: ActivityView | undefined, goesBack: boolean): Promise<ActivityView> {
  if (!known || (!goesBack && known.entries.length > MAX_ENTRIES)) return ask(href('/activity', { q }));
  if (goesBack && known.rest) {
    const { entries, rest } = await ask<ActivityView>(href('/activity', { q, from: known.rest.page }));
    return { ...known, entries: distinct([...known.entries, ...entries]), rest };
  }
  const news = await ask<ActivityView>(href('/activity', { q, after: known.head }));
  // With more news than one answer holds, what is known no longer joins on.
  return news.rest ? news : { ...known, head: news.head, entries: distinct([...news.entries, ...known.entries]) };
}

export function ActivityPage() {
  const q = useSearch();
  const [wanted, setWanted] = useState<{ q: string; page: number }>();
  const answer = useAnswer<ActivityView>(href('/activity', { q }), {
    holdsOver: true,
    version: wanted,
    load: (known) => extend(q, known, wanted?.q === q && wanted.page === known?.rest?.page),
  });
  const { data } = answer;
  const { rest } = data ?? {};
  const linkTo = useStateLink();
  useTitle('Activity');
  return (
    <>
      <div class="title">
        <h1>Activity</h1>
        {Object.keys(STATES).map((state) => (
          <a class="button" {...linkTo(state)}>
            {sentenceCase(state)}
          </a>
        ))}
        <FilterHelp states={STATES} />
      </div>
      <div class="card">
        {!data && <Pending answer={answer} />}
        {data?.entries.length === 0 && <NothingFound hints={data.hints} />}
        <ol class="entries">
          {data?.entries.map((entry) => {
            const { cluster, kind, namespace = '', name } = entry.resource;
            return (
              <Entry key={idOf(entry)} transition={entry}>
                <p>
                  <a href={resourceHref([cluster, kind, namespace, name].join('/'), 'timeline')}>{name}</a>{' '}
                  <span class="quiet">{placeOf(entry.resource)}</span>
                </p>
              </Entry>
            );
          })}
        </ol>
        {rest && (
          <p class="more">
            <span>
              Read back to <When time={rest.time} />
            </span>
            <button onClick={() => setWanted({ q, page: rest.page })}>Look further back</button>
          </p>
        )}
      </div>
    </>
  );
}
