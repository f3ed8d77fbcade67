import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { limits } from '../api/limits.ts';
import { formatProblem, type Problem } from '../api/problems.ts';
import type { Manifest } from '../api/resource.ts';
import { isRecord, messageOf } from '../api/values.ts';
import { FileError, readDocuments, type SourceDocument } from '../client/documents.ts';
import type { Target } from '../client/types.ts';
import { validateManifest } from '../client/validate.ts';
import { printedCluster } from '../kit/manifest.ts';
import { Reported, UsageError } from './errors.ts';
import { printable } from './print.ts';

export interface ManifestSource extends SourceDocument {
  /** As written, with the namespace from the command line. The stack applies its own defaults. */
  value: Record<string, unknown>;
  defaulted: Manifest;
  target: Target;
}

export interface FileFlags {
  filename?: string[];
  recursive?: boolean;
  namespace?: string;
  cluster?: string;
}

export function printProblems(source: SourceDocument, problems: Problem[]): void {
  for (const problem of problems.slice(0, limits.problems))
    console.error(printable(`${source.locate(problem.path)}: ${formatProblem(problem)}`));
  if (problems.length > limits.problems) console.error(`and ${problems.length - limits.problems} more`);
}

/** Reads and validates everything first, so that a mistake in the last file sends nothing. */
export async function readManifests({
  filename = [],
  recursive = false,
  namespace,
  cluster,
}: FileFlags): Promise<ManifestSource[]> {
  if (filename.length === 0) throw new UsageError('name a manifest with -f');
  const documents: SourceDocument[] = [];
  for (const path of filename) documents.push(...(await documentsAt(path, recursive)));
  if (documents.length === 0) throw new FileError(`${filename.join(', ')}: holds no manifest`);

  const sources = documents.flatMap((document): ManifestSource[] => {
    const { value } = document;
    const metadata = isRecord(value) && isRecord(value.metadata) ? value.metadata : undefined;
    const placed =
      isRecord(value) && metadata && namespace
        ? { ...value, metadata: { ...metadata, namespace: metadata.namespace ?? namespace } }
        : value;
    const { value: defaulted, problems = [] } = validateManifest(placed);
    const home = printedCluster(value);
    const conflicts = [
      ...conflict('metadata.namespace', defaulted?.metadata.namespace, '-n', namespace),
      ...conflict('metadata.cluster', home, '--cluster', cluster),
    ];
    printProblems(document, [...problems, ...conflicts]);
    if (!defaulted || conflicts.length > 0) return [];
    const target = { kind: defaulted.kind, ...defaulted.metadata, cluster: home };
    return [{ ...document, value: placed as Record<string, unknown>, defaulted, target }];
  });
  if (sources.length < documents.length) throw new Reported();
  return sources;
}

const conflict = (path: string, written: string | undefined, flag: string, given: string | undefined): Problem[] =>
  written && given && written !== given ? [{ path, message: `is "${written}", but ${flag} says "${given}"` }] : [];

async function documentsAt(path: string, recursive: boolean): Promise<SourceDocument[]> {
  if (path === '-') return readDocuments(await buffer(process.stdin), '<stdin>');
  const found = await stat(path).catch((error: unknown) => {
    throw new FileError(
      `${path}: ${messageOf(error).startsWith('ENOENT') ? 'no such file or directory' : messageOf(error)}`,
    );
  });
  if (!found.isDirectory()) return readDocuments(await readFile(path), path);
  const names = (await readdir(path, { recursive }))
    .filter((name) => /(^|\/)[^./][^/]*\.(ya?ml|json)$/i.test(name))
    .toSorted();
  return (await Promise.all(names.map((name) => documentsAt(join(path, name), false)))).flat();
}
