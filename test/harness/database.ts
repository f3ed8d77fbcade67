// DynamoDB for one scenario: dynalite, which is several times faster than moto, and the stream that it lacks.
import { CreateTableCommand, DescribeTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { DynamoDBDocumentClient, paginateScan } from '@aws-sdk/lib-dynamodb';
import dynalite from 'dynalite';
import { emulatorSettings } from '../../infra/sandbox/aws/moto.ts';
import { listenOnLoopback } from '../../infra/sandbox/processes.ts';
import { STACK } from '../../infra/sandbox/sandbox.ts';
import { TABLE_SCHEMA } from '../../infra/stack/storage.ts';
import { Table } from '../../lib/store/table.ts';
import { type Call, type Gateway, json } from './gateway.ts';

export class Database {
  /** Records of writes to resource and outcome items. */
  readonly stream: any[] = [];
  /** For a test's own reads and writes, which no fault touches. */
  table!: Table;
  #endpoint = '';
  #client!: DynamoDBClient;
  readonly #server = dynalite({ createTableMs: 0 });

  async start() {
    this.#server.keepAliveTimeout = 0;
    this.#endpoint = `http://127.0.0.1:${await listenOnLoopback(this.#server)}`;
    const settings = emulatorSettings(this.#endpoint);
    this.#client = new DynamoDBClient(settings);
    this.table = new Table(STACK, settings);
    await this.#client.send(new CreateTableCommand({ TableName: STACK, ...(TABLE_SCHEMA as any) }));
    while ((await this.#client.send(new DescribeTableCommand({ TableName: STACK }))).Table?.TableStatus !== 'ACTIVE');
  }

  async answer(call: Call, gateway: Pick<Gateway, 'forward'>) {
    const input = JSON.parse(call.body);
    const { pk, sk } = input.Key ?? input.Item ?? {};
    if (!call.writes || !['resource', 'outcome'].includes(sk?.S)) return gateway.forward(call, this.#endpoint);

    const body = JSON.stringify(input.Key ? { ...input, ReturnValues: 'ALL_NEW' } : input);
    const reply = await gateway.forward({ ...call, body }, this.#endpoint);
    if (reply.status !== 200) return reply;
    const NewImage = input.Item ?? JSON.parse(reply.body).Attributes;
    const dynamodb = { Keys: { pk, sk }, NewImage, SequenceNumber: String(this.stream.length) };
    this.stream.push({ eventName: input.Item ? 'INSERT' : 'MODIFY', eventSource: 'aws:dynamodb', dynamodb });
    return input.ReturnValues === 'ALL_NEW' ? reply : json({});
  }

  async items(): Promise<any[]> {
    const items: any[] = [];
    for await (const page of paginateScan({ client: DynamoDBDocumentClient.from(this.#client) }, { TableName: STACK }))
      items.push(...(page.Items ?? []));
    return items;
  }

  stop() {
    this.#server.close(() => {});
    this.#server.closeAllConnections();
  }
}
