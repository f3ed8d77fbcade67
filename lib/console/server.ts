// A read-only view of the fleet, on loopback, with the user's own AWS credentials.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { displayName, type ObservedResource, refOf } from '../api/resource.ts';
import { messageOf } from '../api/values.ts';
import type { Lullplane } from '../client/client.ts';
import { type Html, html } from './html.ts';
import { overview } from './overview.ts';
import { page } from './parts.ts';
import { MAX_ROWS, resourceView, timeline } from './resource.ts';

interface Answer {
  status: number;
  type: string;
  body: string;
}

const ASSETS: Record<string, string> = { '/console.css': 'text/css', '/console.js': 'text/javascript' };
const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

export async function startConsole(client: Lullplane, port: number): Promise<{ url: string; close: () => void }> {
  const listFleet = cachedListing(client);
  const server = createServer((request, response) => {
    void answer(request).then(({ status, type, body }) =>
      response.writeHead(status, { ...HEADERS, 'content-type': `${type}; charset=utf-8` }).end(body),
    );
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const { port: bound } = server.address() as AddressInfo;
  const text = (status: number, body: string): Answer => ({ status, type: 'text/plain', body });
  const view = (status: number, title: string, main: Html, search = ''): Answer => ({
    status,
    type: 'text/html',
    body: page(client.stack, title, search, main).text,
  });

  async function answer({ method, url = '/', headers }: IncomingMessage): Promise<Answer> {
    // Any other name is a web page that has pointed its own domain at this port.
    if (![`127.0.0.1:${bound}`, `localhost:${bound}`].includes(headers.host ?? '')) return text(403, 'unknown host');
    if (method !== 'GET' && method !== 'HEAD') return text(405, 'the console only reads');
    try {
      const { pathname, searchParams } = new URL(url, 'http://console');
      const [type, search, key] = [ASSETS[pathname], searchParams.get('q')?.trim() ?? '', searchParams.get('key')];
      if (type)
        return { status: 200, type, body: await readFile(new URL(`assets${pathname}`, import.meta.url), 'utf8') };
      if (pathname === '/') return view(200, 'Fleet', overview(await listFleet(), search), search);
      if (pathname !== '/resource' || !key) return text(404, 'no such page');

      const ref = refOf(key);
      const resource = await client.get(ref);
      const latest = resource ? await client.latestHistory(resource, MAX_ROWS + 1) : [];
      // Earlier incarnations are shown only where there is room.
      const history = latest.length > MAX_ROWS ? latest : await client.history(ref);
      const top = resource
        ? resourceView(resource, await client.details(resource))
        : html`<h1>${displayName(ref)} does not exist</h1>`;
      return view(resource || history.length > 0 ? 200 : 404, ref.name, html`${top}${timeline(history)}`);
    } catch (error) {
      return view(502, 'Error', html`<h1>Cannot read the stack</h1><p>${messageOf(error)}</p>`);
    }
  }

  return {
    url: `http://127.0.0.1:${bound}/`,
    close() {
      server.close().closeAllConnections();
    },
  };
}

/** Each listing reads every resource, and is billed: the larger the fleet, the longer one is kept. */
function cachedListing(client: Lullplane): () => Promise<ObservedResource[]> {
  let listing: Promise<ObservedResource[]> | undefined;
  let freshUntil = Infinity;
  return async () => {
    if (!listing || performance.now() > freshUntil) {
      freshUntil = Infinity;
      listing = client.list({ cluster: '*' });
      listing.then(
        ({ length }) => (freshUntil = performance.now() + 500 + 10 * length),
        () => (freshUntil = 0),
      );
    }
    return listing;
  };
}
