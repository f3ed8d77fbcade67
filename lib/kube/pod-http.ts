// Pods' HTTP APIs, through the API server, so that functions need no route into the cluster's network.
import { request as httpRequest } from 'node:http';
import { connect as connectTls } from 'node:tls';
import { rethrowBug } from '../api/bugs.ts';
import type { ClusterSpec } from '../api/cluster.ts';
import { ClusterUnreachable, Stall } from '../api/errors.ts';
import { messageOf } from '../api/values.ts';
import { Pods } from './builtin.ts';
import { PodUnreachable, statusMessage } from './errors.ts';
import { exchange, type Reply } from './http.ts';
import type { Kube } from './kube.ts';
import { portForward } from './port-forward.ts';
import { type ObjectName, pathOf } from './types.ts';

export interface PodEndpoint extends ObjectName {
  port: number;
  /** TLS without verification, as the proxy does it. */
  https?: boolean;
  /** Mutual TLS, in PEM. The proxy cannot present a certificate, so this always uses port-forward. */
  tls?: { ca: string; cert: string; key: string; servername: string };
}

export interface PodRequest {
  method?: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** With its query string. */
  path: string;
  body?: string;
  contentType?: string;
  /** 5 seconds by default. */
  timeoutMs?: number;
}

type Route = 'proxy' | 'portForward';

export class PodHttp {
  readonly #kube: Kube;
  readonly #access: ClusterSpec['connection']['podAccess'];

  constructor(kube: Kube, access: ClusterSpec['connection']['podAccess']) {
    this.#kube = kube;
    this.#access = access;
  }

  /**
   * Returns whatever the pod answers, in any status. A GET tries both routes; anything else is sent at most once, by
   * the route that last worked, so read before you write.
   */
  async request(endpoint: PodEndpoint, request: PodRequest): Promise<Reply> {
    const writes = (request.method ?? 'GET') !== 'GET';
    this.#kube.permit({ writes });
    const routes = this.#routes(endpoint);
    const failures: unknown[] = [];
    for (const route of writes ? routes.slice(0, 1) : routes) {
      try {
        const reply = await this.via(route, endpoint, request);
        if (routes.length > 1) this.#kube.connection.podRoute = route;
        return reply;
      } catch (error) {
        rethrowBug(error);
        if (error instanceof ClusterUnreachable) throw error;
        failures.push(error);
      }
    }
    // Throws if the silence is the cluster's, which must never count against the pod.
    await this.#kube.text({ path: '/version' });
    if (failures.every((error) => error instanceof Stall)) throw failures[0];
    throw new PodUnreachable(
      `pod ${endpoint.name} does not answer on port ${endpoint.port}: ${failures.map(messageOf).join('; ')}`,
    );
  }

  /** One attempt by one route. */
  async via(
    route: Route,
    endpoint: PodEndpoint,
    { method = 'GET', path, body, contentType, timeoutMs = 5_000 }: PodRequest,
  ): Promise<Reply> {
    const signal = this.#kube.deadline(timeoutMs);
    const headers = {
      ...(contentType && { 'content-type': contentType }),
      ...(body && { 'content-length': String(Buffer.byteLength(body)) }),
    };
    const { name, namespace, port, https, tls } = endpoint;
    if (route === 'proxy') {
      const target = `${pathOf(Pods, { namespace })}/${https ? 'https:' : ''}${name}:${port}/proxy${path}`;
      const reply = await this.#kube.connection.send({ method, path: target, headers, body, signal });
      const proxyError = reply.status >= 400 ? statusMessage(reply) : undefined;
      if (proxyError === undefined) return reply;
      throw reply.status === 403 ? new Stall('Forbidden', proxyError) : new Error(proxyError);
    }

    const tunnel = await portForward(this.#kube.connection, endpoint, port, signal).catch((error: unknown) => {
      const forbidden = messageOf(error).endsWith('response: 403');
      throw forbidden
        ? new Stall('Forbidden', `port-forward to pod ${name} is forbidden; grant pods/portforward`)
        : error;
    });
    try {
      const socket =
        tls || https ? connectTls({ socket: tunnel, ...tls, rejectUnauthorized: tls !== undefined }) : tunnel;
      return await exchange(
        httpRequest({ method, path, headers, signal, host: name, port, createConnection: () => socket }),
        body,
      );
    } finally {
      tunnel.destroy();
    }
  }

  #routes({ tls }: PodEndpoint): Route[] {
    if (tls) return ['portForward'];
    if (this.#access !== 'auto') return [this.#access];
    return this.#kube.connection.podRoute === 'proxy' ? ['proxy', 'portForward'] : ['portForward', 'proxy'];
  }
}
