// A JSON Schema as a flat list of its fields.
import type * as z from 'zod';

type Schema = z.core.JSONSchema.JSONSchema;

export interface Field {
  /** Such as `services[].name`. */
  path: string;
  type: string;
  /** The default as code, "required", or nothing. */
  fallback: string;
  description: string;
}

const asSchema = (value: unknown): Schema => (typeof value === 'object' && value !== null ? (value as Schema) : {});

/** `code` marks up a literal value. */
export function fieldsOf(schema: unknown, depth: number, code = (text: string) => text, prefix = ''): Field[] {
  if (depth === 0) return [];
  const { properties = {}, required = [] } = asSchema(schema);
  return Object.entries(properties).flatMap(([name, value]) => {
    const field = asSchema(value);
    const isList = field.type === 'array';
    const inner = fieldsOf(isList ? field.items : field, depth - 1, code, `${prefix}${name}${isList ? '[]' : ''}.`);
    const given = JSON.stringify(field.default);
    const hasDefault = field.default !== undefined && inner.length === 0 && !['{}', '[]'].includes(given);
    const fallback = hasDefault ? code(given) : required.includes(name) ? 'required' : '';
    return [
      { path: prefix + name, type: typeOf(field, code), fallback, description: field.description ?? '' },
      ...inner,
    ];
  });
}

function typeOf(schema: Schema, code: (text: string) => string): string {
  if (schema.enum) return schema.enum.map((value) => code(String(value))).join(', ');
  if (schema.const !== undefined) return code(String(schema.const));
  const options = schema.anyOf ?? schema.oneOf;
  if (options) return [...new Set(options.map((option) => typeOf(asSchema(option), code)))].join(' or ');
  if (schema.type === 'array') return `list of ${typeOf(asSchema(schema.items), code)}`;
  return schema.type === 'object' && !schema.properties ? 'map' : [schema.type ?? 'any'].flat().join(' or ');
}
