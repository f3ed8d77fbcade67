import { check, formatProblem } from '../../lib/api/problems.ts';
import { CommonStatus, refOf } from '../../lib/api/resource.ts';
import { isRecord } from '../../lib/api/values.ts';
import { phasesOf } from '../../lib/cluster/catalog.ts';
import type { KindDefinition } from '../../lib/kit/kind.ts';
import type { StreamRecord } from './database.ts';

/** Where a stored status departs from its kind's schema, with the fields that the schema does not name. */
export function statusMismatches(kinds: readonly KindDefinition[], { dynamodb }: StreamRecord): string[] {
  const kind = kinds.find((each) => each.kind === refOf(dynamodb.Keys.pk.S).kind);
  const { status, bookkeeping } = dynamodb.NewImage;
  if (!kind || !status?.S) return [];
  const stored: unknown = { ...JSON.parse(status.S), ...JSON.parse(bookkeeping?.S ?? '{}') };
  const { value, problems } = check(kind.status.partial().extend(CommonStatus.shape), stored, ['status']);
  const found = problems?.map(formatProblem) ?? dropped(stored, value, 'status').map((path) => `${path}: not declared`);
  if (value && phasesOf(kind)?.includes(value.phase) === false)
    found.push(`status.phase: ${value.phase} is not among the kind's phases`);
  return found.map((problem) => `a ${kind.kind}'s stored status does not fit its schema: ${problem}`);
}

/** An object schema passes over unknown fields, at any depth, and leaves them out of its result. */
function dropped(input: unknown, output: unknown, path: string): string[] {
  if (Array.isArray(input) && Array.isArray(output))
    return input.flatMap((item, index) => dropped(item, output[index], `${path}[]`));
  if (!isRecord(input) || !isRecord(output)) return [];
  return Object.keys(input).flatMap((key) =>
    Object.hasOwn(output, key) ? dropped(input[key], output[key], `${path}.${key}`) : `${path}.${key}`,
  );
}
