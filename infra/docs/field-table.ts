import type * as z from 'zod';

type Schema = z.core.JSONSchema.JSONSchema;

const asSchema = (value: unknown): Schema => (typeof value === 'object' && value !== null ? (value as Schema) : {});

/** A Markdown table of a JSON Schema's fields; empty if it has none. */
export function fieldTable(heading: string, schema: Schema, depth = 4): string {
  const rows = rowsOf(schema, '', depth).map(
    (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|').replaceAll('<', '&lt;')).join(' | ')} |`,
  );
  return rows.length === 0
    ? ''
    : [`| ${heading} | Type | Default | Meaning |`, '|---|---|---|---|', ...rows].join('\n');
}

function rowsOf(schema: Schema, prefix: string, depth: number): string[][] {
  if (depth === 0) return [];
  return Object.entries(schema.properties ?? {}).flatMap(([name, value]) => {
    const field = asSchema(value);
    const isList = field.type === 'array';
    const inner = rowsOf(isList ? asSchema(field.items) : field, `${prefix}${name}${isList ? '[]' : ''}.`, depth - 1);
    const hasDefault =
      field.default !== undefined && inner.length === 0 && !['{}', '[]'].includes(JSON.stringify(field.default));
    const fallback = hasDefault
      ? `\`${JSON.stringify(field.default)}\``
      : schema.required?.includes(name)
        ? 'required'
        : '';
    return [[`\`${prefix}${name}\``, typeOf(field), fallback, field.description ?? ''], ...inner];
  });
}

function typeOf(schema: Schema): string {
  if (schema.enum) return schema.enum.map((value) => `\`${String(value)}\``).join(', ');
  if (schema.const !== undefined) return `\`${String(schema.const)}\``;
  const options = schema.anyOf ?? schema.oneOf;
  if (options) return [...new Set(options.map((option) => typeOf(asSchema(option))))].join(' or ');
  if (schema.type === 'array') return `list of ${typeOf(asSchema(schema.items))}`;
  return schema.type === 'object' && !schema.properties ? 'map' : [schema.type ?? 'any'].flat().join(' or ');
}
