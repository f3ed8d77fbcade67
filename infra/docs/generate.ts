// What is derived from the zod schemas: JSON Schemas, and the field tables of the docs.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type * as z from 'zod';
import { DiagnoseAnswer, KillPodAnswer, LogsAnswer, PreviewAnswer } from '../../lib/api/answers.ts';
import { Command } from '../../lib/api/command.ts';
import { Outcome, Transition } from '../../lib/api/events.ts';
import { BusEvent } from '../../lib/client/events.ts';
import { jsonSchemaOf, schemasOf } from '../../lib/cluster/catalog.ts';
import { cluster } from '../../lib/kinds/cluster/definition.ts';
import { kinds } from '../../lib/kinds/index.ts';
import type { KindDefinition } from '../../lib/kit/kind.ts';
import { manifestSchema } from '../../lib/kit/manifest.ts';
import { ROOT } from '../root.ts';
import { fieldTable } from './field-table.ts';
import { sdkReference } from './sdk-reference.ts';

const EVENTS = { Outcome, Transition };

/** Each generated file's content, by its path in the repository. */
export function generatedFiles(): Map<string, string> {
  const schemas: Record<string, z.ZodType> = {
    ...Object.fromEntries(kinds.map((kind) => [kind.kind, manifestSchema(kind)])),
    ...EVENTS,
    Command,
    BusEvent,
    PreviewAnswer,
    LogsAnswer,
    KillPodAnswer,
    DiagnoseAnswer,
  };
  const files = new Map(
    Object.entries(schemas).map(([title, schema]) => [
      `schemas/${title}.json`,
      `${JSON.stringify({ title, ...jsonSchemaOf(schema) }, undefined, 1)}\n`,
    ]),
  );
  const anyManifest = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Manifest',
    properties: { kind: { enum: kinds.map(({ kind }) => kind) } },
    allOf: kinds.map(({ kind }) => ({
      if: { properties: { kind: { const: kind } }, required: ['kind'] },
      // oxlint-disable-next-line unicorn/no-thenable -- JSON Schema's own keyword.
      then: { $ref: `${kind}.json` },
    })),
  };
  files.set('schemas/Manifest.json', `${JSON.stringify(anyManifest, undefined, 1)}\n`);

  for (const page of readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' }).filter((name) =>
    name.endsWith('.md'),
  )) {
    const text = readFileSync(join(ROOT, 'docs', page), 'utf8');
    const filled = text.replaceAll(
      /(<!-- fields:(\w+) -->).*?(<!-- \/fields -->)/gs,
      (_, open: string, name: string, close: string) => `${open}\n\n${tablesFor(name)}\n\n${close}`,
    );
    files.set(`docs/${page}`, filled);
  }
  return files.set('docs/sdk-reference.md', sdkReference());
}

function tablesFor(name: string): string {
  if (name === 'Outcome' || name === 'Transition') return fieldTable('Field', jsonSchemaOf(EVENTS[name]), 1);
  // A Cluster's settings stand on each kind's own page.
  const kind: KindDefinition | undefined =
    name === 'Cluster' ? cluster : kinds.find((candidate) => candidate.kind === name);
  if (!kind) throw new Error(`the docs ask for the fields of "${name}", which is no kind`);
  return [
    fieldTable('`spec`', jsonSchemaOf(kind.spec)),
    fieldTable(`\`Cluster.spec.settings.${name}\``, jsonSchemaOf(kind.settings)),
    fieldTable('`status`', schemasOf(kind).status, 2),
  ]
    .filter(Boolean)
    .join('\n\n');
}
