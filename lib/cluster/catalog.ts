import * as z from 'zod';
import type { KindSchemas, KindSummary } from '../api/catalog.ts';
import { canonicalJson } from '../api/hash.ts';
import type { KindDefinition } from '../kit/kind.ts';
import { type CatalogItem, FORMAT, itemKeys } from '../store/items.ts';
import type { Table } from '../store/table.ts';
import { rulesOf } from './rbac.ts';

export const jsonSchemaOf = (schema: z.ZodType) =>
  z.toJSONSchema(schema, { io: 'input', target: 'draft-7', unrepresentable: 'any' });

/** With those that the engine sets. */
export const phasesOf = ({ phases }: KindDefinition): string[] | undefined =>
  phases && ['Pending', ...phases, 'Deleting', 'Unknown'];

export const summaryOf = (kind: KindDefinition): KindSummary => ({
  kind: kind.kind,
  aliases: kind.aliases ?? [],
  apiVersions: kind.apiVersions,
  scope: kind.scope,
  adminOnly: kind.adminOnly,
  spansClusters: kind.spansClusters,
  ordered: kind.ordered,
  bookkeeping: [...kind.bookkeeping],
  phases: phasesOf(kind),
  finalPhases: kind.finalPhases,
  retries: kind.refuseRetry !== undefined,
  requests: Object.keys(kind.requests ?? {}),
  edits: kind.edits,
  rbac: rulesOf(kind),
});

export function schemasOf({ spec, status, settings, bookkeeping }: KindDefinition): KindSchemas {
  const shown = Object.entries(status.shape).filter(([name]) => !bookkeeping.includes(name));
  return {
    spec: jsonSchemaOf(spec),
    status: jsonSchemaOf(z.object(Object.fromEntries(shown)).partial()),
    settings: jsonSchemaOf(settings),
  };
}

/** Stores what clients learn of these kinds. It writes only what differs, and the list last, as that leads to the rest. */
export async function publishCatalog(table: Table, kinds: readonly KindDefinition[]): Promise<void> {
  const items = [
    ...kinds.map((kind) => ({
      ...itemKeys.schemas(kind.kind),
      format: FORMAT,
      value: JSON.stringify(schemasOf(kind)),
    })),
    { ...itemKeys.catalog(), format: FORMAT, value: canonicalJson(kinds.map(summaryOf)) },
  ];
  const stored = await table.getAll<CatalogItem[]>(items.map(({ pk, sk }) => ({ pk, sk })));
  for (const [index, item] of items.entries()) if (stored[index]?.value !== item.value) await table.put(item);
}
