import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../infra/root.ts';
import { bundleFunction } from '../../infra/toolchain/bundle.mjs';
import { formatTable } from '../../lib/cli/print.ts';
import { median } from './rig.ts';

const RUNS = 9;

/** Every import of a library that the function's own files make at start-up, as one module. */
function librariesOf(entry: string): string {
  const [seen, lines] = [new Set<string>(), new Set<string>()];
  const visit = (file: string) => {
    if (seen.has(file)) return;
    seen.add(file);
    const source = readFileSync(file, 'utf8');
    for (const [, names, from] of source.matchAll(/^import (?!type )([^;]+?) from '([^']+)';/gm)) {
      if (from.startsWith('.')) visit(join(file, '..', from));
      else if (names.startsWith('* as z'))
        for (const [, used] of source.matchAll(/\bz\s*\.([a-z]\w+)\(/g)) lines.add(`${used} from '${from}'`);
      else {
        const [fallback, named = ''] = names.replace('}', '').split('{');
        if (fallback.trim()) lines.add(`default from '${from}'`);
        for (const name of named
          .split(',')
          .map((part) => part.trim())
          .filter((part) => part && !part.startsWith('type ')))
          lines.add(`${name.split(' ')[0]} from '${from}'`);
      }
    }
  };
  visit(entry);
  return [...lines].map((line, index) => `export { ${line.replace(' from', ` as used${index} } from`)};`).join('\n');
}

function load(file: string): { ms: number; megabytes: number } {
  const script = `const start = performance.now(); await import(${JSON.stringify(file)}); console.log(JSON.stringify({ ms: performance.now() - start, megabytes: process.memoryUsage.rss() / 1e6 }))`;
  return JSON.parse(
    execFileSync(process.execPath, ['--input-type=module', '-e', script], {
      encoding: 'utf8',
      env: { PATH: process.env.PATH },
    }),
  );
}

export async function compareStartUp() {
  const rows: string[][] = [];
  for (const name of readdirSync(join(ROOT, 'dist/bundles'))) {
    const entry = join(ROOT, 'dist', 'libraries-only.mjs');
    writeFileSync(entry, librariesOf(join(ROOT, 'functions', `${name}.ts`)));
    const folders = [`bundles/${name}`, 'libraries-only', 'libraries-trimmed'].map((folder) =>
      join(ROOT, 'dist', folder),
    );
    await bundleFunction(entry, folders[1], [], { trimmed: false });
    await bundleFunction(entry, folders[2]);
    const runs = Array.from({ length: RUNS }, () => folders.map((folder) => load(join(folder, 'index.mjs'))));
    const [ours, ...floors] = folders.map((_, arm) => median(runs.map((run) => run[arm].ms)));
    rows.push([
      name,
      `${ours.toFixed(0)} ms`,
      ...floors.flatMap((floor) => [`${floor.toFixed(0)} ms`, (ours / floor).toFixed(2)]),
      `${runs[0][0].megabytes.toFixed(0)} MB`,
    ]);
  }
  console.log(
    `\nStart-up\n${formatTable(['FUNCTION', 'LOAD', 'LIBRARIES ALONE', 'RATIO', 'TRIMMED LIKE OURS', 'RATIO', 'RESIDENT'], rows)}`,
  );
}
