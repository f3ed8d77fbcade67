import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { isRecord, messageOf } from '../../lib/api/values.ts';
import { CONFIG, ownPackage } from '../project/project.ts';
import { ROOT } from '../root.ts';

const FILES = join(ROOT, 'infra/init/files');

type Section = Record<string, string> | undefined;
type Package = Record<'scripts' | 'dependencies' | 'devDependencies', Section> & { type?: string };

/** Replaces no file, and only adds to a package.json. */
export function init(root: string): void {
  if (existsSync(join(root, CONFIG))) throw new Error(`${CONFIG} is there already`);
  const files = readdirSync(FILES, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(FILES, join(parentPath, name)))
    .filter((path) => path !== 'tsconfig.json' || !existsSync(join(root, path)));
  const taken = files.find((path) => existsSync(join(root, path)));
  if (taken) throw new Error(`${taken} is in the way; nothing was written`);
  const { text, testScript, hasLullplane } = extendedPackage(join(root, 'package.json'));

  for (const path of files) cpSync(join(FILES, path), join(root, path));
  writeFileSync(join(root, 'package.json'), text);
  if (!existsSync(join(root, '.gitignore'))) writeFileSync(join(root, '.gitignore'), 'node_modules\n.lullplane\n');
  for (const path of [...files.toSorted(), 'package.json']) console.log(`wrote ${path}`);
  // Only its user knows where their Lullplane comes from. By its bare name, npm might fetch a stranger's package.
  const install = hasLullplane ? 'npm install' : "npm install <Lullplane's git URL or packed file>";
  console.log(`\nNext: ${install} && npm ${testScript === 'test' ? 'test' : `run ${testScript}`}`);
}

function extendedPackage(file: string): { text: string; testScript: string; hasLullplane: boolean } {
  const before = existsSync(file) ? readFileSync(file, 'utf8').replace(/^\uFEFF/, '') : '{"private": true}';
  const given = parsePackage(before, file);
  const { scripts = {}, dependencies = {}, devDependencies = {} } = given;
  // The second is what `npm init` writes.
  const hasTests = scripts.test !== undefined && !scripts.test.includes('no test specified');
  const testScript = hasTests ? 'test:kinds' : 'test';
  const tools = Object.entries(ownPackage.peerDependencies);
  const extended = {
    ...given,
    // In a package that has code already, this would change how that is loaded.
    ...(!given.type && !hasTests && !('main' in given) && { type: 'module' }),
    scripts: {
      ...scripts,
      [testScript]: (hasTests && scripts[testScript]) || `lullplane test${hasTests ? ' kinds/' : ''}`,
    },
    devDependencies: { ...Object.fromEntries(tools.filter(([name]) => !(name in dependencies))), ...devDependencies },
  };
  return {
    text: `${JSON.stringify(extended, undefined, /^[ \t]+(?=")/m.exec(before)?.[0] ?? 2)}\n`,
    testScript,
    hasLullplane: 'lullplane' in { ...dependencies, ...devDependencies },
  };
}

function parsePackage(text: string, file: string): Package {
  try {
    const value: unknown = JSON.parse(text);
    if (!isRecord(value)) throw new Error('it holds no object');
    return value as Package;
  } catch (error) {
    throw new Error(`${file} cannot be read, so nothing was written: ${messageOf(error)}`, { cause: error });
  }
}
