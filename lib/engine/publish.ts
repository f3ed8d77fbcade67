import { EventBridgeClient, PutEventsCommand, type PutEventsRequestEntry } from '@aws-sdk/client-eventbridge';
import { PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import type { DynamoDBBatchResponse, DynamoDBRecord } from 'aws-lambda';
import pMap from 'p-map';
import pRetry from 'p-retry';
import { EVENT_SOURCE, type Outcome, Transition } from '../api/events.ts';
import { retentionDays } from '../api/limits.ts';
import { keyOf } from '../api/resource.ts';
import { chunks } from '../api/values.ts';
import { awsDefaults } from '../cloud/aws.ts';
import { environment } from '../cloud/environment.ts';
import { Feed } from '../store/feed.ts';
import { expiryAfter, FORMAT, itemKeys, type Owner, type ValueItem } from '../store/items.ts';
import { sendTo, table } from './backend.ts';
import { tellOwners } from './child-news.ts';
import { noticeMessage } from './notices.ts';
import { logger } from './telemetry.ts';

/** The queue that records gaps in history. */
const STREAM_FAILURES = 'stream-failures';
const EVENTS_PER_CALL = 10;
/** Records per unit of progress: after a failure, only its unit and the later ones are replayed. */
const RECORDS_PER_UNIT = 25;

let eventBridge: EventBridgeClient | undefined;
let sns: SNSClient | undefined;

/** Copies transitions to history and the feed, and publishes them and outcomes on the bus: in order, and at least once. */
export async function publish(records: DynamoDBRecord[]): Promise<DynamoDBBatchResponse> {
  let done = 0;
  try {
    const contents = await pMap(records, contentOf, { concurrency: RECORDS_PER_UNIT });
    // All of it first: if the bus is down until Lambda gives up, the table still has every transition.
    await store(contents);
    for (const unit of chunks(contents, RECORDS_PER_UNIT)) {
      await announce(unit);
      done += unit.length;
    }
    return { batchItemFailures: [] };
  } catch (error) {
    logger.error('cannot publish stream records', { error });
    return { batchItemFailures: [{ itemIdentifier: records[done]?.dynamodb?.SequenceNumber ?? '' }] };
  }
}

interface Content {
  transitions: Transition[];
  outcomes: Outcome[];
  owner?: Owner;
}

async function contentOf({ dynamodb }: DynamoDBRecord): Promise<Content> {
  const { pk, sk, transitions, value, owner } = dynamodb?.NewImage ?? {};
  try {
    if (sk?.S !== 'outcome')
      return {
        transitions: Transition.array().parse(JSON.parse(transitions?.S ?? '[]')),
        outcomes: [],
        owner: owner?.S ? (JSON.parse(owner.S) as Owner) : undefined,
      };
    // An outcome in format 1 may hold its answer, which is for the sender and not for everyone on the bus.
    const { answer: _answer, ...outcome } = JSON.parse(value?.S ?? '') as Outcome;
    return { transitions: [], outcomes: [outcome] };
  } catch {
    // Retrying cannot mend it, and would hold up every other resource on the shard.
    logger.error('skipping an unreadable stream record', { resource: pk?.S });
    await sendTo(STREAM_FAILURES, 'stream', { unreadable: pk?.S, sequenceNumber: dynamodb?.SequenceNumber });
    return { transitions: [], outcomes: [] };
  }
}

async function store(contents: Content[]): Promise<void> {
  const history = new Map<string, ValueItem>();
  const all = contents.flatMap(({ transitions }) => transitions);
  for (const transition of all) {
    const key = itemKeys.history(keyOf(transition.resource), transition.uid, transition.sequence);
    history.set(key.sk, {
      ...key,
      format: FORMAT,
      value: JSON.stringify(transition),
      ttl: expiryAfter(retentionDays.history),
    });
  }
  await table().writeAll([...history.values()]);
  await new Feed(table()).append(all);
}

async function announce(contents: Content[]): Promise<void> {
  // First, as a release waits for it.
  await tellOwners(
    contents.flatMap(({ transitions, owner }) =>
      owner && 'key' in owner ? transitions.map((transition) => ({ parent: owner, transition })) : [],
    ),
  );
  const entry = (DetailType: string, detail: unknown) => ({
    EventBusName: environment.eventBusName,
    Source: EVENT_SOURCE,
    DetailType,
    Detail: JSON.stringify(detail),
  });
  const entries = contents.flatMap(({ transitions, outcomes }) => [
    ...transitions.map((transition) => entry('Transition', transition)),
    ...outcomes.map((outcome) => entry('Outcome', outcome)),
  ]);
  for (const batch of chunks(entries, EVENTS_PER_CALL)) await putEvents(batch);
  await notify(contents.flatMap(({ transitions }) => transitions));
}

/** A topic that refuses must not hold up history. The alarms still tell that something is wrong. */
async function notify(transitions: Transition[]): Promise<void> {
  const TopicArn = environment.alarmTopicArn;
  const notice = TopicArn && noticeMessage(environment.stack, transitions);
  if (!notice) return;
  await (sns ??= new SNSClient(awsDefaults))
    .send(
      new PublishCommand({
        TopicArn,
        Subject: notice.subject,
        Message: JSON.stringify(notice.bodies),
        MessageStructure: 'json',
      }),
    )
    .catch((error: unknown) =>
      logger.error('cannot send a notice to the alarm topic', { subject: notice.subject, error }),
    );
}

/** PutEvents succeeds even when entries fail. */
async function putEvents(entries: PutEventsRequestEntry[]): Promise<void> {
  const client = (eventBridge ??= new EventBridgeClient(awsDefaults));
  const refused = new Error('EventBridge kept refusing some events');
  let left = entries;
  const attempt = async () => {
    const { Entries: results = [] } = await client.send(new PutEventsCommand({ Entries: left }));
    left = left.filter((_, index) => results[index]?.ErrorCode);
    if (left.length > 0) throw refused;
  };
  await pRetry(attempt, { retries: 3, minTimeout: 50, shouldRetry: ({ error }) => error === refused });
}
