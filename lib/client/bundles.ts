// Makes a Bundle of the documents that a chart or a Kustomize folder renders.
import { createHash } from 'node:crypto';
import { checkDepth, limits } from '../api/limits.ts';
import { check, formatProblem, type Problem } from '../api/problems.ts';
import { API_VERSION, CLUSTER_KIND } from '../api/resource.ts';
import { jsonBytes, messageOf } from '../api/values.ts';
import {
  type AnyObject,
  contentProblems,
  holdsSecrets,
  hookOf,
  nameOf,
  parseObjects,
  placed,
} from '../kinds/bundle/contents.ts';
import { bundle } from '../kinds/bundle/definition.ts';
import { reachOf } from '../kinds/bundle/reach.ts';
import { FILE_SUFFIX, folderOf, LIMITS, locationOf, type Spec, Store } from '../kinds/bundle/schema.ts';
import { allowFor } from '../kinds/bundle/types.ts';
import { clusterView } from '../kit/kind.ts';
import { checkManifest } from '../kit/manifest.ts';
import type { Lullplane } from './client.ts';
import { FileError, type SourceDocument } from './documents.ts';
import { LullplaneError } from './errors.ts';

export interface BundleOptions {
  namespace?: string;
  omitSecrets?: boolean;
  omitHooks?: boolean;
  store?: string;
}

export const bundleOf = (name: string, { namespace }: BundleOptions, spec: Spec) => ({
  apiVersion: API_VERSION,
  kind: bundle.kind,
  metadata: { name, namespace },
  spec,
});

export const optionProblems = (name: string, options: BundleOptions): Problem[] => [
  ...(checkManifest(bundle, bundleOf(name, options, { objects: [] })).problems ?? []),
  ...(check(Store.optional(), options.store, ['store']).problems ?? []),
];

/** With room for a command around it, the default namespace, and the labels of a set. */
export const fitsInline = (manifest: object): boolean =>
  !checkDepth({ manifest }) && jsonBytes(manifest) <= limits.manifestBytes - limits.labelBytes;

function whyOmitted(object: AnyObject, { omitHooks, omitSecrets }: BundleOptions): string | undefined {
  const hook = hookOf(object);
  // Helm does not install these either.
  if (hook?.split(',').every((event) => /^test(-success)?$/i.test(event.trim()))) return 'a Helm test';
  if (omitHooks && hook !== undefined) return `a Helm hook (${hook})`;
  return omitSecrets && holdsSecrets(object) ? 'a Secret with data, which you must create another way' : undefined;
}

/** `omitted` and `problems` are lines for the user. */
export function objectsIn(
  documents: SourceDocument[],
  options: BundleOptions,
): { objects: AnyObject[]; omitted: string[]; problems: string[] } {
  const values = documents.map(({ value }) => value);
  const parsed = parseObjects(values, '');
  const entries = parsed.entries.filter(({ object }) => !whyOmitted(object, options));
  const home = options.namespace ?? 'default';
  const problems = [...parsed.problems, ...contentProblems(placed(entries, home, undefined), undefined)];
  return {
    objects: entries.map(({ object }) => object),
    omitted: parsed.entries.flatMap(({ object }) => {
      const why = whyOmitted(object, options);
      return why ? `left out ${nameOf(object)}: ${why}` : [];
    }),
    problems: problems.slice(0, limits.problems).map(({ path, message }) => {
      const [, index, field = ''] = /^\[(\d+)\]\.?(.*)/.exec(path) ?? [];
      const where = documents[Number(index)]?.locate(field);
      return where ? `${where}: ${formatProblem({ path: field, message })}` : `the input ${message}`;
    }),
  };
}

/** What a Cluster's settings, and the sender's access rule, must list. */
export function typesOf(objects: AnyObject[]) {
  const allow = allowFor(objects);
  const entries = objects.map((object) => ({ path: '', object }));
  const { guardedTypes = [] } = reachOf(placed(entries, 'default', { allow }));
  return { allow, objectTypes: [...new Set(guardedTypes.map(({ value }) => value))].toSorted() };
}

export async function storeOf(client: Lullplane, name: string): Promise<string | undefined> {
  const cluster = await client.get({ kind: CLUSTER_KIND, name });
  if (!cluster) throw new LullplaneError(`no Cluster "${name}" is registered`);
  return clusterView(bundle, name, cluster.spec).settings.store;
}

/** The file is named after its content, so an upload never changes what an earlier revision reads. */
export async function uploadObjects(
  objects: AnyObject[],
  store: string,
  namespace: string | undefined,
): Promise<NonNullable<Spec['source']>> {
  const Body = Buffer.from(JSON.stringify(objects));
  if (Body.length > LIMITS.fileBytes)
    throw new FileError(`the objects take ${Body.length} bytes as JSON; the limit is ${LIMITS.fileBytes}`);
  const hash = createHash('sha256').update(Body).digest('hex');
  const uri = folderOf(store, namespace) + hash + FILE_SUFFIX;
  const { PutObjectCommand, S3Client } = await import('@aws-sdk/client-s3');
  await new S3Client({ followRegionRedirects: true })
    .send(new PutObjectCommand({ ...locationOf(uri), Body, ContentType: 'application/json' }))
    .catch((error: unknown) => {
      throw new LullplaneError(`cannot upload ${uri}: ${messageOf(error)}`);
    });
  return { uri, digest: `sha256:${hash}` };
}
