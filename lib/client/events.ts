import * as z from 'zod';
import { EVENT_SOURCE, Outcome, Transition } from '../api/events.ts';

const StreamRecord = z.object({
  dynamodb: z
    .object({ NewImage: z.object({ transitions: z.object({ S: z.string() }).optional() }).optional() })
    .optional(),
});

/** The transitions in a record of the table's stream, in order; none for any other record. */
export function parseStreamRecord(record: unknown): Transition[] {
  const text = StreamRecord.parse(record).dynamodb?.NewImage?.transitions?.S;
  return text === undefined ? [] : Transition.array().parse(JSON.parse(text));
}

export const BusEvent = z.discriminatedUnion('detail-type', [
  z.object({ source: z.literal(EVENT_SOURCE), 'detail-type': z.literal('Transition'), detail: Transition }),
  z.object({ source: z.literal(EVENT_SOURCE), 'detail-type': z.literal('Outcome'), detail: Outcome }),
]);
export type BusEvent = z.infer<typeof BusEvent>;

/** An event from the stack's EventBridge bus. Throws on any other. */
export const parseBusEvent = (event: unknown): BusEvent => BusEvent.parse(event);
