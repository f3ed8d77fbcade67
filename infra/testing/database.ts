// DynamoDB for one scenario: dynalite, which is several times faster than moto, and the stream that it lacks.
import {
  type AttributeValue,
  CreateTableCommand,
  type CreateTableInput,
  DescribeTableCommand,
  DynamoDBClient,
} from '@aws-sdk/client-dynamodb';
import { DynamoDBDocumentClient, paginateScan } from '@aws-sdk/lib-dynamodb';
import dynalite from 'dynalite';
import { emulatorSettings } from '../sandbox/aws/moto.ts';
import { listenOnLoopback } from '../sandbox/processes.ts';
import { STACK } from '../sandbox/sandbox.ts';
import { TABLE_SCHEMA } from '../stack/storage.ts';
import { Table } from '../../lib/store/table.ts';
import type { Call } from '../sandbox/cluster/stand-in.ts';
import { type Gateway, json } from './gateway.ts';

type Item = Record<string, AttributeValue | undefined>;
type Key = Record<'pk' | 'sk', { S: string }>;

type Write = { Key?: Key; Item?: Key & Item };

export interface StreamRecord {
  eventName: string;
  eventSource: string;
  dynamodb: { Keys: Key; NewImage: Item; SequenceNumber: string };
}

export class Database {
  readonly stream: StreamRecord[] = [];
  /** For a test's own reads and writes, which no fault touches. */
  table!: Table;
  #endpoint = '';
  #client!: DynamoDBClient;
  readonly #server = dynalite({ createTableMs: 0 });

  readonly #streamsAll: boolean;

  /** By default the stream has only what a function of the stack consumes. */
  constructor({ streamsAll = false } = {}) {
    this.#streamsAll = streamsAll;
  }

  async start() {
    this.#server.keepAliveTimeout = 0;
    this.#endpoint = `http://127.0.0.1:${await listenOnLoopback(this.#server)}`;
    const settings = emulatorSettings(this.#endpoint);
    this.#client = new DynamoDBClient(settings);
    this.table = new Table(STACK, settings);
    await this.#client.send(new CreateTableCommand({ TableName: STACK, ...TABLE_SCHEMA } as CreateTableInput));
    while ((await this.#client.send(new DescribeTableCommand({ TableName: STACK }))).Table?.TableStatus !== 'ACTIVE');
  }

  async answer(call: Call, gateway: Pick<Gateway, 'forward'>) {
    const input = JSON.parse(call.body) as Write & {
      ReturnValues?: string;
      RequestItems?: Record<string, Record<string, Write>[]>;
    };
    const isBatch = call.operation === 'BatchWriteItem';
    const writes = isBatch
      ? Object.values(input.RequestItems?.[STACK] ?? []).flatMap((each) => Object.values(each))
      : [input];
    const streamed = writes.filter(
      ({ Key, Item = Key }) => call.writes && Item && (this.#streamsAll || ['resource', 'outcome'].includes(Item.sk.S)),
    );
    if (streamed.length === 0) return gateway.forward(call, this.#endpoint);

    const isUpdate = call.operation === 'UpdateItem';
    const reply = await gateway.forward(
      isUpdate ? { ...call, body: JSON.stringify({ ...input, ReturnValues: 'ALL_NEW' }) } : call,
      this.#endpoint,
    );
    if (reply.status !== 200) return reply;
    for (const { Key, Item } of streamed) {
      const NewImage = isUpdate ? (JSON.parse(reply.body) as { Attributes: Item }).Attributes : (Item ?? {});
      const { pk, sk } = (Key ?? Item) as Key;
      const dynamodb = { Keys: { pk, sk }, NewImage, SequenceNumber: String(this.stream.length) };
      this.stream.push({
        eventName: isUpdate ? 'MODIFY' : Item ? 'INSERT' : 'REMOVE',
        eventSource: 'aws:dynamodb',
        dynamodb,
      });
    }
    return !isUpdate || input.ReturnValues === 'ALL_NEW' ? reply : json({});
  }

  async items(): Promise<Record<string, unknown>[]> {
    const items: Record<string, unknown>[] = [];
    for await (const page of paginateScan({ client: DynamoDBDocumentClient.from(this.#client) }, { TableName: STACK }))
      items.push(...(page.Items ?? []));
    return items;
  }

  stop() {
    this.#server.close(() => {});
    this.#server.closeAllConnections();
  }
}
