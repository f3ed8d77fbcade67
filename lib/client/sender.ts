import { SendMessageBatchCommand, SQSClient } from '@aws-sdk/client-sqs';
import pRetry from 'p-retry';
import type { CommandInput } from '../api/command.ts';
import { openEnvelope } from '../api/envelope.ts';
import { hashOf } from '../api/hash.ts';
import { FLEET, isCluster, keyOf } from '../api/resource.ts';
import type { StackOutputs } from '../api/stack.ts';
import { isRecord, messageOf } from '../api/values.ts';
import { messageBody, sqsDefaults } from '../cloud/aws.ts';
import { SendFailed } from './errors.ts';
import type { KnownKinds } from './known-kinds.ts';
import type { AwsSettings } from './stack.ts';

export interface Sent {
  id: string;
  messageId: string;
  digest: string;
}

interface Entry {
  index: number;
  id: string;
  queueUrl: string;
  group: string;
  body: string;
}

const BATCH_ENTRIES = 10;
const BATCH_BYTES = 1_000_000;
const MAX_GROUP_LENGTH = 128;

/** Puts commands on the right queue, in batches, keeping the order of each resource's commands. */
export class Sender {
  readonly #sqs: SQSClient;
  readonly #outputs: StackOutputs;
  readonly #kinds: KnownKinds;

  constructor(outputs: StackOutputs, kinds: KnownKinds, aws: AwsSettings) {
    this.#sqs = new SQSClient({ ...sqsDefaults, ...aws });
    this.#outputs = outputs;
    this.#kinds = kinds;
  }

  async send(commands: readonly CommandInput[]): Promise<Sent[]> {
    const entries = commands.map((command, index) => this.#entry(command, index));
    const messageIds = new Map<number, string>();
    try {
      for (const batch of batches(entries)) await this.#sendBatch(batch, messageIds);
    } catch (error) {
      throw new SendFailed(
        entries.filter(({ index }) => !messageIds.has(index)).map(({ id }) => id),
        messageOf(error),
      );
    }
    return entries.map(({ id, index, body }) => ({
      id,
      messageId: messageIds.get(index) ?? '',
      digest: openEnvelope(body).digest,
    }));
  }

  /** SendMessageBatch succeeds even when entries fail. */
  async #sendBatch(batch: Entry[], messageIds: Map<number, string>): Promise<void> {
    let isPassing = false;
    const attempt = async () => {
      isPassing = false;
      const Entries = batch
        .filter(({ index }) => !messageIds.has(index))
        .map(({ index, body, group }) => ({ Id: String(index), MessageBody: body, MessageGroupId: group }));
      const { Successful = [], Failed = [] } = await this.#sqs.send(
        new SendMessageBatchCommand({ QueueUrl: batch[0]?.queueUrl, Entries }),
      );
      for (const { Id, MessageId = '' } of Successful) messageIds.set(Number(Id), MessageId);
      isPassing = Failed.every(({ SenderFault }) => !SenderFault);
      if (Failed.length > 0) throw new Error(Failed[0]?.Message ?? Failed[0]?.Code);
    };
    await pRetry(attempt, { retries: 5, minTimeout: 50, randomize: true, shouldRetry: () => isPassing });
  }

  #entry(command: CommandInput, index: number): Entry {
    const manifest = 'manifest' in command ? command.manifest : { kind: command.kind, metadata: command };
    const {
      name,
      generateName,
      namespace = 'default',
    }: Record<string, unknown> = isRecord(manifest.metadata) ? manifest.metadata : {};
    const kind = String(manifest.kind);
    const { adminOnly, scope, ordered } = this.#kinds.find(kind) ?? {};
    const key = keyOf({
      cluster: String(isCluster({ kind }) ? name : (command.cluster ?? FLEET)),
      kind,
      namespace: scope === 'cluster' ? undefined : String(namespace),
      name: ordered ? '' : String(name ?? generateName),
    });
    return {
      index,
      id: command.id,
      queueUrl: adminOnly || command.action === 'restore' ? this.#outputs.AdminQueueUrl : this.#outputs.CommandQueueUrl,
      group: key.length <= MAX_GROUP_LENGTH && /^[!-~]+$/.test(key) ? key : hashOf(key, 64),
      body: messageBody(command),
    };
  }
}

/** A batch holds one command of a group, or retrying a failed entry could put it behind its successor. */
function batches(entries: Entry[]): Entry[][] {
  const all: Entry[][] = [];
  for (const entry of entries) {
    const last = all.at(-1) ?? [];
    const bytes = [...last, entry].reduce((sum, { body }) => sum + Buffer.byteLength(body), 0);
    const fits =
      last.length < BATCH_ENTRIES &&
      bytes <= BATCH_BYTES &&
      last.every(({ queueUrl, group }) => queueUrl === entry.queueUrl && group !== entry.group);
    if (last.length > 0 && fits) last.push(entry);
    else all.push([entry]);
  }
  return all;
}
