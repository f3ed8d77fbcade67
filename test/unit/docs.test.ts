import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { apply as merge } from 'json-merge-patch';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { generatedFiles } from '../../infra/docs/generate.ts';
import { addProjectCommands } from '../../infra/project/commands.ts';
import { addSandboxCommands } from '../../infra/sandbox/commands.ts';
import { checkCommand } from '../../lib/api/command.ts';
import { createProgram } from '../../lib/cli/program.ts';
import { readDocuments, validateManifest } from '../../lib/client/index.ts';
import { withBuiltIn } from '../../lib/client/known-kinds.ts';
import { checkRequest } from '../../lib/kit/request.ts';
import { blocksOf, PAGES } from '../harness/manual.ts';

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

const anchorsOf = (page) =>
  [...readFileSync(page, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link between the pages leads to a file, and to a heading in it', () => {
  const links = [...PAGES, 'CHANGELOG.md'].flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)/g)].map(([, target, anchor]) => ({
      page,
      path: target ? join(dirname(page), target) : page,
      anchor,
    })),
  );
  expect(links.length).toBeGreaterThan(10);
  expect(
    links.filter(({ path, anchor }) => !existsSync(path) || (anchor && !anchorsOf(path).includes(anchor))),
  ).toEqual([]);
});

const blocksOfType = (...types) =>
  PAGES.flatMap((page) => blocksOf(page).flatMap(({ type, text }) => (types.includes(type) ? [[page, text]] : [])));

/** A block that is only a part of a manifest is laid over the least one that it can belong to. */
function completed(page, value) {
  const CLUSTER = { kind: 'Cluster', metadata: { name: 'prod' }, spec: { connection: { kubeconfigSecret: 'prod' } } };
  const part = value.spec || value.metadata ? value : { spec: value };
  const isOfCluster = ['settings', 'access', 'podPolicy'].some((field) => field in (part.spec ?? {}));
  const [first] = blocksOf(page).filter(({ type }) => type === 'yaml');
  return value.kind ? value : merge(isOfCluster ? CLUSTER : readDocuments(first.text, page).at(-1)!.value, part);
}

test.each(blocksOfType('yaml').filter(([, text]) => !text.startsWith('on:')))(
  'a manifest in %s is valid',
  (page, text) => {
    for (const { value } of readDocuments(text, page))
      expect(validateManifest(completed(page, value)).problems).toBeUndefined();
  },
);

test.each(blocksOfType('json').filter(([, text]) => text.includes('"action"')))(
  'a command in %s is valid',
  (_page, text) => {
    const sent = JSON.parse(text.replaceAll('<aws.scheduler.scheduled-time>', '2030-03-01T01:30:00Z'));
    const { value: command, problems } = checkCommand(sent);
    expect(problems ?? checkRequest(withBuiltIn(), command!, false).problems).toBeUndefined();
  },
);

test('the commands that no sandbox can run have only flags that exist', () => {
  const program = createProgram('');
  for (const add of [addProjectCommands, addSandboxCommands]) add(program);
  const lines = blocksOfType('shell').flatMap(([, text]) => [
    ...text.replaceAll(/\\\n|#.*/g, '').matchAll(/(?<!-)lullplane (\w[^|)>#\n]*)/g),
  ]);
  expect(lines.length).toBeGreaterThan(20);
  const unknown = lines.flatMap(([, line]) => {
    const words = line.trim().split(/ +/);
    const path = [program];
    for (const word of words) path.push(...path.at(-1)!.commands.filter((each) => each.name() === word));
    const flags = path.flatMap(({ options }) => options).flatMap(({ short, long }) => [short, long]);
    // These two pass their flags on to osls.
    if (/^(build|deploy)\b/.test(line)) flags.push('--stage', '--region', '--param');
    return path.length > 1 && words.every((word) => !/^--?[a-z]/.test(word) || flags.includes(word)) ? [] : line;
  });
  expect(unknown).toEqual([]);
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
