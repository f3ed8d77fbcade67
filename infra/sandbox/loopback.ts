import { Socket } from 'node:net';

const LOOPBACK = /^(127\.\d+\.\d+\.\d+|localhost|::1)$/;

/** The emulator hands out addresses at real AWS hosts. After this, dialling one fails at once, before any look-up. */
export function allowOnlyLoopback(exceptHosts: string[] = []): void {
  const connect = Reflect.get(Socket.prototype, 'connect') as (...args: unknown[]) => Socket;
  Socket.prototype.connect = function guarded(this: Socket, ...args: unknown[]) {
    const [first, second] = args.flat();
    const { host, path } = (typeof first === 'object' ? first : { host: second }) as { host?: unknown; path?: unknown };
    if (path || typeof host !== 'string' || LOOPBACK.test(host) || exceptHosts.includes(host))
      return connect.apply(this, args);
    process.nextTick(() => this.destroy(new Error(`refusing to connect to ${host}: only loopback is allowed here`)));
    return this;
  };
}
