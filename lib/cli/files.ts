import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import pMap from 'p-map';
import type { KindSummary } from '../api/catalog.ts';
import { limits } from '../api/limits.ts';
import { formatProblem, type Problem, unknownName } from '../api/problems.ts';
import type { Manifest } from '../api/resource.ts';
import { isRecord, jsonBytes, messageOf } from '../api/values.ts';
import type { Lullplane } from '../client/client.ts';
import { FileError, readDocuments, type SourceDocument } from '../client/documents.ts';
import { isScheduleEntry, readScheduleEntry } from '../client/schedule-file.ts';
import type { Target } from '../client/types.ts';
import { validateAmong } from '../client/validate.ts';
import { printedCluster } from '../kit/manifest.ts';
import { Reported, UsageError } from './errors.ts';
import { localKinds } from './options.ts';
import { printable } from './print.ts';

export interface ManifestSource extends SourceDocument {
  /** As written, with the namespace from the command line. The stack applies its own defaults. */
  value: Record<string, unknown>;
  /** Absent if only the stack accepts it. */
  defaulted: Manifest | undefined;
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

/**
 * Reads and validates everything first, so that a mistake in the last file sends nothing. With `connect`, what the
 * code at hand refuses is put to the stack, which may know a kind or a field that this program does not.
 */
export async function readManifests(
  { filename = [], recursive = false, namespace, cluster }: FileFlags,
  connect?: () => Promise<Lullplane>,
): Promise<ManifestSource[]> {
  if (filename.length === 0) throw new UsageError('name a manifest with -f');
  const documents: SourceDocument[] = [];
  for (const path of filename) documents.push(...(await documentsAt(path, recursive)));
  if (documents.length === 0) throw new FileError(`${filename.join(', ')}: holds no manifest`);

  const kinds = await localKinds();
  const checked = documents.map((written) => {
    const entry = isScheduleEntry(written) ? readScheduleEntry(written) : undefined;
    if (entry?.problems) return { document: written, value: undefined, defaulted: undefined, problems: entry.problems };
    const document = entry?.value ?? written;
    const value = placed(document.value, namespace);
    const { value: defaulted, problems = [] } = validateAmong(kinds, value);
    return { document, value, defaulted, problems };
  });
  const doubted = checked.filter(({ defaulted }) => !defaulted);
  const client = doubted.length > 0 ? await connect?.().catch(sayWhyNot) : undefined;
  if (client) await pMap(doubted, async (each) => (each.problems = await verdictOf(client, each)), { concurrency: 8 });

  const sources = checked.flatMap(({ document, value, defaulted, problems }): ManifestSource[] => {
    const { kind, metadata } = (problems.length > 0 ? undefined : (defaulted ?? (value as Manifest))) ?? {};
    const home = printedCluster(value);
    const conflicts = [
      ...conflict('metadata.namespace', metadata?.namespace, '-n', namespace),
      ...conflict('metadata.cluster', home, '--cluster', cluster),
    ];
    printProblems(document, [...withBundleHint(value, problems, client?.kinds.catalog ?? kinds), ...conflicts]);
    if (!kind || !metadata || conflicts.length > 0) return [];
    return [
      { ...document, value: value as Record<string, unknown>, defaulted, target: { kind, ...metadata, cluster: home } },
    ];
  });
  if (sources.length < documents.length) throw new Reported();
  return sources;
}

/** A misspelt kind of ours has one of our API versions, or none. */
function withBundleHint(
  value: unknown,
  problems: Problem[],
  kinds: readonly Pick<KindSummary, 'kind' | 'apiVersions'>[],
): Problem[] {
  const { kind, apiVersion } = isRecord(value) ? value : {};
  if (problems.length === 0 || typeof kind !== 'string' || typeof apiVersion !== 'string') return problems;
  const groupOf = (version: string) => version.split('/')[0];
  const isOurs = kinds.some(({ apiVersions }) => apiVersions.some((each) => groupOf(each) === groupOf(apiVersion)));
  if (isOurs) return problems;
  const hint = `${apiVersion} ${kind} is not a kind of Lullplane. To deliver plain Kubernetes objects, wrap them in a Bundle: "lullplane bundle NAME -f FILE"`;
  return [...(kinds.some((each) => each.kind === kind) ? problems.slice(0, 1) : []), { path: 'kind', message: hint }];
}

function placed(value: unknown, namespace: string | undefined): unknown {
  if (!namespace || !isRecord(value) || !isRecord(value.metadata)) return value;
  return { ...value, metadata: { ...value.metadata, namespace: value.metadata.namespace ?? namespace } };
}

async function verdictOf(
  client: Lullplane,
  { value, problems }: { value: unknown; problems: Problem[] },
): Promise<Problem[]> {
  if (!isRecord(value) || typeof value.kind !== 'string' || jsonBytes(value) > 2 * limits.manifestBytes)
    return problems;
  // What is no resource at all, such as a Secret in the same folder, must not leave this machine.
  const known = client.kinds.catalog?.map(({ kind }) => kind) ?? [];
  if (!known.includes(value.kind)) return [{ path: 'kind', message: unknownName('kind', value.kind, known) }];
  const [outcome] = await client.execute([{ action: 'validate', manifest: value }]);
  return outcome?.problems ?? [];
}

function sayWhyNot(error: unknown): undefined {
  console.error(printable(`error: ${messageOf(error)}`));
  return undefined;
}

const conflict = (path: string, written: string | undefined, flag: string, given: string | undefined): Problem[] =>
  written && given && written !== given ? [{ path, message: `is "${written}", but ${flag} says "${given}"` }] : [];

export async function documentsAt(path: string, recursive: boolean): Promise<SourceDocument[]> {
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
