// A team's own repository: a folder with a lullplane.config.ts.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { messageOf } from '../../lib/api/values.ts';
import { kindsOf } from '../../lib/kinds/cluster/definition.ts';
import { builtIn } from '../../lib/kinds/index.ts';
import type { KindDefinition } from '../../lib/kit/kind.ts';
import { defineStack, type Stack } from '../../lib/kit/stack.ts';
import { ROOT } from '../root.ts';

export const CONFIG = 'lullplane.config.ts';
export const BUILD_FOLDER = '.lullplane';

export const ownPackage = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')) as {
  version: string;
  peerDependencies: Record<string, string>;
};

export interface Project {
  root: string;
  /** Absent where the built-in kinds are meant. */
  config?: string;
}

/** As npm finds a package: the nearest folder with a package.json, or with a config. */
export function findProject(start = process.cwd()): Project {
  for (let root = start; ; root = dirname(root)) {
    if (existsSync(join(root, CONFIG))) return { root, config: join(root, CONFIG) };
    if (existsSync(join(root, 'package.json'))) return { root };
    if (dirname(root) === root) return { root: start };
  }
}

/** The tools are optional peers, so that a program which only uses the SDK installs none. */
export function requireTools(...names: string[]): void {
  const folders = createRequire(import.meta.url).resolve.paths('any') ?? [];
  const missing = names.filter((name) => !folders.some((folder) => existsSync(join(folder, name))));
  if (missing.length === 0) return;
  const wanted = missing.map((name) => `'${name}@${ownPackage.peerDependencies[name]}'`);
  throw new Error(`this needs ${missing.join(', ')}; run: npm install --save-dev ${wanted.join(' ')}`);
}

/** With Cluster first. */
export async function loadKinds({ root, config }: Project): Promise<readonly KindDefinition[]> {
  if (!config) return kindsOf(builtIn);
  requireTools('esbuild');
  const { importSource } = await import('../toolchain/bundle.mjs');
  try {
    const stack = (await importSource(config, join(root, BUILD_FOLDER))).default as Partial<Stack> | undefined;
    const kinds: unknown = stack?.kinds;
    if (!Array.isArray(kinds) || !kinds.every((kind?: Partial<KindDefinition>) => kind?.steps))
      throw new Error('it must have "export default defineStack({ kinds: [...] })", with each kind from defineKind');
    return kindsOf(defineStack({ kinds: kinds as KindDefinition[] }));
  } catch (error) {
    throw new Error(`${config}: ${messageOf(error)}`, { cause: error });
  }
}
