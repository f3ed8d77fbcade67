// The package as a user installs it: outside the checkout, on Node.js 20.
import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { providePrograms } from '../../infra/toolchain/programs.mjs';
import { scratchDirectory, succeed } from '../harness/shell.ts';

const scratch = scratchDirectory();
let env;

beforeAll(async () => {
  const { PATH } = process.env;
  await providePrograms(['node20']);
  env = { PATH: process.env.PATH };
  process.env.PATH = PATH;
  // The launcher's own Node.js must not hide that of the machine.
  env.PATH = env.PATH.split(delimiter)
    .filter((folder) => !folder.endsWith('/node/links') && !folder.includes('node_modules'))
    .join(delimiter);
  expect(await succeed('node', ['--version'], { env })).toMatch(/^v20\./);
});

async function packed() {
  await succeed('npm', ['pack', '--pack-destination', scratch], { env });
  return join(
    scratch,
    readdirSync(scratch).find((name) => name.endsWith('.tgz'))!,
  );
}

test.each([
  ['npm pack', packed],
  ['a git URL', async () => `git+file://${resolve('.')}`],
])(
  'installed from %s, the demo runs, and a fresh TypeScript project imports a dump with the SDK',
  async (source, locate) => {
    const cwd = join(scratch, source.replaceAll(' ', '-'));
    mkdirSync(cwd);
    writeFileSync(join(cwd, 'package.json'), '{"type": "module", "private": true}');
    const inProject = (script) => succeed('sh', ['-c', script], { cwd, env });
    await inProject(`npm install --no-audit --no-fund ${await locate()} typescript @types/node@20`);

    const demo = await inProject('npx lullplane demo');
    for (const line of [
      /import\/.*Running → Completed/,
      /dmcluster\//,
      /servicegroup\/.*Healthy/,
      /imagelistpulljob\/.*Succeeded/,
      /machinelink\//,
      /Done, and cleaned up/,
    ])
      expect(demo).toMatch(line);

    const validateExamples = `import { readDocuments, validateManifest } from 'lullplane';
      import { readFileSync } from 'node:fs';
      for (const file of process.argv.slice(2)) for (const { value } of readDocuments(readFileSync(file), file)) console.log(validateManifest(value).value.kind);`;
    writeFileSync(join(cwd, 'validate.js'), validateExamples);
    expect(
      new Set((await inProject('node validate.js node_modules/lullplane/examples/manifests/*')).trim().split('\n'))
        .size,
    ).toBe(5);

    copyFileSync('examples/producer.ts', join(cwd, 'producer.ts'));
    writeFileSync(
      join(cwd, 'typed.ts'),
      `import type { ManifestInput } from 'lullplane';
     // @ts-expect-error A misspelt field must not compile.
     export const wrong: ManifestInput<'Import'> = { kind: 'Import', metadata: {}, spec: { clustrName: 'shop' } };`,
    );
    await inProject(
      'npx tsc --strict --skipLibCheck --module nodenext --target es2022 --types node producer.ts typed.ts',
    );
    onTestFinished(async () => {
      await inProject('npx lullplane sandbox down --dir .');
    });
    await inProject('npx lullplane sandbox up --detach --dir .');
    expect(
      await inProject('eval "$(npx lullplane sandbox env --dir .)" && node --version && node producer.js'),
    ).toMatch(/^v20\.[^]*: Completed\n$/);
  },
);
