// Keeps the page live by fetching it again, and searches as you type.
const REFRESH_MS = 2000;

const search = document.querySelector('input[name=q]');
const live = document.querySelector('#live');
let latest = 0;

async function refresh() {
  const request = (latest += 1);
  try {
    const response = await fetch(location.href);
    if (response.status >= 500) throw new Error(response.statusText);
    const fresh = new DOMParser().parseFromString(await response.text(), 'text/html').querySelector('main');
    if (request !== latest) return;
    const main = document.querySelector('main');
    fresh.querySelector('details')?.toggleAttribute('open', main.querySelector('details')?.open ?? false);
    // Replacing the content would take away a selection, or the keyboard's place.
    const isInUse = !getSelection().isCollapsed || main.querySelector(':focus-visible');
    if (!isInUse && !fresh.isEqualNode(main)) main.replaceWith(fresh);
    live.textContent = isInUse ? 'paused' : 'live';
  } catch {
    live.textContent = 'offline';
  }
  live.className = live.textContent;
}

search.addEventListener('input', () => {
  history.replaceState(null, '', search.value ? `/?q=${encodeURIComponent(search.value)}` : '/');
  void refresh();
});

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  if (!document.hidden) await refresh();
}
