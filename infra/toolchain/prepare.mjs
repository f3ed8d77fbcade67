// Builds what the package ships. npm runs it before packing, and when installing from git, on any Node.js from 20.
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { main, provideModules, ROOT, run } from './launch.mjs';

await main(async () => {
  await provideModules({ trustInstalled: true });
  for (const folder of ['functions', 'infra', 'lib'])
    rmSync(join(ROOT, 'dist', folder), { recursive: true, force: true });
  // Node.js refuses TypeScript under node_modules.
  const status = await run('tsc', [], { cwd: ROOT, stdio: ['ignore', 2, 2] });
  cpSync(join(ROOT, 'lib/console/assets'), join(ROOT, 'dist/lib/console/assets'), { recursive: true });
  await (await import('./build.mjs')).buildSandbox();
  return status;
});
