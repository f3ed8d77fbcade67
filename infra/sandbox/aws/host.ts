// The Lambda host: a process that feeds the built bundles AWS-shaped events, as the template says.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { DeleteMessageBatchCommand, ReceiveMessageCommand, SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { timestamp } from '../../../lib/api/values.ts';
import { SCHEDULED_TIME } from '../../stack/names.ts';
import { allowOnlyLoopback } from '../loopback.ts';
import { type Handler, lambdaContext, matchesFilter, sqsRecord } from './lambda-runtime.ts';
import type { HostPlan } from './provision.ts';
import { nextFiring } from './schedule-expression.ts';
import { followStream } from './stream.ts';

export interface HostSettings {
  plan: HostPlan;
  /** Where handlers' paths start. */
  root: string;
  /** Hosts beyond loopback: the user's own API server. */
  allowedHosts: string[];
}

const CONCURRENCY_PER_QUEUE = 8;
const RETRY_MS = 1_000;

const { plan, root, allowedHosts } = JSON.parse(readFileSync(process.argv[2] ?? '', 'utf8')) as HostSettings;
allowOnlyLoopback(allowedHosts);
// Every function has the same variables, so one process can hold them all.
for (const { Environment } of Object.values(plan.functions)) Object.assign(process.env, Environment.Variables);

const sqs = new SQSClient({ useQueueUrlAsEndpoint: false });
const urlOf = (queueArn: string) => `${process.env.AWS_ENDPOINT_URL}/${queueArn.split(':').slice(4).join('/')}`;

/** The ids of the records that failed; nothing if the whole invocation did. */
async function invoke(id: string, event: unknown): Promise<string[] | undefined> {
  const { Handler: path = '', FunctionName = id, Timeout = 3 } = plan.functions[id] ?? {};
  try {
    const { handler } = (await import(pathToFileURL(join(root, path.replace(/\.handler$/, '.mjs'))).href)) as {
      handler: Handler;
    };
    const response = await handler(event, lambdaContext(FunctionName, Timeout));
    return response?.batchItemFailures?.map(({ itemIdentifier }) => itemIdentifier) ?? [];
  } catch (error) {
    console.error(`${FunctionName} failed:`, error);
    return undefined;
  }
}

async function pollQueue({ FunctionName, EventSourceArn, BatchSize }: HostPlan['mappings'][number]): Promise<never> {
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

async function pollStream({
  FunctionName,
  EventSourceArn,
  BatchSize,
  FilterCriteria,
}: HostPlan['mappings'][number]): Promise<void> {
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

async function runSchedule({
  ScheduleExpression,
  ScheduleExpressionTimezone,
  Target,
}: HostPlan['schedules'][number]): Promise<void> {
  let at: number | undefined;
  while ((at = nextFiring(ScheduleExpression, ScheduleExpressionTimezone, at, Date.now())) !== undefined) {
    // In steps, as a timer cannot span a month.
    while (Date.now() < at) await sleep(Math.min(at - Date.now(), 60_000));
    const input = Target.Input?.replaceAll(SCHEDULED_TIME, timestamp(at).replace(/\.\d+Z$/, 'Z'));
    if (Target.Arn in plan.functions) await invoke(Target.Arn, {});
    else
      await sqs.send(
        new SendMessageCommand({
          QueueUrl: urlOf(Target.Arn),
          MessageBody: input,
          MessageGroupId: Target.SqsParameters?.MessageGroupId,
        }),
      );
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

await Promise.all([
  ...plan.mappings.map((mapping) =>
    persist(() => (mapping.EventSourceArn.includes(':sqs:') ? pollQueue : pollStream)(mapping)),
  ),
  ...plan.schedules.map((schedule) => persist(() => runSchedule(schedule))),
]);
