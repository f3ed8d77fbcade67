// Runs every ```sh block of the manual. Blocks that need an AWS account, or start a test run, are fenced ```shell.
import { globSync, readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { BIN, run, scratchDirectory, succeed } from '../harness/shell.ts';

const blocksOf = (page) =>
  [...readFileSync(page, 'utf8').matchAll(/^( *)```sh\n(.*?)^\1```/gms)].map(([, indent, block]) =>
    block.replaceAll(new RegExp(`^${indent}`, 'gm'), ''),
  );
const pages = globSync(['README.md', 'docs/**/*.md']).filter((page) => blocksOf(page).length > 0);

const directory = scratchDirectory();
const sandbox = (command, ...flags) =>
  succeed(process.execPath, [BIN, 'sandbox', command, '--dir', directory, ...flags]);
let exports = '';

beforeAll(async () => {
  await sandbox('up', '--detach');
  exports = await sandbox('env');
});
afterAll(() => sandbox('down'));

async function runPage(page) {
  const script = (...lines) => ['bash', '-euxo', 'pipefail', '-c', [exports, ...lines].join('\n')];
  const { status, stdout, stderr } = await run('timeout', ['180', ...script(...blocksOf(page))]);
  const left = status === 0 ? '' : (await run('env', script('kubectl describe pods,jobs,pvc -A'))).stdout;
  expect(status, [stdout.slice(-1500), stderr.slice(-1500), left].join('\n')).toBe(0);
}

// Each kind's page has resources of its own, whose names the other pages use again.
const { ofKinds = [], others = [] } = Object.groupBy(pages.toSorted(), (page) =>
  page.includes('/kinds/') ? 'ofKinds' : 'others',
);
test.each(others)('the commands of %s work', runPage);
test.concurrent.each(ofKinds)('the commands of %s work', runPage);
