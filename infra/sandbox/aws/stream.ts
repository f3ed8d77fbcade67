import { setTimeout as sleep } from 'node:timers/promises';
import {
  type _Record,
  DescribeStreamCommand,
  DynamoDBStreamsClient,
  GetRecordsCommand,
  GetShardIteratorCommand,
} from '@aws-sdk/client-dynamodb-streams';
import type { AwsSettings } from '../../../lib/client/stack.ts';

const IDLE_MS = 200;

/** Follows the emulator's stream, which has a single shard, from its start. Yields an empty page when idle. */
export async function* followStream(StreamArn: string, aws: AwsSettings, limit = 100): AsyncGenerator<_Record[]> {
  const client = new DynamoDBStreamsClient(aws);
  const { StreamDescription } = await client.send(new DescribeStreamCommand({ StreamArn }));
  const ShardId = StreamDescription?.Shards?.[0]?.ShardId;
  let { ShardIterator } = await client.send(
    new GetShardIteratorCommand({ StreamArn, ShardId, ShardIteratorType: 'TRIM_HORIZON' }),
  );
  for (;;) {
    const started = performance.now();
    const { Records = [], NextShardIterator } = await client.send(
      new GetRecordsCommand({ ShardIterator, Limit: limit }),
    );
    yield Records;
    ShardIterator = NextShardIterator;
    if (Records.length === 0) await sleep(Math.max(0, IDLE_MS - (performance.now() - started)));
  }
}
