import { fieldsOf } from '../../lib/client/fields.ts';

const code = (text: string) => `\`${text}\``;

/** A Markdown table of a JSON Schema's fields; empty if it has none. */
export function fieldTable(heading: string, schema: unknown, depth = 4): string {
  const rows = fieldsOf(schema, depth, code).map(({ path, type, fallback, description }) => {
    const cells = [code(path), type, fallback, description];
    return `| ${cells.map((cell) => cell.replaceAll('|', '\\|').replaceAll('<', '&lt;')).join(' | ')} |`;
  });
  return rows.length === 0
    ? ''
    : [`| ${heading} | Type | Default | Meaning |`, '|---|---|---|---|', ...rows].join('\n');
}
