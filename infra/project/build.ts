// Builds a project into its .lullplane/, which is laid out as this repository is: functions/, dist/ and serverless.yml.
import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, extname, join } from 'node:path';
import { ACTION_FUNCTION, WATCH_FUNCTION } from '../../lib/api/stack.ts';
import { kinds as builtInKinds } from '../../lib/kinds/index.ts';
import type { KindDefinition } from '../../lib/kit/kind.ts';
import { ROOT } from '../root.ts';
import type { Template } from '../stack/names.ts';
import { exclusively } from '../toolchain/lock.mjs';
import { BUILD_FOLDER, CONFIG, loadKinds, type Project, requireTools } from './project.ts';

export interface Build {
  root: string;
  kinds: readonly KindDefinition[];
  /** For osls, which runs in `root`. */
  variables: Record<string, string>;
}

const ENGINE_HANDLERS = {
  intake: 'intakeHandler',
  sweep: 'sweepHandler',
  'publish-transitions': 'publishHandler',
  [ACTION_FUNCTION]: 'actionHandler',
  [WATCH_FUNCTION]: 'watchHandler',
};

/** Always afresh, as anything may have changed in node_modules. No other build starts until `use` has ended. */
export async function withBuild(project: Project, use: (build: Build) => void | Promise<void>): Promise<void> {
  requireTools(...(project.config ? ['esbuild'] : []), 'fflate', 'osls');
  const [root, kinds] = [join(project.root, BUILD_FOLDER), await loadKinds(project)];
  await exclusively(root, 'build', async () => {
    for (const made of ['dist', 'functions', 'upload', 'template.json'])
      rmSync(join(root, made), { recursive: true, force: true });
    writeFileSync(join(root, '.gitignore'), '*\n');
    cpSync(join(ROOT, 'serverless.yml'), join(root, 'serverless.yml'));
    if (project.config) await bundleProject(root, kinds);
    else
      for (const path of ['dist/bundles', 'dist/stack.cjs'])
        cpSync(join(ROOT, path), join(root, path), { recursive: true });
    (await import('../toolchain/packaging.mjs')).writeArtifacts(root);
    await use({ root, kinds, variables: { LULLPLANE_PROJECT: project.root } });
  });
}

async function bundleProject(root: string, kinds: readonly KindDefinition[]): Promise<void> {
  const { bundleFunction, bundlePlugin, withoutOthersCode } = await import('../toolchain/bundle.mjs');
  // A config that imports one built-in kind has imported them all.
  const imported = [...kinds, ...builtInKinds];
  const entry = (path: string, imports: string, code: string) =>
    write(join(root, path), `${imports}\nimport stack from '../../${CONFIG}';\n\n${code}\n`);
  const handlers = [
    ...Object.entries(ENGINE_HANDLERS).map(([name, make]) => ({ name, make, rest: '' })),
    ...kinds
      .flatMap(({ steps }) => Object.keys(steps))
      .map((name) => ({ name, make: 'stepHandler', rest: `, '${name}'` })),
  ];
  for (const { name, make, rest } of handlers) {
    const file = entry(
      `functions/${name}.ts`,
      `import { kindsOf, ${make} } from 'lullplane/runtime';`,
      `export const handler = await ${make}(kindsOf(stack)${rest});`,
    );
    await bundleFunction(file, join(root, 'dist/bundles', name), [withoutOthersCode(imported, name)]);
  }
  const plugin = JSON.stringify(join(import.meta.dirname, `../stack/plugin${extname(import.meta.filename)}`));
  const file = entry('dist/stack.ts', `import { pluginFor } from ${plugin};`, 'export default pluginFor(stack);');
  await bundlePlugin(file, join(root, 'dist/stack.cjs'), [withoutOthersCode(imported)]);
}

function write(path: string, content: string | Buffer): string {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

async function packaged({ root, variables }: Build, flags: string[]): Promise<string> {
  return (await import('../toolchain/packaging.mjs')).packageTemplate(root, flags, variables);
}

/** template.json, and in upload/ the zips under their keys. A key follows from the content, so equal code is no change. */
export async function writePackage(build: Build, flags: string[]): Promise<void> {
  const template = JSON.parse(await packaged(build, flags)) as Template;
  for (const { Type, Properties } of Object.values(template.Resources)) {
    if (Type !== 'AWS::Lambda::Function') continue;
    const code = Properties.Code as { S3Key: string };
    const name = basename(code.S3Key, '.zip');
    const zip = readFileSync(join(build.root, `dist/artifacts/${name}.zip`));
    code.S3Key = `lullplane/${name}-${createHash('sha256').update(zip).digest('hex').slice(0, 16)}.zip`;
    write(join(build.root, 'upload', code.S3Key), zip);
  }
  write(join(build.root, 'template.json'), JSON.stringify(template, undefined, 2));
}

/** Into a folder of the sandbox's own, so that a later build takes nothing from under it. */
export async function buildForSandbox(project: Project, root: string) {
  await withBuild(project, async (build) => {
    write(join(root, 'dist/template.json'), await packaged(build, ['--stage', 'sandbox']));
    cpSync(join(build.root, 'dist/bundles'), join(root, 'dist/bundles'), { recursive: true });
  });
  return { root, kinds: await loadKinds(project) };
}
