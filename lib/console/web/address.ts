// The address is the page's state, so that Back, reloading and sharing all work.
import { store } from './store.ts';

type Query = Record<string, string | number | boolean | undefined>;

export const address = store(new URL(location.href));

export function href(path: string, query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value === undefined || value === '' ? [] : [[name, String(value)]],
  );
  const search = new URLSearchParams(pairs).toString().replaceAll('%2F', '/').replaceAll('%3A', ':');
  return search ? `${path}?${search}` : path;
}

export const resourceHref = (key: string, tab?: string): string => href('/resource', { key, tab });
export const searchHref = (q: string): string => href('/', { q });

/** What is typed in one go is one entry of the history, after the page on which it began. */
export function go(to: string, { isTyped = false } = {}): void {
  const wasTyped = (history.state as { isTyped?: boolean } | null)?.isTyped;
  const before = address.get();
  history[isTyped && wasTyped ? 'replaceState' : 'pushState']({ isTyped }, '', to);
  const after = new URL(location.href);
  address.set(after);
  const key = after.searchParams.get('key');
  if (key === null || key !== before.searchParams.get('key')) scrollTo(0, 0);
}

export function followLinks(): void {
  addEventListener('popstate', () => address.set(new URL(location.href)));
  addEventListener('click', (event) => {
    const link = (event.target as Element).closest('a');
    const isPlain = event.button === 0 && !(event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
    if (!link || !isPlain || link.hash) return;
    event.preventDefault();
    go(link.href);
  });
}
