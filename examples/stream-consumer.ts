// A Lambda handler for the table's stream. Give its event source mapping the filter TRANSITION_FILTER.
// To try it on saved records: `node examples/stream-consumer.ts < event.json`.
import { json } from 'node:stream/consumers';
import { parseStreamRecord } from 'lullplane';

export async function handler(event: { Records: unknown[] }): Promise<void> {
  for (const { resource, sequence, type, to, reason } of event.Records.flatMap(parseStreamRecord)) {
    // Delivery is at least once: a real consumer remembers the last sequence of each uid, and skips up to it.
    console.log(`${resource.kind}/${resource.name} #${sequence} ${type === 'Phase' ? to : reason}`);
  }
}

if (process.argv[1] === import.meta.filename) await handler((await json(process.stdin)) as { Records: unknown[] });
