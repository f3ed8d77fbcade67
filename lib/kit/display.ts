import type { Display } from '../api/catalog.ts';
import type { Resource } from '../api/resource.ts';
import { isRecord } from '../api/values.ts';
import type { KindDefinition } from './kind.ts';

function valueAt(resource: Resource, path: string): string | number | undefined {
  const value = path.split('.').reduce<unknown>((at, key) => (isRecord(at) ? at[key] : undefined), resource);
  return typeof value === 'string' || typeof value === 'number' ? value : JSON.stringify(value);
}

export const displayOf = (kind: KindDefinition, resource: Resource): Display => ({
  columns: kind.columns.map((column) => ({
    header: column.header,
    wide: column.wide,
    value: 'path' in column ? valueAt(resource, column.path) : column.value(resource),
  })),
  progress: kind.progress?.(resource),
});
