// Builds this repository's own stack into dist/: a bundle for each function, the plugin for osls, and the sandbox's template.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { bundleFunction, bundlePlugin, importSource, withoutOthersCode } from './bundle.mjs';
import { ROOT } from './launch.mjs';
import { exclusively } from './lock.mjs';
import { packageTemplate, writeArtifacts } from './packaging.mjs';

const DIST = join(ROOT, 'dist');
const COMMON_INPUTS = [
  'lib',
  ...['build', 'bundle', 'packaging', 'patches'].map((name) => `infra/toolchain/${name}.mjs`),
  'package.json',
  'package-lock.json',
];

async function builtInKinds() {
  const { kinds } = await importSource(join(ROOT, 'lib/kinds/index.ts'), DIST);
  return /** @type {import('./bundle.mjs').LazyKind[]} */ (kinds);
}

export async function buildStack() {
  await whenChanged('functions', ['functions', ...COMMON_INPUTS], async () => {
    for (const folder of ['bundles', 'artifacts']) rmSync(join(DIST, folder), { recursive: true, force: true });
    const kinds = await builtInKinds();
    // In turn: side by side they take three times as long.
    for (const file of readdirSync(join(ROOT, 'functions'))) {
      const name = basename(file, '.ts');
      await bundleFunction(join(ROOT, 'functions', file), join(DIST, 'bundles', name), [
        withoutOthersCode(kinds, name),
      ]);
    }
    writeArtifacts(ROOT);
  });
  await whenChanged('stack', ['infra/stack', ...COMMON_INPUTS], async () =>
    bundlePlugin(join(ROOT, 'infra/stack/index.ts'), join(DIST, 'stack.cjs'), [
      withoutOthersCode(await builtInKinds()),
    ]),
  );
}

export async function buildSandbox() {
  await buildStack();
  await whenChanged('template', ['dist/stack.cjs', 'serverless.yml'], () =>
    writeFileSync(join(DIST, 'template.json'), packageTemplate(ROOT, ['--stage', 'sandbox'])),
  );
}

/** The default stack, and one with every option. */
export async function buildTemplatesToLint() {
  await buildSandbox();
  /** @type {unknown} */
  const options = JSON.parse(readFileSync(join(ROOT, 'test/fixtures/all-stack-options.json'), 'utf8'));
  const flags = Object.entries(options ?? {}).map(([name, value]) => `--param=${name}=${value}`);
  writeFileSync(join(DIST, 'template-all-options.json'), packageTemplate(ROOT, flags));
  return ['template.json', 'template-all-options.json'].map((name) => join(DIST, name));
}

/** @param {string} name @param {string[]} inputs @param {() => void | Promise<void>} work */
function whenChanged(name, inputs, work) {
  const files = inputs.flatMap((input) =>
    input.includes('.')
      ? [join(ROOT, input)]
      : readdirSync(join(ROOT, input), { recursive: true, encoding: 'utf8' })
          .filter((file) => file.endsWith('.ts'))
          .toSorted()
          .map((file) => join(ROOT, input, file)),
  );
  const digest = files
    .reduce((hash, file) => hash.update(file).update(readFileSync(file)), createHash('sha256'))
    .digest('hex');
  const stamp = join(DIST, `.${name}.stamp`);
  const buildIfStale = async () => {
    if (existsSync(stamp) && readFileSync(stamp, 'utf8') === digest) return;
    rmSync(stamp, { force: true });
    await work();
    writeFileSync(stamp, digest);
  };
  return exclusively(DIST, name, buildIfStale);
}
