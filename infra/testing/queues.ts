// SQS on the harness's clock: delays, visibility, FIFO groups and dead letters.
import { createHash } from 'node:crypto';
import { STACK } from '../sandbox/sandbox.ts';
import type { Call } from '../sandbox/cluster/stand-in.ts';
import { awsError, json } from './gateway.ts';

interface Entry {
  Id?: string;
  MessageBody: string;
  MessageGroupId?: string;
  DelaySeconds?: number;
}

export interface Message {
  id: string;
  queue: string;
  body: string;
  group?: string;
  sender: string;
  sentAt: number;
  visibleAt: number;
  receives: number;
}

const MAX_RECEIVES = 10;

export const md5 = (body: string) => createHash('md5').update(body).digest('hex');
export const isStepQueue = (queue: string) => !queue.endsWith('.fifo') && queue !== 'run-action';

export class Queues {
  messages: Message[] = [];
  readonly deadLetters: Message[] = [];
  /** What becomes of each step message: a copy is delivered after each of the returned extra delays, in seconds. */
  stepDelivery: (sentBy: string) => number[] = () => [0];
  readonly #names: Set<string>;
  readonly #sent = new Map<string, number>();

  constructor(names: string[]) {
    this.#names = new Set(names);
  }

  answer({ operation, body, accessKey = '', caller }: Call) {
    const input = JSON.parse(body) as Entry & { QueueUrl: string; Entries: Entry[] };
    const queue = input.QueueUrl.split('/').at(-1)?.replace(`${STACK}-`, '') ?? '';
    if (!this.#names.has(queue)) return awsError('QueueDoesNotExist');
    const send = ({ Id, MessageBody, MessageGroupId, DelaySeconds }: Entry) => ({
      Id,
      MessageId: this.send(queue, MessageBody, {
        group: MessageGroupId,
        sender: caller ?? accessKey,
        delaySeconds: DelaySeconds,
      }),
      MD5OfMessageBody: md5(MessageBody),
    });
    if (/[\uFFFE\uFFFF]/.test(body)) return awsError('InvalidMessageContents');
    if (operation === 'SendMessageBatch') return json({ Successful: input.Entries.map(send), Failed: [] });
    const delay = input.DelaySeconds ?? 0;
    return operation === 'SendMessage' && Number.isInteger(delay) && delay >= 0 && delay <= 900
      ? json(send(input))
      : awsError('InvalidParameterValue');
  }

  /** Ids count up for each queue, so two runs of a scenario give their resources the same uids. */
  send(queue: string, body: string, { group = 'group', sender = 'TESTER', delaySeconds = 0 } = {}): string {
    this.#sent.set(queue, (this.#sent.get(queue) ?? 0) + 1);
    const id = `${queue}-${this.#sent.get(queue)}`;
    for (const [copy, extra] of (isStepQueue(queue) ? this.stepDelivery(sender) : [0]).entries()) {
      const visibleAt = Date.now() + Math.round((delaySeconds + extra) * 1000);
      this.messages.push({
        id: copy ? `${id}-copy-${copy}` : id,
        queue,
        body,
        group,
        sender,
        sentAt: Date.now(),
        visibleAt,
        receives: 0,
      });
    }
    return id;
  }

  /** Hides and returns up to `limit` visible messages. On a FIFO queue, none from behind a hidden one of its group. */
  receive(queue: string, limit: number, visibilitySeconds: number): Message[] {
    this.deadLetters.push(
      ...this.messages.filter((message) => message.receives >= MAX_RECEIVES && message.visibleAt <= Date.now()),
    );
    this.delete(this.deadLetters);
    const batch = this.visible(queue).slice(0, limit);
    for (const message of batch)
      Object.assign(message, { visibleAt: Date.now() + visibilitySeconds * 1000, receives: message.receives + 1 });
    return batch;
  }

  visible(queue: string): Message[] {
    const blocked = new Set();
    return this.messages.filter((message) => {
      if (message.queue !== queue) return false;
      if (message.visibleAt > Date.now() && queue.endsWith('.fifo')) blocked.add(message.group);
      return message.visibleAt <= Date.now() && !blocked.has(message.group);
    });
  }

  delete(done: Message[]) {
    if (done.length > 0) this.messages = this.messages.filter((message) => !done.includes(message));
  }

  purgeStepQueues() {
    this.delete(this.messages.filter(({ queue }) => isStepQueue(queue)));
  }

  nextVisibleAt(): number {
    return this.messages.reduce(
      (next, { visibleAt }) => (visibleAt > Date.now() ? Math.min(next, visibleAt) : next),
      Infinity,
    );
  }
}
