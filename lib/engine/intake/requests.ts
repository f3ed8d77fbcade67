import type { Command } from '../../api/command.ts';
import { limits } from '../../api/limits.ts';
import { check, type Checked, unknownName } from '../../api/problems.ts';
import { plural } from '../../api/values.ts';
import type { KindDefinition } from '../../kit/kind.ts';
import { decodeResource, requestsOf } from '../../store/decode.ts';
import type { ResourceItem } from '../../store/items.ts';

/** The item's `requests`, with one of the kind's own commands added. */
export function withRequest(
  { kind, sender, time }: { kind: KindDefinition; sender: string; time: string },
  item: ResourceItem,
  { request, input: given = {} }: Extract<Command, { action: 'request' }>,
): Checked<string> {
  const refuse = (message: string) => ({ problems: [{ path: 'request', message }] });
  const declared = new Map(Object.entries(kind.requests ?? {}));
  const declaration = declared.get(request);
  if (!declaration) return refuse(`${kind.kind}: ${unknownName('request', request, [...declared.keys()])}`);
  if (item.deletedAt && !declaration.whileDeleting) return refuse('the resource is being deleted');
  const { value: input, problems: faults } = check(declaration.input, given, ['input']);
  if (faults) return { problems: faults };
  const resource = decodeResource(item, kind);
  const problems = declaration.refuse?.(resource, input) ?? [];
  if (problems.length > 0) return { problems };

  const waiting = requestsOf(item);
  const value = JSON.stringify({
    all: [
      ...waiting,
      {
        number: item.generation + 1,
        request,
        input: { ...input, ...declaration.pin?.(resource, input) },
        sender,
        time,
      },
    ],
  });
  return Buffer.byteLength(value) <= limits.requestBytes
    ? { value }
    : refuse(`with ${plural(waiting.length, 'other')} waiting, it is over the limit of ${limits.requestBytes} bytes`);
}
