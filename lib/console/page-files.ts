// The console's page. The package ships it bundled; a checkout bundles it as the console starts.
import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** By name. */
type Files = Record<string, string>;

export const BUNDLED = 'page.json';

export async function pageFiles(): Promise<Files> {
  if (import.meta.url.endsWith('.ts')) return bundlePage(fileURLToPath(new URL('web', import.meta.url)));
  return JSON.parse(await readFile(new URL(BUNDLED, import.meta.url), 'utf8')) as Files;
}

export async function bundlePage(folder: string): Promise<Files> {
  const { build } = await import('esbuild');
  const { outputFiles, metafile } = await build({
    absWorkingDir: folder,
    entryPoints: ['main.tsx', 'index.html', 'icon.svg'],
    loader: { '.html': 'copy', '.svg': 'copy' },
    outdir: 'out',
    bundle: true,
    minify: true,
    format: 'esm',
    metafile: true,
    write: false,
  });
  const files = Object.fromEntries(outputFiles.map(({ path, text }) => [basename(path), text]));
  const inputs = Object.keys(metafile.inputs);
  const packages = new Set(inputs.flatMap((path) => /^.*node_modules\/[^/]+/.exec(path) ?? []));
  const licenceOf = async (path: string) => {
    const read = (name: string) => readFile(join(folder, path, name), 'utf8');
    return `/* ${basename(path)}\n${await read('LICENSE').catch(() => read('license'))}*/\n`;
  };
  return { ...files, 'main.js': [files['main.js'], ...(await Promise.all([...packages].map(licenceOf)))].join('') };
}
