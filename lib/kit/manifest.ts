import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { hashOf } from '../api/hash.ts';
import { Annotations, DnsLabel, DnsSubdomain, Labels } from '../api/kubernetes.ts';
import { checkDepth, limits } from '../api/limits.ts';
import { patched } from '../api/merge-patch.ts';
import { check, type Checked, type Problem, unknownName, when } from '../api/problems.ts';
import { FLEET, isCluster, type Manifest, OWNER_LABELS } from '../api/resource.ts';
import { isRecord, jsonBytes } from '../api/values.ts';
import type { KindDefinition } from './kind.ts';

/** Metadata that kubectl or Lullplane adds when it prints a resource. */
const PRINTED_METADATA = new Set(
  `uid resourceVersion generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds selfLink managedFields
   finalizers ownerReferences cluster retries confirmed paused sequence revision rolledBackTo lastReconcileTime nextReconcileTime stale`.split(
    /\s+/,
  ),
);
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const GENERATED_SUFFIX_LENGTH = 8;

const schemas = new WeakMap<KindDefinition, ReturnType<typeof buildSchema>>();

function buildSchema(kind: KindDefinition) {
  return z.strictObject({
    apiVersion: z.enum(kind.apiVersions).default(kind.apiVersions[0]),
    kind: z.literal(kind.kind),
    metadata: z.strictObject({
      name: DnsSubdomain.optional(),
      generateName: z
        .string()
        .min(1)
        .optional()
        .describe("A prefix; the rest of the name comes from the command's id."),
      namespace: DnsLabel.optional(),
      labels: Labels.optional(),
      annotations: Annotations.optional(),
    }),
    spec: kind.spec,
  });
}

export function manifestSchema(kind: KindDefinition): ReturnType<typeof buildSchema> {
  const schema = schemas.get(kind) ?? buildSchema(kind);
  schemas.set(kind, schema);
  return schema;
}

export function checkKind(kinds: readonly KindDefinition[], name: unknown): Checked<KindDefinition> {
  const value = kinds.find(({ kind }) => kind === name);
  if (value) return { value };
  const known = kinds.map(({ kind }) => kind);
  return {
    problems: [{ path: 'kind', message: typeof name === 'string' ? unknownName('kind', name, known) : 'is required' }],
  };
}

/** Checks a manifest against its kind's schema and fills in defaults. `commandId` completes a `generateName`. */
export function checkManifest(kind: KindDefinition, input: Record<string, unknown>, commandId = ''): Checked<Manifest> {
  const tooDeep = checkDepth(input);
  if (tooDeep) return { problems: [tooDeep] };
  const written = withoutNulls(asWritten(input));
  // Before the schema, whose work grows with the input.
  const oversized = tooLarge('', written, limits.manifestBytes);
  const refusals = oversized.length > 0 ? oversized : brokenText(written, []);
  if (refusals.length > 0) return { problems: refusals };
  const parsed = check(manifestSchema(kind), written);
  if (parsed.problems) return parsed;

  const { generateName, namespace = 'default', labels, annotations, ...given } = parsed.value.metadata;
  const generated = generateName && generateName + hashOf(commandId, GENERATED_SUFFIX_LENGTH);
  const name = check(DnsSubdomain, given.name ?? generated, [
    'metadata',
    generated && !given.name ? 'generateName' : 'name',
  ]);
  if (name.problems) return name;

  const metadata = {
    name: name.value,
    ...(kind.scope === 'namespace' && { namespace }),
    ...(isFilled(labels) && { labels }),
    ...(isFilled(annotations) && { annotations }),
  };
  const value = { ...parsed.value, metadata };
  const problems = [
    ...tooLarge('metadata.labels', labels, limits.labelBytes),
    ...tooLarge('', value, limits.manifestBytes),
  ];
  return problems.length > 0 ? { problems } : { value };
}

export function patchManifest(
  kind: KindDefinition,
  base: Manifest,
  { patch, strategic }: { patch: object; strategic?: boolean },
): Checked<Manifest> {
  const mergeKeys = strategic ? new Map(Object.entries(kind.mergeKeys ?? {})) : undefined;
  return checkManifest(kind, patched(base, patch, mergeKeys) as Record<string, unknown>);
}

/** The cluster that a printed resource lives on. Like its namespace, that outranks a client's default. */
export function printedCluster(manifest: unknown): string | undefined {
  if (!isRecord(manifest) || isCluster(manifest) || !isRecord(manifest.metadata)) return undefined;
  const { cluster } = manifest.metadata;
  return typeof cluster === 'string' && cluster !== FLEET ? cluster : undefined;
}

/** JSON can escape half of a surrogate pair, which no Kubernetes object can hold. */
function brokenText(value: unknown, path: PropertyKey[]): Problem[] {
  if (typeof value === 'string')
    return when(!value.isWellFormed(), toDotPath(path), 'holds half of a Unicode character (a lone surrogate)');
  if (Array.isArray(value)) return value.flatMap((item, index) => brokenText(item, [...path, index]));
  return Object.entries(isRecord(value) ? value : {}).flatMap(([key, inner]) => [
    ...brokenText(key, path),
    ...brokenText(inner, [...path, key]),
  ]);
}

const isFilled = (map: object | undefined) => map !== undefined && Object.keys(map).length > 0;

function tooLarge(path: string, value: unknown, limit: number): Problem[] {
  const bytes = jsonBytes(value);
  return bytes > limit
    ? [{ path, message: `takes ${bytes} bytes as JSON, defaults included; the limit is ${limit}` }]
    : [];
}

/** Drops what a server adds, so that the output of `get -o yaml` applies like the file that it came from. */
function asWritten({ status: _status, ...manifest }: Record<string, unknown>): Record<string, unknown> {
  if (!isRecord(manifest.metadata)) return manifest;
  const metadata = Object.fromEntries(Object.entries(manifest.metadata).filter(([key]) => !PRINTED_METADATA.has(key)));
  if (isRecord(metadata.annotations)) metadata.annotations = { ...metadata.annotations, [LAST_APPLIED]: null };
  if (isRecord(metadata.labels))
    metadata.labels = {
      ...metadata.labels,
      ...Object.fromEntries(Object.values(OWNER_LABELS).map((label) => [label, null])),
    };
  return { ...manifest, metadata };
}

/** As in Kubernetes, null means absent; except inside a patch, where it means "remove". */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).filter(([, inner]) => inner !== null);
  return Object.fromEntries(entries.map(([key, inner]) => [key, /[pP]atch$/.test(key) ? inner : withoutNulls(inner)]));
}
