// EventBridge Scheduler on the harness's clock, for schedules that send to a queue.
import { nextFiring } from '../sandbox/aws/schedule-expression.ts';
import type { Call } from '../sandbox/cluster/stand-in.ts';
import { STACK } from '../sandbox/sandbox.ts';
import { json } from './gateway.ts';
import type { Queues } from './queues.ts';

/** Times are epoch seconds, as on the wire. */
interface Stored {
  GroupName?: string;
  ScheduleExpression: string;
  State?: string;
  StartDate?: number;
  CreationDate?: number;
  Target: { Arn: string; Input: string };
}

const refusal = (type: string, status: number) => json({ Message: type }, status, { 'x-amzn-errortype': type });

export class Scheduler {
  /** By `group/name`, as the API has them. */
  readonly schedules = new Map<string, Stored>();
  readonly #next = new WeakMap<object, number | undefined>();
  readonly #queues: Queues;

  constructor(queues: Queues) {
    this.#queues = queues;
  }

  answer({ method, path, body }: Call) {
    const { pathname, searchParams } = new URL(path, 'http://127.0.0.1');
    const input = JSON.parse(body || '{}') as Stored;
    const key = `${input.GroupName ?? searchParams.get('groupName')}/${pathname.split('/')[2]}`;
    const known = this.schedules.get(key);
    if (method === 'POST' && known) return refusal('ConflictException', 409);
    if (method !== 'POST' && !known) return refusal('ResourceNotFoundException', 404);
    if (method === 'GET') return json(known);
    if (method === 'DELETE') return json({ deleted: this.schedules.delete(key) });

    if ((input.StartDate ?? Infinity) * 1000 < Date.now() - 300_000) return refusal('ValidationException', 400);
    const schedule = { State: 'ENABLED', CreationDate: known?.CreationDate ?? Date.now() / 1000, ...input };
    this.schedules.set(key, schedule);
    const StartDate = input.StartDate ? new Date(input.StartDate * 1000) : undefined;
    this.#next.set(schedule, nextFiring({ ...input, StartDate }, undefined, Date.now()));
    return json({ ScheduleArn: key });
  }

  /** Fires each schedule that is due, once however many times it has missed. */
  fire() {
    for (const schedule of this.schedules.values()) {
      let at = this.#next.get(schedule);
      if (at === undefined || at > Date.now()) continue;
      while (at !== undefined && at <= Date.now()) at = nextFiring({ ...schedule, StartDate: undefined }, at, at);
      this.#next.set(schedule, at);
      const { Arn, Input } = schedule.Target;
      if (schedule.State === 'ENABLED')
        this.#queues.send(Arn.split(`:${STACK}-`)[1] ?? '', Input, { sender: 'SCHEDULER' });
    }
  }
}
