// Other runs show that these tests pass with their guard.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { GUARDS } from '../harness/guards.ts';
import { run, scratchDirectory } from '../harness/shell.ts';

// This is the soak's longest file, and among its last.
vi.setConfig({ maxConcurrency: 2 });

test.concurrent.each(GUARDS)('a test fails without $name (promise $promise)', async ({ name, test: [file, title] }) => {
  const report = join(scratchDirectory(), 'report.json');
  const args = ['run', '--mode', 'guard', `test/${file}`, '-t', title, '--reporter=json', `--outputFile=${report}`];
  await run('vitest', args, { env: { LULLPLANE_WITHOUT_GUARD: name } });
  // A file that does not load has no failed test.
  expect(JSON.parse(readFileSync(report, 'utf8')).numFailedTests).toBeGreaterThan(0);
});
