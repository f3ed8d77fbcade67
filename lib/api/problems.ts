import { closest, distance } from 'fastest-levenshtein';
import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { truncate } from './values.ts';

export const Problem = z.object({
  path: z.string().describe('The field at fault, such as spec.images[2]; empty for the whole input.'),
  message: z.string(),
});
export type Problem = z.infer<typeof Problem>;

export type Checked<T> = { value: T; problems?: undefined } | { value?: undefined; problems: Problem[] };

export const formatProblem = ({ path, message }: Problem): string => (path ? `${path}: ${message}` : message);

export const when = (isWrong: unknown, path: string, message: string): Problem[] =>
  isWrong ? [{ path, message }] : [];
export const unless = (holds: unknown, path: string, message: string): Problem[] => when(!holds, path, message);

export function unknownName(noun: string, name: string, known: readonly string[]): string {
  const shown = truncate(name, 80);
  const nearest = known.length > 0 ? closest(shown, known) : undefined;
  const isNear = nearest && distance(shown.toLowerCase(), nearest.toLowerCase()) <= Math.max(2, shown.length / 3);
  const hint = isNear ? `did you mean "${nearest}"?` : `expected one of ${known.join(', ')}`;
  return `unknown ${noun} "${shown}"${nearest ? `; ${hint}` : ''}`;
}

/** Parses with `schema`, giving one plain problem per field at fault. */
export function check<S extends z.ZodType>(schema: S, input: unknown, path: PropertyKey[] = []): Checked<z.output<S>> {
  const parsed = schema.safeParse(input, { error: describeIssue });
  return parsed.success
    ? { value: parsed.data }
    : { problems: parsed.error.issues.flatMap((i) => problemsOf(i, path)) };
}

function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  // Only here is the schema at hand, so its field names travel to problemsOf in the message.
  if (issue.code === 'unrecognized_keys')
    return issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape).join() : '';
  if (issue.input === undefined) return 'is required';
  if (issue.code === 'invalid_value' && typeof issue.input === 'string') {
    const known = issue.values.map(String);
    return known.includes(issue.input) ? 'must not be in quotes' : unknownName('value', issue.input, known);
  }
  if (issue.code === 'invalid_type' && issue.expected === 'string' && typeof issue.input !== 'object') {
    return `must be a string, not a ${typeof issue.input}; put it in quotes`;
  }
  return undefined;
}

function problemsOf(issue: z.core.$ZodIssue, parent: PropertyKey[]): Problem[] {
  const path = [...parent, ...issue.path];
  if (issue.code === 'unrecognized_keys') {
    const known = issue.message.split(',').filter(Boolean);
    return issue.keys.map((key) => ({
      path: toDotPath([...path, key]),
      message: unknownName('field', key, known),
    }));
  }
  if (issue.code === 'invalid_key') return issue.issues.flatMap((inner) => problemsOf(inner, path));
  if (issue.code === 'invalid_union') {
    // The alternative of the right type is the one that the author meant.
    const meant = issue.errors.find((issues) => !issues.some((i) => i.code === 'invalid_type' && i.path.length === 0));
    if (meant) return meant.flatMap((inner) => problemsOf(inner, path));
  }
  return [{ path: toDotPath(path), message: issue.message.replace(/^Invalid input: /, '') }];
}
