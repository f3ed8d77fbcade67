import { fieldsOf } from '../../lib/client/fields.ts';

const code = (text: string) => `\`${text}\``;

/** A Markdown table of a JSON Schema's fields; empty if it has none. */
export function fieldTable(heading: string, schema: unknown, depth = 4): string {
  const fields = fieldsOf(schema, depth, code);
  // Kubernetes' manual has their inner fields.
  const borrowed = fields.filter(({ description }) => description.startsWith('As in Kubernetes.'));
  const own = fields.filter(
    ({ path }) =>
      !borrowed.some((outer) => path.replaceAll('[]', '').startsWith(`${outer.path.replaceAll('[]', '')}.`)),
  );
  const rows = own.map(({ path, type, fallback, description }) => {
    const cells = [code(path), type, fallback, description];
    return `| ${cells.map((cell) => cell.replaceAll('|', '\\|').replaceAll('<', '&lt;')).join(' | ')} |`;
  });
  return rows.length === 0
    ? ''
    : [`| ${heading} | Type | Default | Meaning |`, '|---|---|---|---|', ...rows].join('\n');
}
