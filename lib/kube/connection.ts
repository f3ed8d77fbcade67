// The client library opens a TLS connection for every request, and its models drop fields that they do not know.
// So it only turns a kubeconfig into TLS, proxy and authentication options; requests are raw JSON on a kept-alive agent.
import { Agent } from 'node:http';
import { type RequestOptions, request as httpsRequest } from 'node:https';
import type { Duplex } from 'node:stream';
import type { Cluster, User } from '@kubernetes/client-node';
// The package's index would bundle its whole generated client.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { SlowToConnect } from '../api/errors.ts';
import { exchange, type Reply } from './http.ts';

/** A credential together with the only endpoint that it may go to. */
export interface SignIn {
  cluster: Omit<Cluster, 'name'>;
  user: Omit<User, 'name'>;
  expiresAt: number;
}

export interface RawRequest {
  method?: string;
  /** With its query string. */
  path: string;
  headers?: Record<string, string>;
  body?: string;
  signal: AbortSignal;
  /** Where no connection is open yet, gives up after waiting so long for one. */
  connectMs?: number;
}

/** A request that got no reply. */
export class TransportError extends Error {
  override name = 'TransportError';
  /** It failed on a connection from the pool, which may simply have gone stale while the function was frozen. */
  readonly onReusedSocket: boolean;

  constructor(cause: unknown, onReusedSocket: boolean) {
    const reason = cause instanceof Error && cause.name === 'AbortError' ? 'no answer in time' : String(cause);
    super(reason.replace(/^Error: /, ''), { cause });
    this.onReusedSocket = onReusedSocket;
  }
}

const CONNECT_TIMEOUT_MS = 4_000;
const MAX_SOCKETS = 16;
/** A NAT gateway forgets a connection after 350 idle seconds. */
const MAX_IDLE_MS = 330_000;

interface Session {
  signIn: SignIn;
  options: RequestOptions;
}

/** One cluster's pooled connections and credential. It outlives invocations. */
export class Connection {
  readonly #signIn: () => Promise<SignIn>;
  #session: Promise<Session> | undefined;
  #pool: { identity: string; agent: Agent } | undefined;
  readonly #idleSince = new WeakMap<Duplex, number>();
  #openSockets = 0;
  /** The way to pods that last worked. */
  podRoute: 'proxy' | 'portForward' = 'proxy';

  constructor(signIn: () => Promise<SignIn>) {
    this.#signIn = signIn;
  }

  async send({ method = 'GET', path, headers, body, signal, connectMs }: RawRequest): Promise<Reply> {
    const { url, options } = await this.address(path);
    // By the clock, as no timer runs while the function is frozen.
    this.#dropIdleSockets((socket) => Date.now() - (this.#idleSince.get(socket) ?? 0) > MAX_IDLE_MS);
    const request = httpsRequest(url, {
      ...options,
      method,
      signal,
      headers: { ...(options.headers as Record<string, string>), ...headers },
    });
    request.once('socket', (socket) => {
      this.#idleSince.set(socket, Date.now());
      if (!socket.connecting) return;
      const timer = setTimeout(() => request.destroy(new Error('connecting timed out')), CONNECT_TIMEOUT_MS);
      const stopWaiting =
        connectMs && this.#openSockets === 0
          ? whenIdleFor(connectMs, () => request.destroy(new SlowToConnect()))
          : undefined;
      const settle = () => (clearTimeout(timer), stopWaiting?.());
      socket.once('close', settle).once('secureConnect', () => {
        settle();
        this.#openSockets += 1;
        socket.once('close', () => (this.#openSockets -= 1));
      });
    });
    try {
      return await exchange(request, body);
    } catch (error) {
      if (error instanceof SlowToConnect) throw error;
      if (request.reusedSocket) this.#dropIdleSockets();
      throw new TransportError(error, request.reusedSocket);
    }
  }

  async address(path: string): Promise<{ url: string; options: RequestOptions }> {
    const { signIn, options } = await this.#currentSession();
    return { url: signIn.cluster.server.replace(/\/$/, '') + path, options };
  }

  /** The same object until the credential is renewed. */
  async signedIn(): Promise<SignIn> {
    return (await this.#currentSession()).signIn;
  }

  forgetCredential(): void {
    this.#session = undefined;
  }

  close(): void {
    this.#pool?.agent.destroy();
  }

  async #currentSession(): Promise<Session> {
    const held = this.#session;
    const session = await held;
    if (session && session.signIn.expiresAt > Date.now()) return session;
    // Of several requests that find it missing or expired, the first signs in for all.
    if (this.#session === held || !this.#session) this.#session = this.#open();
    return this.#session;
  }

  async #open(): Promise<Session> {
    try {
      const signIn = await this.#signIn();
      const config = new KubeConfig();
      config.loadFromClusterAndUser({ ...signIn.cluster, name: 'cluster' }, { ...signIn.user, name: 'user' });
      const options: RequestOptions = { headers: { 'user-agent': 'lullplane' } };
      await config.applyToHTTPSOptions(options);
      return { signIn, options: { ...options, agent: this.#pooled(signIn, options.agent) } };
    } catch (error) {
      this.#session = undefined;
      throw error;
    }
  }

  /** A new token keeps the open connections; a new endpoint or certificate does not. */
  #pooled({ cluster, user }: SignIn, fresh: RequestOptions['agent']): Agent {
    const identity = JSON.stringify([cluster, user.certData]);
    if (this.#pool?.identity === identity) return this.#pool.agent;
    if (!(fresh instanceof Agent)) throw new TypeError('the Kubernetes client library made no HTTP agent');
    this.#dropIdleSockets();
    this.#pool = { identity, agent: Object.assign(fresh, { keepAlive: true, maxSockets: MAX_SOCKETS }) };
    return fresh;
  }

  #dropIdleSockets(isStale = (_socket: Duplex) => true): void {
    for (const socket of Object.values(this.#pool?.agent.freeSockets ?? {}).flat())
      if (socket && isStale(socket)) socket.destroy();
  }
}

/** Time in which this process was busy, as it often is on a small share of a core, says nothing about the other end. */
function whenIdleFor(milliseconds: number, act: () => void): () => void {
  const started = performance.eventLoopUtilization();
  const timer = setInterval(() => {
    if (performance.eventLoopUtilization(started).idle >= milliseconds) act();
  }, milliseconds / 8);
  return () => clearInterval(timer);
}
