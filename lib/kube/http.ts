import type { ClientRequest, IncomingHttpHeaders } from 'node:http';

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: string;
}

const MAX_REPLY_BYTES = 48 * 1024 * 1024;

/** Sends `body` on a prepared request and reads the whole reply. */
export function exchange(request: ClientRequest, body?: string): Promise<Reply> {
  return new Promise((resolve, reject) => {
    request.on('error', reject).on('response', (response) => {
      const parts: Buffer[] = [];
      let bytes = 0;
      response
        .on('error', reject)
        .on('data', (part: Buffer) => {
          parts.push(part);
          bytes += part.length;
          if (bytes > MAX_REPLY_BYTES) request.destroy(new Error(`the reply is larger than ${MAX_REPLY_BYTES} bytes`));
        })
        .on('end', () => {
          resolve({
            status: response.statusCode ?? 0,
            headers: response.headers,
            body: Buffer.concat(parts).toString(),
          });
        });
    });
    request.end(body);
  });
}
