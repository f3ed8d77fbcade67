// Streams of objects' metadata. They share HTTP/2 connections, as a socket each would pass Lambda's 1,024 descriptors.
import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { type ClientHttp2Session, type ClientHttp2Stream, connect, type IncomingHttpStatusHeader } from 'node:http2';
import { request as httpsRequest } from 'node:https';
import { isIP, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { type ConnectionOptions, connect as connectTls } from 'node:tls';
import type { Connection } from './connection.ts';
import { KubeError } from './errors.ts';
import type { Metadata } from './types.ts';

export type WatchEvent =
  | {
      type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
      object: { metadata: Metadata & { resourceVersion: string } };
    }
  | { type: 'ERROR'; object: { code: number; message: string } };

type Query = Record<string, string | undefined>;

/** API servers allow 100 at the least. */
const STREAMS_PER_SESSION = 90;
const TIMEOUT_MS = 10_000;

const asMetadata = (kind: string) => `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;

interface Session {
  identity: string;
  streams: number;
  opening: Promise<ClientHttp2Session>;
  open?: ClientHttp2Session;
  awaitsPong?: boolean;
}

/** One cluster's watches. It can only read. */
export class WatchClient {
  readonly #connection: Connection;
  readonly #sessions = new Set<Session>();

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** The version from which a watch misses nothing that is yet to happen. */
  async head(path: string, query: Query): Promise<string> {
    const stream = await this.#get(path, { ...query, limit: '1' }, asMetadata('PartialObjectMetadataList'));
    stream.setTimeout(TIMEOUT_MS, () => stream.destroy(new Error('no answer in time')));
    return (JSON.parse(await text(stream)) as { metadata: { resourceVersion: string } }).metadata.resourceVersion;
  }

  /** Returns once the server has accepted the watch, with the way to stop it. `onEnd` has no error if the server ended it. */
  async watch(
    path: string,
    query: Query,
    onEvent: (event: WatchEvent) => void,
    onEnd: (error?: unknown) => void,
  ): Promise<() => void> {
    const stream = await this.#get(
      path,
      { ...query, watch: 'true', allowWatchBookmarks: 'true' },
      asMetadata('PartialObjectMetadata'),
    );
    let isOver = false;
    const stop = () => {
      isOver = true;
      stream.destroy();
    };
    const end = (error?: unknown) => {
      if (isOver) return;
      stop();
      onEnd(error);
    };
    createInterface(stream)
      .on('error', end)
      .on('close', () =>
        end(stream.rstCode === 0 && !stream.session?.destroyed ? undefined : new Error('the connection broke')),
      )
      .on('line', (line) => {
        try {
          if (!isOver) onEvent(JSON.parse(line) as WatchEvent);
        } catch (error) {
          end(error);
        }
      });
    stream.on('close', () => end(new Error('the connection broke')));
    return stop;
  }

  /** Ends every connection that has not answered the last ping. NAT gateways drop one without telling either end. */
  ping(): Promise<unknown> {
    const pongs = [...this.#sessions].map(async (session) => {
      const { open } = session;
      if (!open || open.destroyed) return;
      if (session.awaitsPong) return open.destroy(new Error('the connection has gone silent'));
      session.awaitsPong = true;
      await new Promise((answered) => open.ping(answered));
      session.awaitsPong = false;
    });
    return Promise.allSettled(pongs);
  }

  close(): void {
    for (const { opening } of this.#sessions)
      opening.then(
        (session) => session.destroy(),
        () => {},
      );
  }

  async #get(path: string, query: Query, accept: string): Promise<ClientHttp2Stream> {
    const search = new URLSearchParams(
      Object.entries(query).filter((entry): entry is [string, string] => entry[1] !== undefined),
    );
    const { url, options } = await this.#connection.address(`${path}?${search.toString()}`);
    const target = new URL(url);
    const session = this.#sessionFor(
      target,
      options as ConnectionOptions,
      (await this.#connection.signedIn()).cluster.proxyUrl,
    );
    session.streams += 1;
    const stream = (await session.opening)
      .request({ ...(options.headers as Record<string, string>), ':path': target.pathname + target.search, accept })
      .on('error', () => {})
      .on('close', () => (session.streams -= 1));
    const silence = setTimeout(() => stream.destroy(new Error('no answer in time')), TIMEOUT_MS);
    const closed = once(stream, 'close').then(() => Promise.reject(new Error('the connection broke')));
    try {
      const [{ ':status': status = 0 }] = (await Promise.race([once(stream, 'response'), closed])) as [
        IncomingHttpStatusHeader,
      ];
      if (status === 200) return stream;
      if (status === 401) this.#connection.forgetCredential();
      throw new KubeError({ path }, { status, headers: {}, body: await text(stream) });
    } finally {
      clearTimeout(silence);
    }
  }

  #sessionFor(
    target: URL,
    { ca, cert, key, servername, rejectUnauthorized }: ConnectionOptions,
    proxyUrl: string | undefined,
  ): Session {
    const identity = [target.origin, ca, cert].map(String).join();
    const usable = [...this.#sessions].find(
      (each) =>
        each.identity === identity && each.streams < STREAMS_PER_SESSION && !each.open?.closed && !each.open?.destroyed,
    );
    if (usable) return usable;
    const forget = () => this.#sessions.delete(session);
    const session: Session = {
      identity,
      streams: 0,
      opening: openSession(
        target,
        { ca, cert, key, servername, rejectUnauthorized: rejectUnauthorized ?? true },
        proxyUrl,
      ).then(
        (open) => (session.open = open.on('error', forget).on('close', forget)),
        (error: unknown) => (forget(), Promise.reject(error)),
      ),
    };
    this.#sessions.add(session);
    return session;
  }
}

async function openSession(
  target: URL,
  tls: ConnectionOptions,
  proxyUrl: string | undefined,
): Promise<ClientHttp2Session> {
  const [host, port] = [target.hostname.replaceAll(/[[\]]/g, ''), Number(target.port || 443)];
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const socket = connectTls({
    ...tls,
    host,
    port,
    servername: tls.servername ?? (isIP(host) ? undefined : host),
    ALPNProtocols: ['h2'],
    ...(proxyUrl && { socket: await tunnel(new URL(proxyUrl), `${target.hostname}:${port}`, signal) }),
  });
  try {
    await once(socket, 'secureConnect', { signal });
    if (socket.alpnProtocol !== 'h2') throw new Error('the API server, or a proxy before it, does not speak HTTP/2');
    return connect(target.origin, { createConnection: () => socket });
  } catch (error) {
    socket.on('error', () => {}).destroy();
    throw signal.aborted ? new Error('connecting timed out') : error;
  }
}

async function tunnel(proxy: URL, path: string, signal: AbortSignal): Promise<Socket> {
  if (!/^https?:$/.test(proxy.protocol)) throw new Error('a watch cannot go through a SOCKS proxy');
  const credentials = proxy.username && `${decodeURIComponent(proxy.username)}:${decodeURIComponent(proxy.password)}`;
  const headers = {
    host: path,
    ...(credentials && { 'proxy-authorization': `Basic ${Buffer.from(credentials).toString('base64')}` }),
  };
  const request = (proxy.protocol === 'https:' ? httpsRequest : httpRequest)(proxy.origin, {
    method: 'CONNECT',
    path,
    headers,
    signal,
  });
  const [{ statusCode }, socket] = (await once(request.end(), 'connect')) as [{ statusCode: number }, Socket];
  if (statusCode === 200) return socket;
  socket.destroy();
  throw new Error(`the proxy answered ${statusCode}`);
}
