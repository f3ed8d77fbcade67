// Builds what the package ships. npm runs it before packing, and when installing from git, on any Node.js from 20.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { main, provideModules, ROOT, run } from './launch.mjs';

await main(async () => {
  await provideModules({ trustInstalled: true });
  for (const folder of ['functions', 'infra', 'lib'])
    rmSync(join(ROOT, 'dist', folder), { recursive: true, force: true });
  // Node.js refuses TypeScript under node_modules.
  const status = await run('tsc', [], { cwd: ROOT, stdio: ['ignore', 2, 2] });
  const { importSource } = await import('./bundle.mjs');
  const page = /** @type {typeof import('../../lib/console/page-files.ts')} */ (
    await importSource(join(ROOT, 'lib/console/page-files.ts'), join(ROOT, 'dist'))
  );
  const files = await page.bundlePage(join(ROOT, 'lib/console/web'));
  writeFileSync(join(ROOT, 'dist/lib/console', page.BUNDLED), JSON.stringify(files));
  await (await import('./build.mjs')).buildSandbox();
  return status;
});
