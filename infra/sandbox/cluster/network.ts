// The API server sends everything meant for pods and kubelets to one Unix socket. This is its other end.
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { Socket } from 'node:net';
import { duplexPair } from 'node:stream';
import { WebSocketServer } from 'ws';
import { KUBELET_PORT } from './nodes.ts';
import type { SimulatedCluster } from './simulated-cluster.ts';

export class ClusterNetwork {
  cluster: SimulatedCluster | undefined;
  #kubelet: Server | undefined;
  readonly #egress = createServer().on('connect', (request, socket: Socket) => {
    const [ip = '', port] = (request.url ?? '').split(':');
    const establish = () => socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.on('error', () => socket.destroy());
    if (Number(port) === KUBELET_PORT && this.#kubelet) {
      establish();
      this.#kubelet.emit('connection', socket);
    } else if (this.cluster?.proxyBlocked || !this.cluster?.find({ ip })?.accept(Number(port), socket, establish)) {
      socket.end('HTTP/1.1 502 connection refused\r\n\r\n');
    }
  });

  async listen(socketPath: string): Promise<void> {
    await once(this.#egress.listen(socketPath).unref(), 'listening');
  }

  /** The API server does not verify kubelets, so any certificate will do. */
  serveKubelets(tls: { cert: string; key: string }): void {
    const sockets = new WebSocketServer({ noServer: true });
    const target = (url = '') => {
      const { pathname, searchParams } = new URL(url, 'https://kubelet');
      const [, , namespace, name = '', container = ''] = pathname.split('/');
      return { pod: this.cluster?.find({ namespace, name }), container, query: searchParams };
    };

    this.#kubelet = createTlsServer(tls, (request, response) => {
      const { pod, container, query } = target(request.url);
      const lines = pod
        ?.logOf(container)
        .filter(({ time }) => Date.parse(time) >= Date.parse(query.get('sinceTime') ?? '1970'))
        .slice(-Number(query.get('tailLines') ?? Infinity))
        .map(({ time, text }) => (query.has('timestamps') ? text.replaceAll(/[^\n]*\n/g, `${time} $&`) : text));
      response.writeHead(lines ? 200 : 404).end(lines?.join('') ?? 'pod does not exist');
    }).on('upgrade', (request, socket, head) => {
      sockets.handleUpgrade(request, socket, head, (webSocket) => {
        const { pod, query } = target(request.url);
        const port = Number(query.get('port'));
        const send = (channel: number, data: Buffer) => webSocket.send(Buffer.concat([Buffer.of(channel), data]));
        for (const channel of [0, 1]) send(channel, Buffer.of(port % 256, port >> 8));

        const [near, far] = duplexPair();
        webSocket
          .on('message', (frame: Buffer) => near.write(frame.subarray(1)))
          .on('close', () => far.destroy())
          .on('error', () => far.destroy());
        near
          .on('data', (data: Buffer) => send(0, data))
          .on('end', () => webSocket.close())
          .on('error', () => webSocket.close());
        far.on('close', () => webSocket.close()).on('error', () => webSocket.close());
        if (pod?.accept(port, far as Socket)) return;
        send(1, Buffer.from(`error forwarding port ${port}: connection refused`));
        webSocket.close();
      });
    });
  }

  close(): void {
    this.#egress.close();
  }
}
