import { ConditionalCheckFailedException, DynamoDBClient, type DynamoDBClientConfig } from '@aws-sdk/client-dynamodb';
import {
  BatchGetCommand,
  BatchWriteCommand,
  DeleteCommand,
  DynamoDBDocumentClient,
  GetCommand,
  paginateQuery,
  paginateScan,
  PutCommand,
  UpdateCommand,
} from '@aws-sdk/lib-dynamodb';
import pMap from 'p-map';
import pRetry from 'p-retry';
import { chunks } from '../api/values.ts';
import { type ItemKey, LIST_INDEX } from './items.ts';

/** In expressions, `#name` is the attribute `name`, and `:name` is `values.name`. */
export interface Guard {
  when?: string;
  values?: Record<string, unknown>;
}

export interface Update<Item> extends Guard {
  /** `undefined` removes an attribute. */
  set?: Partial<Item>;
  /** Attributes computed by DynamoDB, such as `if_not_exists(#ticket, :ticket)`. */
  compute?: Partial<Record<keyof Item, string>>;
  add?: Partial<Record<keyof Item, number>>;
  /** Leave the item out of the reply. */
  quiet?: boolean;
}

export interface QueryOptions {
  index?: string;
  backwards?: boolean;
  /** Items for each request, for a reader who stops early. */
  pageSize?: number;
}

const BATCH_RETRY = { retries: 6, minTimeout: 25, randomize: true };

/** The one table: consistent reads, and conditional writes whose refusal is a result, not an error. */
export class Table {
  readonly #name: string;
  readonly #client: DynamoDBDocumentClient;

