// The fast emulator: a process before moto that answers for the stack's table and its steps' queues, in a fraction of the time.
import { Agent, createServer, request as httpRequest } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { exchange, type Reply } from '../../../lib/kube/http.ts';
import { describeAwsCall } from '../../testing/aws-calls.ts';
import { Database } from '../../testing/database.ts';
import { json } from '../../testing/gateway.ts';
import { md5, Queues } from '../../testing/queues.ts';
import type { Call } from '../cluster/stand-in.ts';
import { STACK } from '../sandbox.ts';
import type { FrontSettings } from './emulator.ts';

interface Input {
  QueueUrl?: string;
  MaxNumberOfMessages?: number;
  WaitTimeSeconds?: number;
  Entries?: { ReceiptHandle: string }[];
  ShardIterator?: string;
  Limit?: number;
}

const { port, moto, queues: visibilities } = JSON.parse(process.argv[2] ?? '') as FrontSettings;
const agent = new Agent({ keepAlive: true });
const database = new Database({ streamsAll: true });
const queues = new Queues(Object.keys(visibilities));
const waiting = new Set<() => void>();
const lookAgain = () => waiting.forEach((look) => look());

function forward({ method, path, headers, body }: Call, endpoint: string): Promise<Reply> {
  const { 'transfer-encoding': _chunked, ...kept } = headers;
  return exchange(
    httpRequest(endpoint + path, { method, agent, headers: { ...kept, 'content-length': Buffer.byteLength(body) } }),
    body,
  );
}

/** A long poll. It takes nothing once its caller is gone. */
function whenAny<T>(take: () => T[], seconds: number, gone: AbortSignal): Promise<T[]> {
  const end = Date.now() + seconds * 1000;
  return new Promise((resolve) => {
    const look = () => {
      const found = gone.aborted ? [] : take();
      if (found.length === 0 && Date.now() < end && !gone.aborted) return void waiting.add(look);
      waiting.delete(look);
      resolve(found);
    };
    look();
  });
}

async function answerQueue(call: Call, queue: string, input: Input, gone: AbortSignal): Promise<Reply> {
  if (call.operation === 'DeleteMessageBatch') {
    queues.delete(queues.messages.filter(({ id }) => input.Entries?.some(({ ReceiptHandle }) => ReceiptHandle === id)));
    return json({ Successful: [], Failed: [] });
  }
  if (call.operation !== 'ReceiveMessage') return queues.answer(call);
  const take = () => queues.receive(queue, input.MaxNumberOfMessages ?? 1, visibilities[queue] ?? 0);
  const Messages = (await whenAny(take, input.WaitTimeSeconds ?? 0, gone)).map(({ id, body, sender, group }) => ({
    MessageId: id,
    ReceiptHandle: id,
    Body: body,
    MD5OfBody: md5(body),
    Attributes: { SenderId: sender, MessageGroupId: group },
  }));
  for (const { body: MessageBody } of queues.deadLetters.splice(0)) {
    const body = JSON.stringify({ QueueUrl: input.QueueUrl?.replace(/[^/]*$/, `${STACK}-work-dead`), MessageBody });
    await forward({ ...call, headers: { ...call.headers, 'x-amz-target': 'AmazonSQS.SendMessage' }, body }, moto);
  }
  return json({ Messages });
}

async function answerStream(
  operation: string,
  { ShardIterator, Limit = 1000, ...input }: Input & { ShardIteratorType?: string },
  gone: AbortSignal,
) {
  if (operation === 'DescribeStream')
    return json({ StreamDescription: { StreamStatus: 'ENABLED', Shards: [{ ShardId: 'only' }] } });
  if (operation === 'GetShardIterator') {
    const { ShardIteratorType: type = '', SequenceNumber } = input as {
      ShardIteratorType?: string;
      SequenceNumber?: string;
    };
    const start =
      type === 'LATEST' ? database.stream.length : Number(SequenceNumber ?? 0) + Number(type.startsWith('AFTER'));
    return json({ ShardIterator: String(start) });
  }
  const take = () => database.stream.slice(Number(ShardIterator), Number(ShardIterator) + Limit);
  // Writes come in bursts, which are cheaper to hand over together.
  const { length } = await whenAny(take, 0.2, gone);
  if (length < Limit) await sleep(length > 3 ? 100 : 15);
  const Records = take();
  return json({ Records, NextShardIterator: String(Number(ShardIterator) + Records.length) });
}

/** Nothing for a call that is moto's. */
async function answer(call: Call, gone: AbortSignal): Promise<Reply | undefined> {
  const { operation, body, headers } = call;
  const input = JSON.parse(body) as Input;
  const queue = input.QueueUrl?.split(`/${STACK}-`)[1] ?? '';
  if (Object.hasOwn(visibilities, queue) && /^(Send|Receive|DeleteMessageBatch)/.test(operation))
    return answerQueue(call, queue, input, gone);
  if (
    String(headers['x-amz-target']).startsWith('DynamoDBStreams') &&
    (/^\d+$/.test(input.ShardIterator ?? '') || body.includes(`table/${STACK}/`))
  )
    return answerStream(operation, input, gone);
  const isOnItems = call.service === 'dynamodb' && /Item|Query|Scan/.test(operation) && body.includes(`"${STACK}"`);
  return isOnItems ? database.answer(call, { forward }) : undefined;
}

await database.start();
setInterval(lookAgain, 50);
createServer({ keepAliveTimeout: 0 }, (request, response) => {
  const { method = '', url: path = '', headers } = request;
  const gone = new AbortController();
  response.on('close', () => gone.abort());
  if (!/^(AmazonSQS|DynamoDB)/.test(String(headers['x-amz-target']))) {
    const onward = httpRequest(moto + path, { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers)),
    );
    return void request.pipe(onward.on('error', () => response.destroy()));
  }
  const serve = async () => {
    const raw = { method, path, headers, body: await text(request) };
    const call = { ...raw, ...describeAwsCall(raw) };
    const reply = (await answer(call, gone.signal)) ?? (await forward(call, moto));
    const { 'content-type': type = 'application/json', 'x-amzn-query-error': code } = reply.headers;
    response
      .writeHead(reply.status, { 'content-type': type, ...(code && { 'x-amzn-query-error': code }) })
      .end(reply.body);
    if (call.writes) lookAgain();
  };
  serve().catch((error: unknown) => (console.error(error), response.destroy()));
}).listen(port, '127.0.0.1');
