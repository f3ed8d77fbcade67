import { toDotPath } from 'zod/v4/core';
import type { Checked, Problem } from './problems.ts';
import { isRecord, truncate } from './values.ts';

/** Other templates' `{{ .Name }}` and `{{- end }}` do not start with a letter, and so are left alone. */
const MARK = /\\\{\{|\{\{ {0,9}([a-z][^{}]{0,400})\}\}/gi;

/** Replaces each `{{content}}` as text wherever it stands, keys included. `\{{` is a literal `{{`, and so is
 * a mark for which `resolve` returns nothing. */
export function fillMarks<T>(
  template: T,
  resolve: (content: string, refuse: (why: string) => string) => string | undefined,
): Checked<T> {
  const problems: Problem[] = [];
  const fillText = (text: string, path: PropertyKey[]) =>
    text.replaceAll(MARK, (mark, content?: string) => {
      if (content === undefined) return '{{';
      return (
        resolve(content.trim(), (why) => {
          problems.push({ path: toDotPath(path), message: `${truncate(mark, 60)}: ${why}` });
          return mark;
        }) ?? mark
      );
    });
  const fill = (value: unknown, path: PropertyKey[]): unknown => {
    if (typeof value === 'string') return fillText(value, path);
    if (Array.isArray(value)) return value.map((item, index) => fill(item, [...path, index]));
    if (!isRecord(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, inner]) => [fillText(key, path), fill(inner, [...path, key])]),
    );
  };
  const value = fill(template, []) as T;
  return problems.length > 0 ? { problems } : { value };
}
