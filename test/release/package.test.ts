// The package alone, as a program that only uses the SDK installs it.
import { copyFileSync, globSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { kinds } from '../../lib/kinds/index.ts';
import { sdkOnlyProgram } from '../harness/installed.ts';
import { succeed } from '../harness/shell.ts';

const { version } = JSON.parse(readFileSync('package.json', 'utf8'));

test('it installs no bundler, emulator or deploy tool, and says which a command needs', async () => {
  const { cwd, lullplane } = await sdkOnlyProgram();
  const { packages } = JSON.parse(readFileSync(join(cwd, 'package-lock.json'), 'utf8'));
  const names = Object.keys(packages).map((path) => path.split('node_modules/').at(-1)!);
  expect(names).toContain('zod');
  expect(names.filter((name) => /^(@?esbuild|osls|serverless|dynalite|vite|fflate|typescript)/.test(name))).toEqual([]);
  await expect(lullplane(['build'])).rejects.toThrow(/run: npm install --save-dev 'fflate@.*' 'osls@/);
});

test('its command line tells its version and validates on Node.js 20, without conda', async () => {
  const { lullplane } = await sdkOnlyProgram();
  expect(await lullplane(['--version'])).toBe(`${version}\n`);
  const files = ['examples/manifests', 'examples/schedules.yaml'].flatMap((path) => ['-f', resolve(path)]);
  const output = await lullplane(['validate', ...files]);
  for (const kind of ['import', 'dmcluster', 'servicegroup', 'machinelink', 'imagelistpulljob', 'schedule'])
    expect(output.toLowerCase()).toContain(kind);
});

test('its SDK and its kit load on Node.js 20, and judge every example', async () => {
  const { cwd, env } = await sdkOnlyProgram();
  writeFileSync(
    join(cwd, 'validate.js'),
    `import { readDocuments, validateManifest } from 'lullplane';
     import 'lullplane/kit';
     import { readFileSync } from 'node:fs';
     for (const file of process.argv.slice(2))
       for (const { value } of readDocuments(readFileSync(file), file)) console.log(validateManifest(value).value.kind);`,
  );
  const examples = globSync('node_modules/lullplane/examples/manifests/*.yaml', { cwd });
  const judged = (await succeed('node', ['validate.js', ...examples], { cwd, env })).trim().split('\n');
  expect(new Set(judged)).toEqual(new Set(kinds.map(({ kind }) => kind).filter((kind) => kind !== 'Cluster')));
});

test('the demo runs from it with one command', async () => {
  const { cwd, env } = await sdkOnlyProgram();
  const demo = await succeed('npx', ['lullplane', 'demo'], { cwd, env });
  for (const line of [
    /import\/.*Running → Completed/,
    /dmcluster\//,
    /servicegroup\/.*Healthy/,
    /imagelistpulljob\/.*Succeeded/,
    /machinelink\//,
    /Done, and cleaned up/,
  ])
    expect(demo).toMatch(line);
});

test('a TypeScript program imports a dump with it, and "get" shows that without conda', async () => {
  const { cwd, env, bare } = await sdkOnlyProgram();
  const inProject = (script) => succeed('sh', ['-ec', script], { cwd, env });
  copyFileSync('examples/producer.ts', join(cwd, 'producer.ts'));
  writeFileSync(
    join(cwd, 'typed.ts'),
    `import type { ManifestInput } from 'lullplane';
     // @ts-expect-error A misspelt field must not compile.
     export const wrong: ManifestInput<'Import'> = { kind: 'Import', metadata: {}, spec: { clustrName: 'shop' } };`,
  );
  const flags = '--strict --skipLibCheck --module nodenext --target es2022 --types node'.split(' ');
  await succeed(resolve('node_modules/.bin/tsc'), [...flags, 'producer.ts', 'typed.ts'], { cwd });

  onTestFinished(async () => {
    await inProject('npx lullplane sandbox down');
  });
  const output = await inProject(`
    npx lullplane sandbox up --detach >&2
    eval "$(npx lullplane sandbox env)"
    node=$(command -v node)
    export PATH=${bare.PATH} LULLPLANE_CACHE=${bare.LULLPLANE_CACHE}
    $node --version
    $node producer.js
    $node node_modules/.bin/lullplane get imports`);
  expect(output).toMatch(/^v20\.[^]*: Completed\nNAME .*\norders-\S+ +Completed/);
});
