import { once } from 'node:events';
import { Duplex } from 'node:stream';
import { WebSocket } from 'ws';
import { Pods } from './builtin.ts';
import type { Connection } from './connection.ts';
import { type ObjectName, pathOf } from './types.ts';

const DATA_CHANNEL = 0;
/** Each channel opens by repeating the port number. */
const PORT_PREFIX_BYTES = 2;

/**
 * A byte stream to a pod's port. The client library's PortForward has no deadline and never reports a closed socket,
 * either of which would hold a step until Lambda kills it.
 */
export async function portForward(
  connection: Connection,
  pod: ObjectName,
  port: number,
  signal: AbortSignal,
): Promise<Duplex> {
  const { url, options } = await connection.address(`${pathOf(Pods, pod)}/portforward?ports=${port}`);
  const socket = new WebSocket(url, ['v4.channel.k8s.io'], options as WebSocket.ClientOptions);
  const stream = new Duplex({
    read() {},
    write: (data: Buffer, _encoding, done) => socket.send(Buffer.concat([Buffer.of(DATA_CHANNEL), data]), done),
    destroy(error, done) {
      socket.terminate();
      done(error);
    },
    signal,
  });

  const opened = new Set<number>();
  socket.on('message', (frame: Buffer) => {
    const channel = frame.readUInt8(0);
    const payload = frame.subarray(opened.has(channel) ? 1 : 1 + PORT_PREFIX_BYTES);
    opened.add(channel);
    if (payload.length === 0) return;
    if (channel === DATA_CHANNEL) stream.push(payload);
    else stream.destroy(new Error(payload.toString()));
  });
  socket.on('close', () => stream.push(null)).on('error', (error) => stream.destroy(error));
  socket.once('open', () => stream.emit('open'));
  await once(stream, 'open');
  return stream;
}
