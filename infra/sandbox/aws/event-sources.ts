// Feeds functions AWS-shaped events from the emulator's queues and stream, and from schedules, as the template says.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { DeleteMessageBatchCommand, ReceiveMessageCommand, SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { type Handler, matchesFilter, sqsRecord } from './lambda-runtime.ts';
import type { HostPlan } from './provision.ts';
import { nextFiring } from './schedule-expression.ts';
import { createGroups, createSchedule, fireSchedules, type Send } from './scheduler.ts';
import { followStream } from './stream.ts';

export interface HostSettings {
  plan: HostPlan;
  /** Where handlers' paths start. */
  root: string;
  /** Hosts beyond loopback: the user's own API server. */
  allowedHosts: string[];
}

export type HostedFunction = HostPlan['functions'][string];
/** Runs the function of this logical id. Returns the ids of the records that failed; nothing if all of it did. */
type Invoke = (id: string, event: unknown) => Promise<string[] | undefined>;

const CONCURRENCY_PER_QUEUE = 8;
const RETRY_MS = 1_000;

/** A host's one argument is the file that holds them. */
export const readHostSettings = () => JSON.parse(readFileSync(process.argv[2] ?? '', 'utf8')) as HostSettings;

const sqs = new SQSClient({ useQueueUrlAsEndpoint: false });
const urlOf = (queueArn: string) => `${process.env.AWS_ENDPOINT_URL}/${queueArn.split(':').slice(4).join('/')}`;

export async function feedFunctions(
  plan: HostPlan,
  run: (hosted: HostedFunction, event: unknown) => ReturnType<Handler>,
): Promise<void> {
  const invoke: Invoke = async (id, event) => {
    const hosted = plan.functions[id];
    try {
      if (!hosted) throw new Error('the template has no such function');
      const response = await run(hosted, event);
      return response?.batchItemFailures?.map(({ itemIdentifier }) => itemIdentifier) ?? [];
    } catch (error) {
      console.error(`${hosted?.FunctionName ?? id} failed:`, error);
      return undefined;
    }
  };
  await createGroups(Object.values(plan.functions)[0]?.Environment.Variables.LULLPLANE_STACK ?? '');
  await Promise.all([
    ...plan.mappings.map((mapping) =>
      persist(() => (mapping.EventSourceArn.includes(':sqs:') ? pollQueue : pollStream)(mapping, invoke)),
    ),
    ...plan.schedules.map((schedule) => persist(() => runSchedule(schedule, invoke))),
    // Only in the host that runs the functions, as a sandbox may have a second.
    plan.mappings.length > 0 && persist(() => fireSchedules(send)),
  ]);
}

async function pollQueue(
  { FunctionName, EventSourceArn, BatchSize }: HostPlan['mappings'][number],
  invoke: Invoke,
): Promise<never> {
  const QueueUrl = urlOf(EventSourceArn);
  const running = new Set<Promise<void>>();
  for (;;) {
    // A long poll of the emulator's never notices that a message group was released, and spins meanwhile.
    const holdsGroups = EventSourceArn.endsWith('.fifo') && running.size > 0;
    const receive = new ReceiveMessageCommand({
      QueueUrl,
      MaxNumberOfMessages: BatchSize,
      WaitTimeSeconds: holdsGroups ? 0 : 20,
      MessageSystemAttributeNames: ['All'],
    });
    const { Messages = [] } = await sqs.send(receive);
    if (Messages.length === 0) {
      if (holdsGroups && running.size > 0) await Promise.race([...running, sleep(RETRY_MS)]);
      continue;
    }
    const work = invoke(FunctionName, { Records: Messages.map((message) => sqsRecord(EventSourceArn, message)) })
      .then(async (failed) => {
        const done = Messages.filter(({ MessageId = '' }) => failed && !failed.includes(MessageId));
        const Entries = done.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
        if (Entries.length > 0) await sqs.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }));
      })
      .catch(console.error)
      .finally(() => running.delete(work));
    running.add(work);
    if (running.size >= CONCURRENCY_PER_QUEUE) await Promise.race(running);
  }
}

async function pollStream(
  { FunctionName, EventSourceArn, BatchSize, FilterCriteria }: HostPlan['mappings'][number],
  invoke: Invoke,
): Promise<void> {
  const patterns = FilterCriteria?.Filters.map(({ Pattern }) => JSON.parse(Pattern) as unknown) ?? [{}];
  for await (const page of followStream(EventSourceArn, {}, BatchSize)) {
    let Records = page.filter((record) => patterns.some((pattern) => matchesFilter(pattern, record)));
    while (Records.length > 0) {
      const failed = await invoke(FunctionName, { Records });
      if (failed?.length === 0) break;
      Records = Records.slice(
        Math.max(
          0,
          Records.findIndex(({ dynamodb }) => failed?.includes(dynamodb?.SequenceNumber ?? '')),
        ),
      );
      await sleep(RETRY_MS);
    }
  }
}

const send: Send = (queueArn, MessageBody, MessageGroupId) =>
  sqs.send(new SendMessageCommand({ QueueUrl: urlOf(queueArn), MessageBody, MessageGroupId }));

/** The emulator keeps those that send to a queue, as steps read them. It knows nothing of our functions. */
async function runSchedule(schedule: HostPlan['schedules'][number], invoke: Invoke): Promise<void> {
  if (schedule.Target.Arn.includes(':sqs:')) return createSchedule(schedule);
  let at: number | undefined;
  while ((at = nextFiring(schedule, at, Date.now())) !== undefined) {
    // In steps, as a timer cannot span a month.
    while (Date.now() < at) await sleep(Math.min(at - Date.now(), 60_000));
    await invoke(schedule.Target.Arn, {});
  }
}

/** Lambda's pollers outlive any fault. */
async function persist(work: () => Promise<unknown>): Promise<void> {
  while (
    await work().then(
      () => false,
      (error: unknown) => (console.error(error), true),
    )
  )
    await sleep(RETRY_MS);
}
