// A process that answers the hot AWS calls several times faster than moto, from the scenario harness's parts.
import { Agent, createServer, request as httpRequest } from 'node:http';
import { text } from 'node:stream/consumers';
import { functionPlans } from '../../infra/stack/functions.ts';
import { stackOptions } from '../../infra/stack/options.ts';
import { STACK } from '../../infra/sandbox/sandbox.ts';
import { kinds } from '../../lib/kinds/index.ts';
import { exchange } from '../../lib/kube/http.ts';
import { describeAwsCall } from '../../infra/testing/aws-calls.ts';
import { Database } from '../../infra/testing/database.ts';
import { json } from '../../infra/testing/gateway.ts';
import { md5, Queues } from '../../infra/testing/queues.ts';

const [port, motoUrl] = process.argv.slice(2);
const agent = new Agent({ keepAlive: true });
const forward = ({ method, path, headers, body }, endpoint) =>
  exchange(
    httpRequest(endpoint + path, { method, agent, headers: { ...headers, 'content-length': Buffer.byteLength(body) } }),
    body,
  );
const database = new Database();
const queues = new Queues(functionPlans(stackOptions(kinds)).flatMap((plan) => plan.queues));
const waiting = new Set<() => void>();
const stir = () => waiting.forEach((look) => look());
setInterval(stir, 50);

function receive({ QueueUrl, MaxNumberOfMessages }) {
  return new Promise((resolve) => {
    const look = () => {
      const batch = queues.receive(QueueUrl.split(`${STACK}-`)[1], MaxNumberOfMessages, 360);
      if (batch.length === 0) return;
      waiting.delete(look);
      resolve(
        json({
          Messages: batch.map(({ id, body, sender, group }) => ({
            MessageId: id,
            ReceiptHandle: id,
            Body: body,
            MD5OfBody: md5(body),
            Attributes: { SenderId: sender, MessageGroupId: group },
          })),
        }),
      );
    };
    waiting.add(look);
    look();
  });
}

const OWN_OPERATIONS = {
  ReceiveMessage: receive,
  DeleteMessageBatch({ Entries }) {
    queues.delete(queues.messages.filter(({ id }) => Entries.some(({ ReceiptHandle }) => ReceiptHandle === id)));
    return json({ Successful: [], Failed: [] });
  },
  PutEvents: ({ Entries }) => json({ Entries: Entries.map(() => ({})) }),
  DescribeStream: () => json({ StreamDescription: { Shards: [{ ShardId: 'only' }] } }),
  GetShardIterator: () => json({ ShardIterator: '0' }),
  GetRecords({ ShardIterator, Limit }) {
    const Records = database.stream.slice(Number(ShardIterator), Number(ShardIterator) + Limit);
    return json({ Records, NextShardIterator: String(Number(ShardIterator) + Records.length) });
  },
};

function answer(call) {
  if (call.operation in OWN_OPERATIONS) return OWN_OPERATIONS[call.operation](JSON.parse(call.body));
  if (call.service === 'dynamodb') return database.answer(call, { forward } as any);
  return call.service === 'sqs' ? queues.answer(call) : forward(call, motoUrl);
}

await database.start();
createServer({ keepAliveTimeout: 0 }, async (request, response) => {
  const raw = { method: request.method, path: request.url, headers: request.headers, body: await text(request) };
  const call = { ...raw, ...describeAwsCall(raw) };
  const { status, headers, body } = await answer(call);
  response.writeHead(status, { 'content-type': headers['content-type'] }).end(body);
  if (call.service === 'sqs') stir();
}).listen(Number(port), '127.0.0.1');
