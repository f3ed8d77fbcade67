// Runs the manual's commands, and type-checks its programs.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { packedFile, userMachine } from '../harness/installed.ts';
import { blocksOf, followPage, PAGES } from '../harness/manual.ts';
import { BIN, run, scratchDirectory, succeed } from '../harness/shell.ts';

const directory = scratchDirectory();
const sandbox = (command, ...flags) =>
  succeed(process.execPath, [BIN, 'sandbox', command, '--dir', directory, ...flags]);
let prelude = '';

beforeAll(async () => {
  await sandbox('up', '--detach');
  prelude = await sandbox('env');
});
afterAll(() => sandbox('down'));

// Those two need other sandboxes.
const pages = PAGES.filter(
  (page) =>
    !/tutorial|fleet-release/.test(page) && blocksOf(page).some(({ type }) => type === 'sh' || type === 'console'),
);
// Each kind's page has resources of its own, whose names the other pages use again.
const { ofKinds = [], others = [] } = Object.groupBy(pages, (page) =>
  page.includes('/kinds/') ? 'ofKinds' : 'others',
);
test.each(others)('the commands of %s print what it shows', (page) => followPage(page, { prelude }));
test.concurrent.each(ofKinds)('the commands of %s print what it shows', (page) => followPage(page, { prelude }));

test('the tutorial runs as written, after the package is installed as written', async () => {
  const cwd = scratchDirectory();
  const env = { ...(await userMachine()).env, LULLPLANE_PACKAGE: await packedFile() };
  const [commands, output] = blocksOf('docs/install.md');
  expect(await succeed('bash', ['-ec', commands.text], { cwd, env })).toContain(output.text);
  onTestFinished(async () => {
    await run('npx', ['lullplane', 'sandbox', 'down'], { cwd, env });
  });
  await followPage('docs/tutorial.md', { types: ['shell'], cwd, env });
});

test("the manual's TypeScript compiles", async () => {
  const folder = 'dist/manual';
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  // The tutorial on kinds has a test of its own, and the reference holds only signatures.
  const programs = PAGES.filter((page) => !/adding-a-kind|sdk-reference/.test(page))
    .flatMap(blocksOf)
    .filter(({ type }) => type === 'ts');
  expect(programs.length).toBeGreaterThan(2);
  const client = "declare const lullplane: import('lullplane').Lullplane;\nexport {};\n";
  for (const [index, { text }] of programs.entries())
    writeFileSync(`${folder}/${index}.ts`, text.includes("from 'lullplane") ? text : client + text);
  const compilerOptions = { customConditions: ['lullplane-source'] };
  writeFileSync(
    `${folder}/tsconfig.json`,
    JSON.stringify({ extends: '../../tsconfig.json', compilerOptions, include: ['*.ts'], exclude: [] }),
  );
  await succeed('node_modules/.bin/tsc', ['--noEmit', '-p', folder]);
});
