// The frame around every page.
import { render } from 'preact';
import type { StackView } from '../shapes.ts';
import { ActivityPage } from './activity.tsx';
import { address, followLinks, go, href, searchHref } from './address.ts';
import { ClustersPage } from './clusters.tsx';
import { answers, epoch, keepToken, useAnswer } from './data.ts';
import { useSearch } from './filters.tsx';
import { BadAddress, ResourcePage } from './resource.tsx';
import { ResourcesPage } from './resources.tsx';
import { ageText, clock, clockText, ZONE } from './time.tsx';
import './styles/base.css';
import './styles/frame.css';
import './styles/lists.css';
import './styles/resource.css';

const LIVE_MS = 7_000;
const PAGES = { '/': 'Resources', '/clusters': 'Clusters', '/activity': 'Activity' };

function App() {
  const { data: stack } = useAnswer<StackView>('/stack', { repeats: () => false });
  const { pathname, searchParams } = address.use();
  const [q, key] = [useSearch(), searchParams.get('key') ?? ''];
  const kind = pathname === '/' ? stack?.kinds.find((each) => q === `kind:${each}`) : undefined;
  const searches = pathname === '/activity' ? pathname : '/';
  return (
    <>
      <a class="skip" href="#main">
        Skip to the content
      </a>
      <nav class="side" aria-label="Main">
        <a class="brand" href="/">
          <img src="/icon.svg" alt="" width={28} height={28} /> <span>Lullplane</span>
        </a>
        {Object.entries(PAGES).map(([path, name]) => (
          <a href={path} aria-current={path === pathname && !kind && 'page'}>
            {name}
          </a>
        ))}
        <div class="kinds">
          <p>Kinds</p>
          {stack?.kinds.map((each) => (
            <a href={searchHref(`kind:${each}`)} aria-current={each === kind && 'page'}>
              {each}
            </a>
          ))}
        </div>
        <p class="about">
          <b>{stack?.stack}</b>
          <span>{stack?.allowsChanges ? 'Changes are allowed' : 'Read-only'}</span>
          <span>Times are in {ZONE}</span>
        </p>
      </nav>
      <div class="body">
        <header>
          <div class="search" role="search">
            <input
              type="search"
              aria-label="Search"
              placeholder={searches === '/' ? 'Search or filter resources' : 'Search transitions'}
              value={q}
              maxLength={1000}
              autocapitalize="none"
              spellcheck={false}
              onInput={({ currentTarget }) => go(href(searches, { q: currentTarget.value }), { isTyped: true })}
            />
          </div>
          <Freshness />
        </header>
        <main id="main" tabIndex={-1}>
          {pathname === '/' && <ResourcesPage />}
          {pathname === '/clusters' && <ClustersPage />}
          {pathname === '/activity' && <ActivityPage />}
          {pathname === '/resource' && (
            <ResourcePage key={key} resourceKey={key} allowsChanges={stack?.allowsChanges ?? false} />
          )}
          {pathname !== '/resource' && !(pathname in PAGES) && <BadAddress why={`There is no page ${pathname}`} />}
        </main>
      </div>
    </>
  );
}

/** In the header, which never scrolls away. */
function Freshness() {
  clock.use();
  const all = [...answers.use().values()];
  const error = all.find((each) => each.error)?.error;
  const oldest = Math.min(...all.flatMap(({ at }) => at ?? []));
  const age = Number.isFinite(oldest) && `This is from ${clockText(oldest)}, ${ageText(oldest, 2)}.`;
  if (error)
    return (
      <p class="warning">
        <span role="alert">
          <strong>Not updating:</strong> {error.message.replace(/[^.?]$/, '$&.')}
        </span>{' '}
        <b>{age}</b>
      </p>
    );
  if (!age) return null;
  return Date.now() - oldest < LIVE_MS ? <p class="live ready">Live</p> : <p class="live stale">{age}</p>;
}

keepToken();
// A console that was started again has a new token, and opening its address only changes the fragment.
addEventListener('hashchange', () => {
  keepToken();
  epoch.set(epoch.get() + 1);
});
followLinks();
render(<App />, document.querySelector('#app') as Element);
