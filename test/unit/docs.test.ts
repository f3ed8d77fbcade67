import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { generatedFiles } from '../../infra/docs/generate.ts';
import { readDocuments } from '../../lib/client/index.ts';

test('the JSON Schemas and field tables are what "npm run docs" generates', () => {
  expect(
    [...generatedFiles()]
      .filter(([path, content]) => !existsSync(path) || readFileSync(path, 'utf8') !== content)
      .map(([path]) => path),
  ).toEqual([]);
});

test.each(globSync('examples/manifests/*.yaml'))('the JSON Schema accepts %s, and refuses a misspelt field', (file) => {
  for (const { value } of readDocuments(readFileSync(file), file) as any[]) {
    const schema = z.fromJSONSchema(JSON.parse(readFileSync(`schemas/${value.kind}.json`, 'utf8')));
    expect(schema.safeParse(value).error).toBeUndefined();
    expect(schema.safeParse({ ...value, spec: { ...value.spec, mispelt: true } }).success).toBe(false);
  }
});

test('every link between the pages leads somewhere', () => {
  const links = globSync(['README.md', 'docs/**/*.md']).flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) =>
      join(dirname(page), target),
    ),
  );
  expect(links.length).toBeGreaterThan(10);
  expect(links.filter((path) => !existsSync(path))).toEqual([]);
});

test.each([
  ['lib/kit/kind.ts', 'KindDefinition'],
  ['lib/kit/step.ts', 'Surroundings'],
  ['lib/kit/step.ts', 'StepContext'],
  ['lib/kit/step.ts', 'Report'],
])("the kit's reference names every field of %s's %s", (file, name) => {
  const [body] = new RegExp(`^export interface ${name}\\b.*?^}`, 'ms').exec(readFileSync(file, 'utf8'))!;
  const fields = [...body.matchAll(/^ {2}([a-z]\w*)\??[:(]/gm)].map(([, field]) => field);
  const page = readFileSync('docs/kit.md', 'utf8');
  expect(fields.length).toBeGreaterThan(3);
  // Only Cluster has a registry.
  expect(fields.filter((field) => field !== 'registry' && !page.includes(`\`${field}\``))).toEqual([]);
});
