// The only endpoints that the handlers know. Every call they make passes through here, to be checked, refused or forwarded.
import { Agent, createServer, type IncomingMessage, type ServerResponse, request as httpRequest } from 'node:http';
import { createSecureServer, type Http2ServerRequest, type Http2ServerResponse } from 'node:http2';
import { request as httpsRequest, Agent as TlsAgent } from 'node:https';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import type { ControlPlane } from '../sandbox/cluster/control-plane.ts';
import { listenOnLoopback } from '../sandbox/processes.ts';
import { exchange, type Reply } from '../../lib/kube/http.ts';
import type { Answer, Call } from '../sandbox/cluster/stand-in.ts';
import { describeAwsCall, type Description, type Request } from './aws-calls.ts';

export const json = (value: unknown, status = 200, headers = {}): Reply => ({
  status,
  headers: { 'content-type': 'application/json', ...headers },
  body: JSON.stringify(value),
});

export const awsError = (type: string, status = 400) => json({ __type: type, message: type }, status);
export const kubeError = (code: number, message: string, headers = {}) =>
  json({ kind: 'Status', status: 'Failure', code, message }, code, headers);

const TUNNEL: Reply = { status: 101, headers: {}, body: '' };

export class Gateway {
  handle: (call: Call) => Promise<Answer> = async () => 'drop';
  /** Who a watcher's request goes on as, and to which API server; or what becomes of it instead. */
  routeWatch: (request: Request) => { user: string; server?: string } | 'drop' | 'hang' | Reply = () => 'drop';
  /** What watchers have been sent. */
  watchedBytes = 0;
  awsUrl = '';
  kubeUrl = '';
  tlsConnections = 0;
  readonly #plane: ControlPlane;
  readonly #watches = new Map<Http2ServerRequest['stream'], Request>();
  readonly #agent = new Agent({ keepAlive: true });
  readonly #tlsAgent: TlsAgent;

  constructor(plane: ControlPlane) {
    this.#plane = plane;
    this.#tlsAgent = new TlsAgent({ keepAlive: true, ca: plane.tls.cert });
  }

  async start() {
    const serve =
      (describe: (request: Request) => Description) => async (request: IncomingMessage, response: ServerResponse) => {
        const { method = '', url: path = '', headers } = request;
        const body = await text(request).catch(() => undefined);
        const answer =
          body === undefined
            ? 'drop'
            : await this.handle({ method, path, headers, body, ...describe({ method, path, headers, body }) });
        if (answer === 'drop') return void request.socket.destroy();
        // Without a date, the SDK cannot mistake the harness's clock for skew.
        response.sendDate = false;
        const {
          date: _date,
          'transfer-encoding': _chunked,
          'content-length': _length,
          connection: _connection,
          'keep-alive': _keepAlive,
          ...kept
        } = answer.headers;
        response.writeHead(answer.status, kept).end(answer.body);
      };
    const describeKubeCall = ({ method, path }: Request) => ({
      service: 'kube',
      operation: method,
      writes: method !== 'GET' && !/[?&]dryRun=|selfsubject(access)?reviews/.test(path),
    });
    const aws = createServer({ keepAliveTimeout: 0 }, (...args) => void serve(describeAwsCall)(...args)).unref();
    // Only watchers speak HTTP/2.
    const kube = Object.assign(
      createSecureServer({ ...this.#plane.tls, allowHTTP1: true }, (request, response) =>
        request.httpVersionMajor === 2
          ? this.#stream(request, response)
          : void serve(describeKubeCall)(request as unknown as IncomingMessage, response as unknown as ServerResponse),
      ),
      { keepAliveTimeout: 0 },
    )
      .on('secureConnection', () => (this.tlsConnections += 1))
      .on('upgrade', (request: IncomingMessage, socket: Duplex) => void this.#tunnel(request, socket))
      .unref();
    this.awsUrl = `http://127.0.0.1:${await listenOnLoopback(aws)}`;
    this.kubeUrl = `https://127.0.0.1:${await listenOnLoopback(kube)}`;
  }

  forward({ method, path, headers, body }: Call, endpoint: string): Promise<Reply> {
    const sized = { ...headers, 'content-length': Buffer.byteLength(body) };
    delete sized['transfer-encoding'];
    return exchange(httpRequest(endpoint + path, { method, headers: sized, agent: this.#agent }), body);
  }

  /** As `user`, whatever token the call carried. */
  async forwardToKube(call: Call, user: string): Promise<Reply> {
    Object.assign(call.headers, { authorization: `Bearer ${this.#plane.tokens.admin}`, 'impersonate-user': user });
    if (call.headers.upgrade) return TUNNEL;
    const { method, path, headers, body } = call;
    return exchange(httpsRequest(this.#plane.server + path, { method, headers, agent: this.#tlsAgent }), body);
  }

  #stream({ method, url: path, headers, stream }: Http2ServerRequest, response: Http2ServerResponse) {
    const route = this.routeWatch({ method, path, headers, body: '' });
    if (route === 'hang') return;
    if (route === 'drop') return stream.session?.destroy();
    if ('status' in route) return void response.writeHead(route.status).end(route.body);
    const as = {
      accept: headers.accept,
      authorization: `Bearer ${this.#plane.tokens.admin}`,
      'impersonate-user': route.user,
    };
    const upstream = httpsRequest(
      (route.server ?? this.#plane.server) + path,
      { headers: as, ca: this.#plane.tls.cert, agent: false },
      (reply) => {
        if (stream.destroyed) return;
        response.writeHead(reply.statusCode ?? 502);
        reply
          .on('data', ({ length }: Buffer) => (this.watchedBytes += length))
          .on('error', () => stream.destroy())
          .pipe(response);
      },
    );
    upstream.on('error', () => stream.destroy()).end();
    this.#watches.set(
      stream.on('close', () => (this.#watches.delete(stream), upstream.destroy())),
      { method, path, headers, body: '' },
    );
  }

  /** Breaks the connections of the watches that are open. */
  breakWatches(which = (_request: Request) => true): void {
    for (const [stream, request] of this.#watches) if (which(request)) stream.session?.destroy();
  }

  /** What a port-forward carries cannot be seen: the whole tunnel is one call, and a read. */
  async #tunnel({ method = '', url: path = '', headers }: IncomingMessage, socket: Duplex) {
    socket.on('error', () => socket.destroy());
    const answer = await this.handle({
      service: 'kube',
      operation: 'PORTFORWARD',
      method,
      path,
      headers,
      body: '',
      writes: false,
    });
    if (answer !== TUNNEL) return void socket.destroy();
    const upstream = connect({
      host: '127.0.0.1',
      port: Number(new URL(this.#plane.server).port),
      ca: this.#plane.tls.cert,
    });
    upstream.write(
      `${method} ${path} HTTP/1.1\r\n${Object.entries(headers)
        .map(([name, value]) => `${name}: ${String(value)}\r\n`)
        .join('')}\r\n`,
    );
    upstream.on('error', () => socket.destroy()).on('close', () => socket.destroy());
    socket
      .on('close', () => upstream.destroy())
      .pipe(upstream)
      .pipe(socket);
  }
}
