// A view of the fleet, on loopback, with the user's own AWS credentials.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createAdaptorServer } from '@hono/node-server';
import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { secureHeaders } from 'hono/secure-headers';
import { messageOf } from '../api/values.ts';
import type { Lullplane } from '../client/client.ts';
import { CommandRejected, LullplaneError } from '../client/errors.ts';
import { Mirror } from '../client/mirror.ts';
import { api, refIn } from './api.ts';
import { Fleet } from './fleet.ts';
import { pageFiles } from './page-files.ts';
import { TOKEN_HEADER } from './shapes.ts';

export interface ConsoleOptions {
  /** A free one by default. */
  port?: number;
  allowChanges?: boolean;
}

const [NONE, SELF] = [["'none'"], ["'self'"]];
const POLICY = {
  defaultSrc: NONE,
  scriptSrc: SELF,
  styleSrc: SELF,
  connectSrc: SELF,
  imgSrc: SELF,
  formAction: NONE,
  frameAncestors: NONE,
  baseUri: NONE,
};
const TYPES = { 'main.js': 'text/javascript', 'main.css': 'text/css', 'icon.svg': 'image/svg+xml' };

/** With `allowChanges`, the address ends in a token, so that the machine's other users cannot make changes either. */
export async function startConsole(
  client: Lullplane,
  { port = 0, allowChanges }: ConsoleOptions = {},
): Promise<{ url: string; close: () => void }> {
  const files = await pageFiles();
  const shell = files['index.html'] ?? '';
  const token = allowChanges ? randomUUID() : undefined;
  const mirror = new Mirror(client);
  const fleet = new Fleet(mirror);

  const app = new Hono();
  app.use(secureHeaders({ contentSecurityPolicy: POLICY, strictTransportSecurity: false }));
  app.use(async (c, next) => {
    c.header('cache-control', 'no-store');
    const { host = '', origin = `http://${host}` } = c.req.header();
    // Any other name is a web page that has pointed its own domain at this port.
    if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host)) return c.text('unknown host', 403);
    const isOurs = origin === `http://${host}` && c.req.header(TOKEN_HEADER) !== undefined;
    if (c.req.path.startsWith('/api/') && !isOurs) return c.text("only the console's own page may ask", 403);
    return next();
  });
  app.route('/api', api(client, mirror, fleet, token));
  for (const [name, type] of Object.entries(TYPES))
    app.get(`/${name}`, (c) => c.body(files[name] ?? '', 200, { 'content-type': `${type}; charset=utf-8` }));
  app.on('GET', ['/', '/clusters', '/activity'], (c) => c.html(shell));
  app.get('/resource', (c) => {
    refIn(client, c.req.query('key'));
    return c.html(shell);
  });
  // The page itself says what is wrong with its address.
  app.notFound((c) => c.html(shell, 404));
  app.onError((error, c) => {
    const status = error instanceof HTTPException ? error.status : error instanceof CommandRejected ? 409 : 503;
    if (!c.req.path.startsWith('/api/')) return c.html(shell, status);
    return c.json({ error: messageOf(error) || String((error as { code?: string }).code) }, status);
  });

  const server = createAdaptorServer({ fetch: app.fetch, overrideGlobalObjects: false }) as Server;
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error: unknown) => {
    throw new LullplaneError(`cannot listen on port ${port}: ${messageOf(error)}; choose another with --port`);
  });
  fleet.start();
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${token ? `#token=${token}` : ''}`,
    close() {
      fleet.close();
      server.close().closeAllConnections();
    },
  };
}
