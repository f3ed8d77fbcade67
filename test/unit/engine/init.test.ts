import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { init } from '../../../infra/init/init.ts';
import { scratchDirectory } from '../../harness/shell.ts';

function folderWith(files: Record<string, string>) {
  const root = join(scratchDirectory(), 'project');
  mkdirSync(root);
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  const log = vi.spyOn(console, 'log').mockReturnValue();
  onTestFinished(() => log.mockRestore());
  return { root, log, read: (path) => readFileSync(join(root, path), 'utf8') };
}

test("init keeps a package's own tests, versions and tsconfig", () => {
  const given = { scripts: { test: 'jest' }, dependencies: { lullplane: 'file:x.tgz', esbuild: '0.28.9' } };
  const { root, read } = folderWith({ 'package.json': `\uFEFF${JSON.stringify(given)}`, 'tsconfig.json': '{}' });
  init(root);
  const { scripts, dependencies, devDependencies, type } = JSON.parse(read('package.json'));
  expect(scripts).toEqual({ test: 'jest', 'test:kinds': 'lullplane test kinds/' });
  expect([dependencies, type, read('tsconfig.json')]).toEqual([given.dependencies, undefined, '{}']);
  expect(Object.keys(devDependencies)).toEqual(['dynalite', 'fflate', 'osls', 'vitest']);
});

test('init never has npm fetch Lullplane by its bare name', () => {
  const { root, read, log } = folderWith({});
  init(root);
  expect(JSON.parse(read('package.json')).devDependencies).not.toHaveProperty('lullplane');
  expect(log.mock.lastCall?.[0]).toContain('git URL or packed file');
});

test.each([
  ['lullplane.config.ts', 'is there already'],
  ['kinds/pod-budget.ts', 'is in the way'],
  ['package.json', 'cannot be read'],
])('init writes nothing if %s stops it', (path, wanted) => {
  const { root, read } = folderWith({ [path]: 'mine' });
  expect(() => init(root)).toThrow(wanted);
  expect([readdirSync(root), read(path)]).toEqual([[path.split('/')[0]], 'mine']);
});