  constructor(name: string, config: DynamoDBClientConfig = {}) {
    this.#name = name;
    this.#client = DynamoDBDocumentClient.from(new DynamoDBClient(config), {
      marshallOptions: { removeUndefinedValues: true },
    });
  }

  async get<Item>({ pk, sk }: ItemKey): Promise<Item | undefined> {
    const { Item } = await this.#client.send(
      new GetCommand({ TableName: this.#name, Key: { pk, sk }, ConsistentRead: true }),
    );
    return Item as Item | undefined;
  }

  /** In the order of `keys`, which may repeat. */
  async getAll<Items extends unknown[]>(keys: { [I in keyof Items]: ItemKey }): Promise<Partial<Items>> {
    const idOf = ({ pk, sk }: ItemKey) => `${pk}\n${sk}`;
    const found = new Map<string, unknown>();
    const unique = [...new Map(keys.map((key) => [idOf(key), key])).values()];
    await inBatches<object>(unique, 100, async (Keys) => {
      const reply = await this.#client.send(
        new BatchGetCommand({ RequestItems: { [this.#name]: { Keys, ConsistentRead: true } } }),
      );
      for (const item of reply.Responses?.[this.#name] ?? []) found.set(idOf(item as ItemKey), item);
      return reply.UnprocessedKeys?.[this.#name]?.Keys ?? [];
    });
    return keys.map((key) => found.get(idOf(key))) as Partial<Items>;
  }

  async put(item: ItemKey, guard: Guard = {}): Promise<boolean> {
    const command = new PutCommand({ TableName: this.#name, Item: item, ...expressions(guard) });
    return (await unlessRefused(this.#client.send(command))) !== undefined;
  }

  async delete({ pk, sk }: ItemKey, guard: Guard = {}): Promise<void> {
    await unlessRefused(
      this.#client.send(new DeleteCommand({ TableName: this.#name, Key: { pk, sk }, ...expressions(guard) })),
    );
  }

  /** The item afterwards; nothing if the condition refused the write. */
  async update<Item>(
    { pk, sk }: ItemKey,
    { set = {}, compute = {}, add = {}, quiet, when, values }: Update<Item>,
  ): Promise<Item | undefined> {
    const assigned = Object.entries(set).filter(([, value]) => value !== undefined);
    const clauses = {
      SET: [
        ...assigned.map(([name]) => `#${name} = :set_${name}`),
        ...Object.entries(compute).map(([name, how]) => `#${name} = ${String(how)}`),
      ],
      ADD: Object.keys(add).map((name) => `#${name} :set_${name}`),
      REMOVE: Object.entries(set).flatMap(([name, value]) => (value === undefined ? [`#${name}`] : [])),
    };
    const UpdateExpression = Object.entries(clauses)
      .flatMap(([verb, parts]) => (parts.length > 0 ? [`${verb} ${parts.join(', ')}`] : []))
      .join(' ');
    const own = Object.fromEntries(
      [...assigned, ...Object.entries(add)].map(([name, value]) => [`set_${name}`, value]),
    );
    const command = new UpdateCommand({
      TableName: this.#name,
      Key: { pk, sk },
      UpdateExpression,
      ReturnValues: quiet ? 'NONE' : 'ALL_NEW',
      ...expressions({ when, values: { ...values, ...own } }, UpdateExpression),
    });
    const reply = await unlessRefused(this.#client.send(command));
    return reply && ((reply.Attributes ?? { pk, sk }) as Item);
  }

  /** Unconditional, and not atomic. */
  async writeAll(puts: ItemKey[], deletes: ItemKey[] = []): Promise<void> {
    const requests = [
      ...puts.map((Item) => ({ PutRequest: { Item } })),
      ...deletes.map((Key) => ({ DeleteRequest: { Key } })),
    ];
    await inBatches<object>(requests, 25, async (batch) => {
      const reply = await this.#client.send(new BatchWriteCommand({ RequestItems: { [this.#name]: batch } }));
      return reply.UnprocessedItems?.[this.#name] ?? [];
    });
  }

  async *query<Item>(
    condition: string,
    values: Record<string, unknown>,
    { index, backwards, pageSize }: QueryOptions = {},
  ): AsyncGenerator<Item> {
    const { ConditionExpression: KeyConditionExpression, ...placeholders } = expressions({ when: condition, values });
    const input = {
      TableName: this.#name,
      IndexName: index,
      ConsistentRead: !index,
      ScanIndexForward: !backwards,
      KeyConditionExpression,
      ...placeholders,
    };
    for await (const page of paginateQuery({ client: this.#client, pageSize }, input))
      yield* (page.Items ?? []) as Item[];
  }

  /** Reads the whole table, so it is for an admin's export and for no function. */
  async scan<Item>(filter: string, values: Record<string, unknown>): Promise<Item[]> {
    const { ConditionExpression: FilterExpression, ...placeholders } = expressions({ when: filter, values });
    const input = { TableName: this.#name, ConsistentRead: true, FilterExpression, ...placeholders };
    return (await collect(paginateScan({ client: this.#client }, input))).flatMap(({ Items = [] }) => Items as Item[]);
  }

  /** The items of one partition whose sort key starts with `sk`. */
  async below<Item>({ pk, sk }: ItemKey): Promise<Item[]> {
    return collect(this.query<Item>(`#pk = :pk${sk && ' AND begins_with(#sk, :sk)'}`, { pk, sk }));
  }

  /** Keys of live resources, from an index that may lag by a moment. */
  async listKeys(listKey: string, prefix = ''): Promise<string[]> {
    const condition = `#listKey = :listKey${prefix && ' AND begins_with(#pk, :prefix)'}`;
    const items = await collect(this.query<ItemKey>(condition, { listKey, prefix }, { index: LIST_INDEX }));
    return items.map(({ pk }) => pk);
  }
}

async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

/** `send` returns what DynamoDB left unprocessed, which is sent again. */
async function inBatches<T>(items: T[], size: number, send: (batch: T[]) => Promise<T[]>): Promise<void> {
  const throttled = new Error('DynamoDB kept leaving part of a batch unprocessed');
  const sendWhole = (batch: T[]) => {
    let left = batch;
    const attempt = async () => {
      left = await send(left);
      if (left.length > 0) throw throttled;
    };
    return pRetry(attempt, { ...BATCH_RETRY, shouldRetry: ({ error }) => error === throttled });
  };
  await pMap(chunks(items, size), sendWhole, { concurrency: 4 });
}

/** DynamoDB refuses placeholders that no expression uses, so they are read off the expressions. */
function expressions({ when, values = {} }: Guard, other = '') {
  const used = (pattern: RegExp, valueOf: (name: string) => unknown) => {
    const tokens = `${when ?? ''} ${other}`.match(pattern);
    return tokens ? Object.fromEntries(tokens.map((token) => [token, valueOf(token.slice(1))])) : undefined;
  };
  return {
    ConditionExpression: when,
    ExpressionAttributeNames: used(/#\w+/g, (name) => name) as Record<string, string> | undefined,
    ExpressionAttributeValues: used(/:\w+/g, (name) => values[name]),
  };
}

async function unlessRefused<T>(write: Promise<T>): Promise<T | undefined> {
  try {
    return await write;
  } catch (error) {
    if (error instanceof ConditionalCheckFailedException) return undefined;
    throw error;
  }
}
